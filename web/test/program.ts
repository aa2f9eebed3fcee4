// The views of a run of tests/programs/view/inlined.c, which has stacks, inlining and addresses.
import assert from "node:assert/strict";
import type { Scenarios } from "./browser";
import { expectSelected, expectTexts, frame, grouped, readReport } from "./browser";

const churn = readReport("inlined.json").functions.find((func) => func.name === "churn");

export const program: Scenarios = {
  async "an inlined call unfolds"(page, open) {
    await open("inlined.html", "#counts=true");
    await expectSelected(page, "churn");
    assert.equal(await page.getByText("Estimated.").count(), 0);
    await frame(page, "work").click();
    await expectTexts(page.locator(".source .call b"), [grouped(churn?.inclusive.Ir)]);
    const hotLine = page.locator('.line[data-line="6"] [data-measure=self]');
    assert.equal(await hotLine.count(), 0);
    await page.getByRole("button", { name: "unfold" }).click();
    await hotLine.waitFor();
  },

  async "machine code adds up to the function, and leads to its line"(page, open) {
    await open("inlined.html", "#counts=true&full=detail");
    await page.getByLabel("Machine code").check();
    await page.locator(".code .line.selected", { hasText: "mul" }).first().waitFor();
    const costs = await page.locator(".code [data-measure]").allTextContents();
    const sum = costs.reduce((total, text) => total + Number(text.replaceAll(",", "")), 0);
    assert.equal(sum, churn?.self.Ir);
    await page.locator(".code .line", { hasText: "cmp" }).last().click();
    await page.locator('.source .line.selected[data-line="5"]').waitFor();
  },
};
