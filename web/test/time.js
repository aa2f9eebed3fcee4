// Usage: node time.js CHROMIUM PAGE RUNS
// Prints how long the page takes to open, and to answer each kind of action, at its best.
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, file = "", runs] = process.argv.slice(2);

/** Each action is a change of the address, as "back" makes one. */
const ACTIONS = {
  select: "fn=3",
  search: "search=e",
  sort: "sort=name",
  "bottom up": "overview=up",
  "call graph": "overview=graph",
};

/**
 * Runs in the page. Returns the time until the frame that shows the change has been drawn.
 * @param {string} fragment
 */
async function timeChange(fragment) {
  const start = performance.now();
  if (fragment) location.hash = fragment;
  while (!document.querySelector(".frame, .node")) await new Promise(requestAnimationFrame);
  for (let i = 0; i < 2; i++) await new Promise(requestAnimationFrame);
  return performance.now() - (fragment ? start : 0);
}

const browser = await chromium.launch({ executablePath });
const best = new Map();
for (let run = 0; run < Number(runs); run++) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(pathToFileURL(file).href);
  for (const [name, fragment] of Object.entries({ opening: "", ...ACTIONS })) {
    const time = await page.evaluate(timeChange, fragment);
    best.set(name, Math.min(time, best.get(name) ?? time));
  }
  await page.close();
}
await browser.close();
for (const [name, time] of best) console.log(`${name}, ms\t${Math.round(time)}`);
