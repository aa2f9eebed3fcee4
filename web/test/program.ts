// Source and machine code, in runs of tests/programs/view and bench/workloads/containers.cpp.
import assert from "node:assert/strict";
import type { Scenarios } from "./browser";
import {
  choose,
  expectInSight,
  expectSelected,
  expectSoon,
  expectTexts,
  frame,
  grouped,
  numberOf,
  readReport,
  textOf,
  textsOf,
} from "./browser";

const churn = readReport("inlined.json").functions.find((func) => func.name === "churn");

export const program: Scenarios = {
  async "an inlined call unfolds"(page, open) {
    await open("inlined.html", "#counts=true");
    await expectSelected(page, "churn");
    assert.equal(await page.getByText("A striped frame").count(), 0);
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
    const sum = costs.reduce((total, text) => total + numberOf(text), 0);
    assert.equal(sum, churn?.self.Ir);
    await page.locator(".code .line", { hasText: "cmp" }).last().click();
    await page.locator('.source .line.selected[data-line="5"]').waitFor();
  },

  async "an unfolded copy has the parts of its own line's cost"(page, open) {
    await open("copies.html", "#counts=true");
    await choose(page, "/^main$/");
    const call = page.locator(".source .call").first();
    const cost = numberOf(await textOf(call.locator("b")));
    await call.getByRole("button", { name: "unfold" }).click();
    const parts = page.locator('.line:is([data-line="5"], [data-line="6"]) [data-measure=total]');
    await parts.first().waitFor();
    assert.equal(
      (await textsOf(parts)).map(numberOf).reduce((a, b) => a + b),
      cost,
    );
    assert.ok(cost * 8 < numberOf(await textOf(page.locator(".source .call b").last())));
  },

  async "a chosen line is in sight after a reload, below unfolded calls"(page, open) {
    await open("containers.html");
    for (let level = 1; level <= 4; level++) {
      const deepest = page.locator(`.call[style*="--depth: ${level - 1}"] .fold`).first();
      await deepest.click();
      await expectSoon(() => page.getByText("▾ fold").count(), level);
    }
    const line = page.locator('.line[data-line="39"][style*="--depth: 0"]');
    await line.click();
    const scrolled = () => page.locator(".source").evaluate((it) => Math.round(it.scrollTop));
    const [before, address] = [await scrolled(), await page.evaluate(() => location.hash)];
    await page.reload();
    await expectSoon(scrolled, before);
    await expectInSight(line);
    await open("containers.html", address);
    await expectInSight(line);
  },

  async "machine code names a call's target, its own line and its branches"(page, open) {
    const report = readReport("containers.json");
    const arc = report.arcs.find(
      (it) => /char_traits.*compare/.test(it.caller) && /(mem|b)cmp/.test(it.callee),
    );
    await open("containers.html", "#code=true&counts=true&event=Ir");
    const call = page.locator(".code .call.selected", { hasText: /(mem|b)cmp/ }).first();
    await expectInSight(call);
    const cost = numberOf(await textOf(call.locator("[data-measure]")));
    const all = arc?.inclusive.Ir ?? 0;
    assert.ok(cost > all / 2 && cost <= all, `${cost} of ${all}`);
    const above = (kind: string) =>
      call.locator(`xpath=preceding-sibling::tr[contains(@class, "${kind}")][1]`);
    assert.match(await textOf(above("line")), /(call|bl) .*(mem|b)cmp/);
    assert.match(await textOf(above("origin")), /^char_traits.h:\d+ return __builtin_memcmp/);
    assert.match((await textsOf(page.locator(".code .taken"))).join(), /taken [\d,]+ \(\d+\.\d%\)/);
  },

  async "a loop's branch is drawn from its jump to its target, with its count"(page, open) {
    await open("inlined.html", "#code=true&full=detail");
    const jump = page.locator(".code .line", { hasText: "taken 299,999 (99.9%)" });
    const address = (await textOf(jump)).match(/0x([\da-f]+)/)?.[1] as string;
    await jump.getByTitle("Go to the target").click();
    await expectTexts(page.locator(".landing td:nth-child(3)"), [address]);
    const span = (it: Element) => [
      it.getBoundingClientRect().top,
      it.getBoundingClientRect().bottom,
    ];
    const [top = 0, bottom = 0] = await page.locator(".branches .backward").evaluate(span);
    const [target = 0] = await page.locator(".landing").evaluate(span);
    const [source = 0] = await jump.evaluate(span);
    assert.ok(top > target && top < target + 19 && bottom > source && bottom < source + 19);
  },
};
