// examples/wordcount.c, compared with a copy that has a better hash.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Scenarios } from "./browser";
import { choose, expectSelected, expectTexts, tab, textOf, textsOf } from "./browser";

export const comparison: Scenarios = {
  async "a comparison leads with diff's cause and cost per call"(page, open) {
    const row = readFileSync("wordcount.txt", "utf8").match(
      /-([\d.]+%) +find_word +cheaper calls +100,000 +([\d,.]+) (?:->|→) ([\d,.]+)/,
    );
    assert.ok(row);
    const [, change, old, now] = row;
    await open("wordcount.html");
    const cause = `cheaper calls: ${old} → ${now} each`;
    await expectTexts(page.locator(".start"), [`Changed most: find_word, ${cause} (−${change})`]);
    await expectSelected(page, "find_word");
    await expectTexts(page.locator("#cause b"), [cause]);
    await expectTexts(page.locator("#cause .way"), ["main › count_word › find_word"]);
    const cells = await textsOf(page.locator(".functions .selected td"));
    assert.deepEqual([cells[1], cells[2], cells[4]], ["cheaper calls", `−${change}`, "same"]);
    const summary = await textOf(page.locator("#selection"));
    assert.deepEqual(summary.match(/−[\d.]+%/g), cells.slice(2, 4));
    await choose(page, "count_word");
    await expectTexts(page.locator(".functions .selected .cause"), ["see its callees"]);
  },

  async "more calls are told from dearer calls, and a miss rate has both sides"(page, open) {
    await open("slower.html");
    assert.match(await textOf(page.locator(".start")), /find_word, dearer calls: .* each \(\+/);
    await open("calls.html", "#event=Ir");
    await expectTexts(page.locator(".start"), [
      "Changed most: work, more calls: 100 → 150 (+50.00%)",
    ]);
    await expectTexts(page.locator("#rates"), ["D1 miss 1.00% → 2.00%"]);
  },

  async "no figure is cut short, however long"(page, open) {
    await page.setViewportSize({ width: 1000, height: 800 });
    const cutShort = (cells: Element[]) =>
      cells.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.textContent);
    for (const [file, long] of [
      ["slower.html", /^\+\d{4}\.\d\d%$/],
      ["calls.html", /^5,000,000$/],
    ] as const) {
      await open(file, "#event=Ir&detail=calls");
      await page.locator(".arcs td.number", { hasText: long }).first().waitFor();
      assert.deepEqual(await page.locator("td.number").evaluateAll(cutShort), []);
    }
  },

  async "calls that did not change keep their count"(page, open) {
    await open("wordcount.html");
    await choose(page, "count_word");
    await expectTexts(page.locator(".call", { hasText: "find_word" }).locator(".times"), [
      "100,000×",
    ]);
    await tab(page, "Call graph");
    await page.locator(".edge-label", { hasText: "100k×" }).first().waitFor();
    assert.doesNotMatch(await textOf(page.locator("main")), /(?<![\d,])0×/);
  },

  async "a line that went is shown with its text"(page, open) {
    await open("wordcount.html");
    await choose(page, "first_letter");
    // For AArch64, GCC gives the whole function its last line.
    await page
      .locator(".gone del", { hasText: /text\[0\] % BUCKETS|^}$/ })
      .first()
      .waitFor();
    await choose(page, "make_word");
    await expectTexts(page.locator(".gone del"), ["idle = idle * 7 + length;"]);
    assert.match(await textOf(page.locator(".gone [data-measure=self]")), /^−/);
  },
};
