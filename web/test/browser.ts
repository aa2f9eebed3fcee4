// Opens the pages that tests/test_view.py has written, in Chromium.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import type { BrowserContext, Locator, Page } from "playwright-core";
import { chromium } from "playwright-core";

type Costs = Record<string, number>;

export interface Report {
  totals: Costs;
  functions: { name: string; calls: number | null; self: Costs; inclusive: Costs }[];
  arcs: { caller: string; callee: string; calls: number; inclusive: Costs }[];
}

export const readReport = (name: string): Report => JSON.parse(readFileSync(name, "utf8"));

export const grouped = (value?: number | null) => value?.toLocaleString("en-US");

type Scenario = (
  page: Page,
  open: (file: string, fragment?: string) => Promise<void>,
) => Promise<void>;

/** Fails on anything in the console, a dialog, or a request for anything but the page. */
async function play(context: BrowserContext, scenario: Scenario): Promise<void> {
  const page = await context.newPage();
  const faults: string[] = [];
  page.setDefaultTimeout(60000);
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("request", (request) => {
    if (!request.isNavigationRequest() || !request.url().startsWith("file:"))
      faults.push(request.url());
  });
  try {
    await scenario(page, async (file, fragment = "") => {
      await page.goto(`${pathToFileURL(file)}${fragment}`);
      await page.locator("#selection, [role=alert]").waitFor();
    });
    assert.deepEqual(faults, []);
  } finally {
    await page.close();
  }
}

export function inBrowser(scenarios: Record<string, Scenario>): void {
  test("the page", async (parent) => {
    const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
    try {
      const context = await browser.newContext({ viewport: { width: 1400, height: 900 } });
      for (const [name, scenario] of Object.entries(scenarios))
        await parent.test(name, () => play(context, scenario));
    } finally {
      await browser.close();
    }
  });
}

/** Waits until the elements hold these texts, white space aside. */
export async function expectTexts(locator: Locator, expected: (string | undefined)[]) {
  const read = async () =>
    (await locator.allTextContents()).map((text) => text.replace(/\s+/g, " ").trim());
  const deadline = Date.now() + 30000;
  while (Date.now() < deadline && (await read()).join("\n") !== expected.join("\n"))
    await locator.page().waitForTimeout(20);
  assert.deepEqual(await read(), expected);
}

export const expectSelected = (page: Page, name: string) =>
  expectTexts(page.locator("#selection h2"), [name]);

export const frame = (page: Page, name: string) =>
  page.locator(".frame", { has: page.getByText(name, { exact: true }) });
