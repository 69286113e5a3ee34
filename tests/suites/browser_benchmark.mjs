// Times the dashboard and the report on a review of 5,000 files, in turns with one of a tenth of that size.

import { statSync } from "node:fs";
import { loadavg } from "node:os";
import { large } from "./browser_scenes.mjs";
import { open, startBrowser, startDashboard } from "./browser_support.mjs";

const ROUNDS = 5;

/** @param {import("./browser_support.mjs").Repo} repo */
async function measure(repo) {
  /** @type {Map<string, number>} */
  const figures = new Map();
  /** @template T @param {string} name @param {() => Promise<T>} work */
  const timed = async (name, work) => {
    const started = performance.now();
    const result = await work();
    figures.set(`${name}, ms`, performance.now() - started);
    return result;
  };
  const { page } = await open(browser, dashboard.url);
  await page.locator(`#review-${repo.id}`).waitFor();
  /** Until the frame after `selector` matches. @param {string} name @param {string} selector @param {() => Promise<unknown>} act */
  const step = (name, selector, act) =>
    timed(name, async () => {
      await act();
      await page.waitForFunction((wanted) => !!document.querySelector(wanted), selector);
      await page.evaluate(() => new Promise(requestAnimationFrame));
    });
  await step("Open the review", ".finding", () => page.goto(`${dashboard.origin}/#/${repo.id}`));
  await step("Show the first diff", ".file .line", () => page.keyboard.press("2"));
  await step("Filter the files", ".files li:only-child", () => page.fill("#filter", "file432.py"));
  await step("Show the coverage", ".reading", () => page.locator("#tab-Coverage").dispatchEvent("click"));
  const url = await timed("Write the HTML report", async () => repo.htmlReport());
  await step("Open the HTML report", ".finding", () => page.goto(url));
  await page.context().close();
  return figures.set("Size of the HTML report, KB", statSync(new URL(url)).size / 1000);
}

const [whole, tenth] = [large(5_000), large(500)];
const dashboard = await startDashboard();
const browser = await startBrowser();
/** @type {Map<string, number>[][]} */
const rounds = [];
try {
  while (rounds.length < ROUNDS) rounds.push([await measure(whole), await measure(tenth)]);
} finally {
  await browser.close().finally(dashboard.stop);
}

console.log("| Measure | 5,000 files | 500 files | Ratio |\n| --- | --- | --- | --- |");
for (const name of rounds[0][0].keys()) {
  const [own, baseline] = [0, 1].map(
    (side) => rounds.map((round) => Number(round[side].get(name))).sort((a, b) => a - b)[ROUNDS >> 1],
  );
  console.log(`| ${name} | ${Math.round(own)} | ${Math.round(baseline)} | ${(own / baseline).toFixed(1)} |`);
}
console.log(`\nChromium ${browser.version()}; load average ${loadavg()[0].toFixed(1)}`);
