// Opens the pages that tests/render/test_html_browsers.py has written, in Chromium or Firefox.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import type { Locator, Page } from "playwright-core";
import { chromium, firefox } from "playwright-core";

type Costs = Record<string, number>;

export interface Report {
  totals: Costs;
  functions: { name: string; calls: number | null; self: Costs; inclusive: Costs }[];
  arcs: { caller: string; callee: string; calls: number; inclusive: Costs }[];
}

export const readReport = (name: string): Report => JSON.parse(readFileSync(name, "utf8"));

export const grouped = (value?: number | null) => value?.toLocaleString("en-US");

type Open = (file: string, fragment?: string) => Promise<void>;
export type Scenarios = Record<string, (page: Page, open: Open) => Promise<void>>;

const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60000);
const WINDOW = { width: 1400, height: 900 };

/** Firefox is driven through WebDriver BiDi, which needs no special build of it. */
const launch = (executablePath: string) =>
  basename(executablePath).startsWith("firefox")
    ? firefox.launch({ executablePath, channel: "moz-firefox" })
    : chromium.launch({ executablePath });

/** Gathers anything in the console, a dialog, or a request for anything but the page. */
function watch(page: Page): string[] {
  const faults: string[] = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("request", (request) => {
    if (!/^(file:.*\.html(#|$)|about:|data:)/.test(request.url())) faults.push(request.url());
  });
  return faults;
}

/** Waits until the page shows a selection, or says why it cannot. */
export const drawn = (page: Page) => page.locator("#selection, [role=alert]").first().waitFor();

/** Plays the scenarios whose names match $SCENARIO, in one tab of the program that $BROWSER names. */
export function inBrowser(scenarios: Scenarios): void {
  test("the page", async (parent) => {
    const browser = await launch(process.env.BROWSER as string);
    try {
      const page = await browser.newPage({ viewport: WINDOW, colorScheme: "light" });
      page.setDefaultTimeout(PATIENCE_MS);
      const faults = watch(page);
      const open: Open = async (file, fragment = "") => {
        await page.goto("about:blank");
        await page.goto(`${pathToFileURL(file)}${fragment}`);
        await drawn(page);
      };
      for (const [name, scenario] of Object.entries(scenarios)) {
        if (!name.match(process.env.SCENARIO ?? "")) continue;
        await parent.test(name, () =>
          scenario(page, open).then(() => assert.deepEqual(faults.splice(0), [])),
        );
        await page.evaluate(() => localStorage.clear());
        await page.mouse.move(0, 0);
        await page.setViewportSize(WINDOW);
      }
    } finally {
      await browser.close();
    }
  });
}

/** Waits until `read` gives this value. */
export async function expectSoon<T>(read: () => Promise<T>, expected: T): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS / 2;
  while (Date.now() < deadline && !isDeepStrictEqual(await read(), expected)) await pause(20);
  assert.deepEqual(await read(), expected);
}

export const textsOf = async (locator: Locator) =>
  (await locator.allTextContents()).map((text) => text.replace(/\s+/g, " ").trim());

export const textOf = async (locator: Locator) =>
  ((await locator.textContent()) ?? "").replace(/\s+/g, " ").trim();

export const numberOf = (text: string) => Number(text.replace(/[,%~]/g, ""));

/** Waits until the elements hold these texts, white space aside. */
export const expectTexts = (locator: Locator, expected: (string | undefined)[]) =>
  expectSoon<(string | undefined)[]>(() => textsOf(locator), expected);

/** Waits until the element lies within its scrolling view. */
export async function expectInSight(locator: Locator): Promise<void> {
  const isInSight = (element: Element) => {
    const inner = element.getBoundingClientRect();
    const outer = element.closest(".scroll")?.getBoundingClientRect() as DOMRect;
    return inner.top >= outer.top && inner.bottom <= outer.bottom + 1;
  };
  await expectSoon(() => locator.evaluate(isInSight), true);
}

/** Firefox's driver sends the two clicks without the event that a user's would raise. */
export async function doubleClick(locator: Locator): Promise<void> {
  await locator.dblclick();
  if (locator.page().context().browser()?.browserType().name() !== "firefox") return;
  await locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    const at = { clientX: x + width / 2, clientY: y + height / 2 };
    element.dispatchEvent(new MouseEvent("dblclick", { ...at, bubbles: true }));
  });
}

/** Opens the tab of this name. */
export const tab = (page: Page, name: string) => page.getByRole("tab", { name }).click();

export const tableNames = (page: Page) => page.locator(".functions td .leaf");

/** Selects the first function that the search finds, and clears the search. */
export async function choose(page: Page, name: string): Promise<void> {
  await page.locator("#search").fill(name);
  await page.locator("#search").press("Enter");
  await page.keyboard.press("Escape");
}

export const expectSelected = (page: Page, name: string) =>
  expectTexts(page.locator("#selection h2"), [name]);

export const frame = (page: Page, name: string) =>
  page.locator(".frame", { has: page.getByText(name, { exact: true }) });
