// Figures that must be the same wherever the page shows them, and what it says when there are none.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import type { Scenarios } from "./browser";
import {
  choose,
  expectSelected,
  expectTexts,
  frame,
  numberOf,
  tab,
  textOf,
  textsOf,
} from "./browser";

const tableCell = (page: Page, measure: string) =>
  page.locator(`.functions .selected [data-measure=${measure}]`);
const node = (page: Page, text: string) => page.locator(".node", { hasText: text });

export const figures: Scenarios = {
  async "with my code only, bottom up starts from the table's figures"(page, open) {
    await open("containers.html", "#mine=true&overview=up");
    await expectSelected(page, "main");
    const self = await textOf(tableCell(page, "self"));
    assert.match(self, /^8\d\.\d\d%$/);
    await expectTexts(frame(page, "main").first().locator("small"), [self]);
    assert.equal(await page.locator(".overview .note, .frame.estimated").count(), 0);
  },

  async "with my code only, the call graph follows calls through a library"(page, open) {
    await open("containers.html", "#mine=true&overview=graph");
    const sorting = await textOf(node(page, "lambda at line 46").locator("small"));
    const cost = sorting.split(" ")[0] as string;
    assert.ok(numberOf(cost) > 8, cost);
    await page.locator(".edge-label", { hasText: cost }).getByText("through a library").waitFor();
    for (const label of await textsOf(page.locator(".edge-label")))
      assert.match(label, /^[\d.<]+%/);
  },

  async "two lambdas keep two names, and start-up code is not mine"(page, open) {
    await page.setViewportSize({ width: 1000, height: 800 });
    await open("containers.html", "#mine=true");
    const names = await textsOf(page.locator(".functions td .leaf"));
    assert.ok(names.includes("{lambda at line 31}") && names.includes("{lambda at line 46}"));
    assert.ok(!names.includes("_start") && !names.includes("frame_dummy"), names.join());
    const isWhole = (it: Element) => it.scrollWidth <= it.clientWidth;
    for (const name of await page.locator(".functions .leaf", { hasText: "lambda" }).all())
      assert.ok(await name.evaluate(isWhole));
  },

  async "the flame graph opens at main, and can show what leads there"(page, open) {
    await open("containers.html");
    const top = async () => (await textsOf(page.locator(".frame .leaf"))).slice(0, 2);
    await frame(page, "main").waitFor();
    assert.deepEqual(await top(), ["all", "main"]);
    await page.getByLabel("Start-up").check();
    await frame(page, "__libc_start_main").waitFor();
    assert.deepEqual(await top(), ["all", "_start"]);
  },

  async "events have plain names, units and miss rates"(page, open) {
    await open("containers.html", "#event=D1mr");
    assert.match(await textOf(page.locator("#total")), /^[\d,]+ D1 read misses$/);
    assert.ok((await textsOf(page.locator("option"))).includes("D1 read misses (D1mr)"));
    assert.match(await textOf(page.locator("#rates")), /D1 miss \d+\.\d\d%/);
    await page.getByRole("button", { name: "D1 miss" }).waitFor();
    assert.ok(numberOf(await textOf(page.locator(".functions [data-measure=rate]").first())) > 0);
    await open("xdebug.html", "#event=Memory_(bytes)");
    await expectTexts(page.locator("#total b"), ["3.91 KiB"]);
  },

  async "a function without lines says why"(page, open) {
    const says = async (name: string, reason: RegExp) => {
      await choose(page, name);
      await tab(page, "Source");
      await page.locator(".detail").getByText(reason).waitFor();
      const blamesBuild = /\s-g\b/.test(await textOf(page.locator(".detail")));
      assert.equal(blamesBuild, name === "stripped");
    };
    await open("containers.html", "#event=D1mw");
    await says("Disc::area", /no cost in this event/);
    await open("idle.html");
    await says("[kernel]", /kernel's/);
    await says("stripped", /-g/);
    await open("wordcount.html");
    await says("first_letter", /^went$/);
  },

  async "a thread without cost names nothing"(page, open) {
    await open("idle.html", "#event=Dw");
    await page.getByLabel("Thread, process or rank").selectOption({ label: "thread 2" });
    await expectTexts(page.locator(".start"), ["Nothing has a cost here."]);
    await expectSelected(page, "");
  },

  async "an Xdebug figure has one mark, and memory stays within 100%"(page, open) {
    await open("xdebug.html", "#overview=graph");
    await choose(page, "array_map");
    const total = await textOf(tableCell(page, "total"));
    assert.match(total, /^~/);
    assert.equal((await textOf(node(page, "array_map").locator("small"))).split(" ")[0], total);
    await tab(page, "Flame graph");
    assert.match(await textOf(frame(page, "array_map").locator("small")), /^~/);
    await open("xdebug.html", "#event=Memory_(bytes)");
    await frame(page, "walk").first().waitFor();
    const shares =
      (await textsOf(page.locator("td, .frame small, .start, #selection span")))
        .join()
        .match(/\d+\.\d\d%/g) ?? [];
    assert.ok(shares.length > 6 && shares.every((share) => numberOf(share) <= 100), shares.join());
    await page.getByText("Some costs in this event are below 0").waitFor();
  },

  async "a caller's row has the line, and leads to it"(page, open) {
    await open("shop.html", "#detail=calls");
    await choose(page, "is_odd");
    await page.locator(".callers").getByTitle("shop.txt:11").click();
    await expectSelected(page, "is_even");
    await page.locator('.source .line.selected[data-line="11"]').waitFor();
  },
};
