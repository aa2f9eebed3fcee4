// The overviews that only some profiles have: growth, intensity, the heap, data and sharing.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Scenarios } from "./browser";
import { expectSelected, expectTexts, textOf, textsOf } from "./browser";

export const overviews: Scenarios = {
  async "growth opens on its plot, which has the report's figures"(page, open) {
    const row = readFileSync("growth.txt", "utf8").match(
      /([\d.]+) +([\d,]+) .* measures_text +(dearer calls) .* ((?:at|since) [\d,]+)/,
    );
    assert.ok(row);
    const [, exponent, cost, cause, overtakes] = row;
    await open("growth.html");
    await page.locator(".growth button", { hasText: "measures_text" }).click();
    await expectSelected(page, "measures_text");
    const cells = ["measures_text", exponent, cause, overtakes];
    await expectTexts(page.locator(".growth tr.selected td"), cells);
    const points = await textsOf(page.locator(".curve.selected title"));
    assert.deepEqual(points.slice(3), [`measures_text: ${cost} at size 1600`]);
    assert.match(await textOf(page.locator(".growth tr", { hasText: "hides_a" })), /poor fit/);
    await open("wordcount.html");
    assert.equal(await page.getByRole("tab", { name: "Growth" }).count(), 0);
  },

  async "intensity has a dot for the code with enough time"(page, open) {
    await open("mix.html", "#overview=mix");
    await page.locator(".mix button", { hasText: "kernel" }).click();
    const cells = ["kernel", "25.0%", "2.00", "4.00", "2.00"];
    await expectTexts(page.locator(".mix tr.selected td"), cells);
    assert.equal(await page.locator(".mix .point").count(), 1);
  },

  async "a profile of the heap opens on its plot, which leads to who allocates"(page, open) {
    await open("heap.html");
    await expectTexts(page.locator(".heap b"), ["Peak: 30 MiB"]);
    await expectSelected(page, "hog");
    const steps = await textsOf(page.locator(".heap rect title"));
    assert.match(steps[steps.length >> 1] ?? "", /^Up to 64 B/);
    await page.getByRole("button", { name: "Who allocates most often?" }).click();
    await expectSelected(page, "churn");
  },

  async "data and shared cache lines lead to their source"(page, open) {
    await open("turns.html", "#overview=data");
    await page.getByRole("button", { name: "Dw", exact: true }).click();
    const row = page.locator(".data tr", { hasText: "neighbours" });
    await expectTexts(row.locator("[data-measure=Dw]"), ["200"]);
    await page.getByRole("tab", { name: "Sharing" }).click();
    const shared = page.locator(".data details", { hasText: "neighbours: false sharing, ~198" });
    await shared.evaluate((details) => details.setAttribute("open", ""));
    await shared.getByRole("button", { name: "turns.c:17" }).first().click();
    await page.locator('.source .line.selected[data-line="17"]').waitFor();
  },
};
