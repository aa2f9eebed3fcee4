// The page shows the report's figure and mark for every function and line. The cases are in
// agreement.json, in the form that tests/support/readers/reported_figures.py gives.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Scenarios } from "./browser";

type Rows = (string | number)[][];

interface Case {
  page: string;
  fragment: string;
  functions: Rows;
  lines: Rows;
}

/** Runs in the page: walks down the table by key, and reads each function's row and source. */
async function readEverything(): Promise<{ functions: Rows; lines: Rows }> {
  const settle = () => new Promise((done) => setTimeout(done));
  const all = (selector: string) => [...document.querySelectorAll<HTMLElement>(selector)];
  const figures = (row: Element) =>
    ["self", "total"].map((measure) => {
      const text = row.querySelector(`[data-measure=${measure}]`)?.textContent ?? "0";
      return text.replace(/[,+]/g, "").replace("−", "-");
    });
  const [functions, lines]: [Rows, Rows] = [[], []];
  const compared = all("main.compared").length > 0;
  let previous: string | undefined;
  for (let key = "Home"; ; key = "ArrowDown") {
    all(".functions .scroll")[0]?.dispatchEvent(new KeyboardEvent("keydown", { key }));
    do await settle();
    while (!all(".functions .selected").length || all(".source tbody[aria-busy=true]").length);
    const row = all(".functions .selected")[0] as HTMLElement;
    const isUnchanged = compared && /^~?0$/.test(figures(row)[0] as string);
    if (isUnchanged || row.dataset.func === previous) return { functions, lines };
    previous = row.dataset.func;
    const name = row.querySelector<HTMLElement>(".name:not(.summed)")?.title;
    if (!name) continue;
    functions.push([name, ...figures(row)]);
    for (const line of all(".source .line")) {
      const number = Number(line.dataset.line) * (line.matches(".gone") ? -1 : 1);
      if (figures(line).some((it) => !/^~?0$/.test(it)))
        lines.push([name, number, ...figures(line)]);
    }
  }
}

const inOrder = (rows: Rows) => rows.map((row) => row.join(" ")).sort();

export const agreement: Scenarios = {
  async "every function and line has the report's figure and mark"(page, open) {
    const cases: Case[] = JSON.parse(readFileSync("agreement.json", "utf8"));
    assert.ok(cases.some(({ lines }) => lines.join().includes("~")));
    for (const expected of cases) {
      await open(expected.page, `#counts=true&detail=source&${expected.fragment}`);
      const shown = await page.evaluate(readEverything);
      for (const part of ["functions", "lines"] as const)
        assert.deepEqual(
          { of: [expected.page, expected.fragment], rows: inOrder(shown[part]) },
          { of: [expected.page, expected.fragment], rows: inOrder(expected[part]) },
        );
    }
  },
};
