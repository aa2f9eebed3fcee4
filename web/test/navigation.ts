// Finding one's way in a run of bench/workloads/containers.cpp: history, reloading, search and keys.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import type { Scenarios } from "./browser";
import {
  doubleClick,
  drawn,
  expectInSight,
  expectSoon,
  expectTexts,
  frame,
  textsOf,
} from "./browser";

const addressOf = (page: Page) => page.evaluate(() => location.hash);
const scrollOf = (page: Page, view: string) => page.locator(view).evaluate((it) => it.scrollTop);
const eventOf = (page: Page) => page.getByLabel("Event").inputValue();

/** Runs in the page: the lowest contrast between a frame's text and its fill. */
function lowestContrast(frames: Element[]): number {
  const canvas = document.createElement("canvas");
  const ctx = canvas.getContext("2d", { willReadFrequently: true }) as CanvasRenderingContext2D;
  // Paints over what is there, and returns the luminance as WCAG's ratio of contrast takes it.
  const paint = (colour: string, opacity: number) => {
    Object.assign(ctx, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    const [r = 0, g = 0, b = 0] = [...ctx.getImageData(0, 0, 1, 1).data].map(
      (it) => ((it / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const contrasts = frames.flatMap((box) =>
    [...box.children].map((text) => {
      const [outer, inner] = [getComputedStyle(box), getComputedStyle(text)];
      paint(getComputedStyle(document.body).backgroundColor, 1);
      const fill = paint(outer.backgroundColor, Number(outer.opacity));
      const ink = paint(inner.color, Number(outer.opacity) * Number(inner.opacity));
      return Math.max(fill / ink, ink / fill);
    }),
  );
  return contrasts.length ? Math.min(...contrasts) : 0;
}

export const navigation: Scenarios = {
  async "a deep zoom is in sight after a reload, and from a copied address"(page, open) {
    await page.setViewportSize({ width: 1400, height: 600 });
    await open("containers.html");
    await page.locator("#search").fill("/memcmp|^bcmp/"); // the second on AArch64
    await page.locator("#search").press("Enter");
    await page.getByRole("button", { name: "Zoom to selection" }).click();
    await expectInSight(page.locator(".frame.cursor"));
    const [address, scrolled] = [await addressOf(page), await scrollOf(page, ".flame")];
    assert.ok(scrolled > 0);
    await page.reload();
    await expectSoon(() => scrollOf(page, ".flame"), scrolled);
    await open("containers.html", address);
    await expectInSight(page.locator(".frame.cursor"));
  },

  async "back returns to each search with its zoom, and leaves the theme"(page, open) {
    await open("containers.html");
    const searchAndZoom = async (text: string, name: string) => {
      await page.locator("#search").selectText();
      await page.keyboard.type(text);
      await doubleClick(frame(page, name).first());
      return addressOf(page);
    };
    const first = await searchAndZoom("sort", "sort");
    await searchAndZoom("intro", "__introsort_loop");
    await page.keyboard.press("t");
    for (const key of "[[") {
      const before = await addressOf(page);
      await page.keyboard.press(key);
      await expectSoon(async () => (await addressOf(page)) !== before, true);
    }
    assert.equal(await addressOf(page), first);
    await expectSoon(() => page.locator("#search").inputValue(), "sort");
    await page.reload();
    await drawn(page);
    assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  },

  async "the tooltip follows the event"(page, open) {
    await open("containers.html", "#event=Dr");
    await frame(page, "main").hover();
    const expected = await textsOf(page.getByRole("tooltip"));
    await open("containers.html", "#event=Ir");
    await page.mouse.move(0, 0);
    await frame(page, "main").hover();
    assert.notDeepEqual(await textsOf(page.getByRole("tooltip")), expected);
    await page.keyboard.press("e");
    await expectTexts(page.getByRole("tooltip"), expected);
  },

  async "a name copied from the report is found"(page, open) {
    await open("containers.html");
    const copied: [short: string, name: string][] = JSON.parse(readFileSync("copied.json", "utf8"));
    assert.ok(copied.length > 20 && copied.some(([short]) => short.includes("<...>")));
    const missed = await page.evaluate(async (names) => {
      const input = document.getElementById("search") as HTMLInputElement;
      const missed = [];
      for (const [short, name] of names) {
        input.value = `${short} `;
        input.dispatchEvent(new Event("input"));
        await new Promise((done) => setTimeout(done));
        const found = [...document.querySelectorAll<HTMLElement>(".functions td .name")];
        if (!found.some((it) => it.title === name)) missed.push(short);
      }
      return missed;
    }, copied);
    assert.deepEqual(missed, []);
  },

  async "a search that finds nothing says why"(page, open) {
    await open("containers.html", "#mine=true");
    const reasons = {
      "/area(/": "is not a regular expression",
      no_such_name: "No function has “no_such_name” in its name",
      _int_malloc: "“My code only” hides them",
    };
    for (const [text, reason] of Object.entries(reasons)) {
      await page.locator("#search").fill(text);
      await page.locator(".functions .note", { hasText: reason }).waitFor();
    }
  },

  async "shortcuts work while the event list has the focus"(page, open) {
    await open("containers.html", "#event=Ir");
    await page.getByLabel("Event").focus();
    await page.keyboard.press("c");
    await page.locator(".functions.counts").waitFor();
    assert.equal(await eventOf(page), "Ir");
    await page.keyboard.press("e");
    await expectSoon(() => eventOf(page), "Dr");
  },

  async "every frame can be read, dimmed or not, in both themes"(page, open) {
    for (const fragment of ["", "#search=malloc"]) {
      await open("containers.html", fragment);
      await frame(page, "main").waitFor();
      for (const _ of ["light", "dark"]) {
        const contrast = await page.locator(".frame").evaluateAll(lowestContrast);
        assert.ok(contrast >= 3.5, `${fragment}: ${contrast}`);
        await page.keyboard.press("t");
      }
    }
  },

  async "at 1000 px the header keeps its answer"(page, open) {
    await page.setViewportSize({ width: 1000, height: 800 });
    await open("containers.html");
    const answer = page.locator(".start");
    assert.match((await textsOf(answer)).join(), /at containers.cpp:38 in main$/);
    const isWhole = (it: Element) =>
      it.scrollWidth <= it.clientWidth && it.getBoundingClientRect().right <= innerWidth;
    assert.ok(await answer.evaluate(isWhole));
  },
};
