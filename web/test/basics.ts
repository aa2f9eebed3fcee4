// The views of tests/fixtures/view/shop.out, checked against `arcprof report --format json`.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import type { Scenarios } from "./browser";
import {
  doubleClick,
  expectSelected,
  expectTexts,
  frame,
  grouped,
  readReport,
  tab,
  tableNames,
} from "./browser";

const report = readReport("shop.json");
const MARKUP = "</script><img src=x onerror=alert(1)>";
const ODD_NAME = `${MARKUP}"'&amp;`;

async function checkTable(page: Page, event: string) {
  const cost = (func: (typeof report.functions)[0]) => func.self[event] ?? 0;
  const column = (measure: string) => page.locator(`.functions td[data-measure=${measure}]`);
  const sorted = [...report.functions].sort(
    (a, b) => cost(b) - cost(a) || (a.name < b.name ? -1 : 1),
  );
  await expectTexts(
    column("self"),
    sorted.map((func) => grouped(cost(func))),
  );
  await expectTexts(
    column("total"),
    sorted.map((func) => grouped(func.inclusive[event])),
  );
  await expectTexts(
    column("calls"),
    sorted.map((func) => grouped(func.calls) ?? ""),
  );
  await expectTexts(page.locator("#total b"), [grouped(report.totals[event])]);
}

export const basics: Scenarios = {
  async "from the flame graph to a function to its line"(page, open) {
    await open("shop.html");
    await expectSelected(page, "parse");
    await frame(page, "main").click();
    await expectSelected(page, "main");
    await page.locator(".source .call").getByText("parse").click();
    await page.locator('.line[data-line="7"]').click();
    await expectTexts(page.locator(".line.selected td"), ["10.00%", "10.00%", "7", "skip blanks"]);
    await expectTexts(page.locator('.line[data-line="8"] [data-measure]'), ["30.00%", "50.00%"]);
    await expectTexts(page.locator("#selection [data-measure]"), [
      "Self 4,000 (40.00%)",
      "Total 6,000 (60.00%)",
      "Calls 4",
      "Per call 1,500",
    ]);
  },

  async "every function's figures are the report's, for each event"(page, open) {
    await open("shop.html", "#counts=true");
    await checkTable(page, "Ir");
    await page.getByLabel("Event").selectOption("Dr");
    await checkTable(page, "Dr");
  },

  async "every arc's figures are the report's"(page, open) {
    await open("shop.html", "#counts=true&detail=calls");
    assert.ok(report.arcs.length > 4);
    for (const arc of report.arcs) {
      await page.locator(".functions").getByTitle(arc.callee, { exact: true }).click();
      const row = page.locator(".callers tr", {
        has: page.getByTitle(arc.caller, { exact: true }),
      });
      const cost = arc.inclusive.Ir ?? 0;
      await expectTexts(
        row.locator("[data-measure]"),
        [cost, arc.calls, cost / arc.calls].map(grouped),
      );
    }
  },

  async "search and sort"(page, open) {
    await open("shop.html");
    await page.keyboard.press("/");
    await page.keyboard.type("IS_");
    await expectTexts(tableNames(page), ["is_even", "is_odd"]);
    await expectTexts(page.locator(".frame.found .leaf"), ["is_even", "is_odd", "is_even"]);
    await page.locator("#search").fill("/^(m|w|p)/");
    await page.getByRole("button", { name: "Total" }).click();
    await expectTexts(tableNames(page), ["main", "parse", "worker"]);
    await page.getByRole("button", { name: "Total" }).click();
    await expectTexts(tableNames(page), ["worker", "parse", "main"]);
  },

  async "zoom, back, forward and a copied address"(page, open) {
    await open("shop.html");
    await doubleClick(frame(page, "is_even").first());
    await frame(page, "parse").waitFor({ state: "detached" });
    const address = new URL(page.url());
    await page.keyboard.press("[");
    await frame(page, "parse").waitFor();
    await page.keyboard.press("]");
    await frame(page, "parse").waitFor({ state: "detached" });
    await open("shop.html", address.hash);
    await expectSelected(page, "is_even");
    await expectTexts(page.locator(".frame .leaf"), [
      "all",
      "main",
      "is_even",
      "is_odd",
      "is_even",
    ]);
  },

  async "bottom up, and the mark of an estimate"(page, open) {
    await open("shared.html");
    await page.getByText("A striped frame is an estimate").waitFor();
    await expectTexts(page.locator(".frame.estimated .leaf"), ["leaf", "leaf"]);
    await open("shop.html");
    await tab(page, "Bottom up");
    await doubleClick(frame(page, "strlen"));
    await expectTexts(page.locator(".frame .leaf"), ["all", "strlen", "parse", "main"]);
  },

  async "the call graph shows cycles"(page, open) {
    await open("shop.html", "#overview=graph");
    await page.locator(".node", { hasText: "main" }).click();
    await expectTexts(page.locator(".node", { hasText: "cycle 1" }).locator(".leaf"), [
      "is_even",
      "is_odd",
    ]);
    assert.equal(await page.locator(".edge.cycle").count(), 2);
  },

  async "one thread, and my code only"(page, open) {
    await open("shop.html", "#counts=true");
    await page.getByLabel("My code only").check();
    await frame(page, "strlen").waitFor({ state: "detached" });
    await expectTexts(page.locator(".functions .selected [data-measure=self]"), ["6,000"]);
    await page.getByLabel("Thread, process or rank").selectOption({ label: "thread 2" });
    await expectTexts(page.locator(".frame"), ["all2,000", "worker2,000"]);
  },

  async "by keyboard alone"(page, open) {
    await open("shop.html");
    const press = async (key: string, selected: string) => {
      await page.keyboard.press(key);
      await expectSelected(page, selected);
    };
    await press("f", "parse");
    await press("ArrowDown", "strlen");
    await page.keyboard.press("1");
    await page.locator(".flame:focus").waitFor();
    await press("ArrowUp", "parse");
    await press("ArrowRight", "is_even");
    await page.keyboard.press("t");
    await page.locator("html[data-theme=dark]").waitFor();
    await page.keyboard.press("?");
    await page.getByRole("dialog").waitFor();
  },

  async "markup stays text"(page, open) {
    await open("shop.html");
    await expectTexts(page.locator("h1"), [`./shop ${MARKUP}`]);
    await expectTexts(page.locator('.line[data-line="8"] .text'), [
      `length = strlen(word) // ${MARKUP} "quoted" &amp;`,
    ]);
    await page.locator(".functions").getByTitle(ODD_NAME).click();
    await expectSelected(page, ODD_NAME);
    await tab(page, "Source");
    await expectTexts(page.locator(".source .path"), ['<b>"odd".txt']);
    for (const name of ["Bottom up", "Call graph", "Callers and callees"]) await tab(page, name);
    assert.equal(await page.locator("img").count(), 0);
  },

  async "a comparison"(page, open) {
    await open("diff.html", "#counts=true&mine=false");
    await expectTexts(page.locator("#total b"), ["9,000 → 10,000", "+11.11%"]);
    await expectSelected(page, "parse");
    await expectTexts(page.locator(".functions .selected [data-measure]"), [
      "+1,000",
      "+1,000",
      "same",
    ]);
    await expectTexts(page.locator('.line[data-line="8"] [data-measure]'), ["+1,000", "+1,000"]);
    const colour = (name: string) =>
      frame(page, name).evaluate((element) => getComputedStyle(element).backgroundColor);
    assert.notEqual(await colour("parse"), await colour("worker"));
    assert.equal(await colour("strlen"), await colour("worker"));
  },

  async "a narrow window needs no scrolling sideways"(page, open) {
    await page.setViewportSize({ width: 380, height: 700 });
    await open("shop.html");
    await frame(page, "main").waitFor();
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 380);
  },

  async "a wrong address and a file cut short"(page, open) {
    await open("shop.html", "#fn=99999&scope=9&event=x&zoom=5.x&sort=__proto__&overview=x&nodes=9");
    await expectSelected(page, "parse");
    await open("cut.html");
    await page.getByText("This page cannot be shown").waitFor();
  },
};
