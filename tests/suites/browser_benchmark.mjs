// Times the dashboard and the report on a review of 5,000 files and 500 findings: the median of five, in ms.

import { statSync } from "node:fs";
import { large } from "./browser_scenes.mjs";
import { open, startBrowser, startDashboard } from "./browser_support.mjs";

/** @type {Map<string, number[]>} */
const times = new Map();

/** @template T @param {string} name @param {() => Promise<T>} work */
async function timed(name, work) {
  const started = performance.now();
  const result = await work();
  times.set(name, [...(times.get(name) ?? []), performance.now() - started]);
  return result;
}

const repo = large();
const dashboard = await startDashboard();
const browser = await startBrowser();
try {
  for (let round = 0; round < 5; round++) {
    const { page } = await open(browser, dashboard.url);
    await page.locator(`#review-${repo.id}`).waitFor();
    /** Until the frame after `selector` matches. @param {string} name @param {string} selector @param {() => Promise<unknown>} act */
    const step = (name, selector, act) =>
      timed(name, async () => {
        await act();
        await page.waitForFunction((wanted) => !!document.querySelector(wanted), selector);
        await page.evaluate(() => new Promise(requestAnimationFrame));
      });
    await step("open the review", ".finding", () => page.goto(`${dashboard.origin}/#/${repo.id}`));
    await step("show the first diff", ".file .line", () => page.keyboard.press("2"));
    await step("filter the files", ".files li:only-child", () => page.fill("#filter", "file4321"));
    await step("show the coverage", ".reading", () => page.locator("#tab-Coverage").dispatchEvent("click"));
    const url = await timed("write the report", async () => repo.htmlReport());
    await step("open the report", ".finding", () => page.goto(url));
    times.set("size of the report, in KB", [statSync(new URL(url)).size / 1000]);
    await page.context().close();
  }
} finally {
  await browser.close().finally(dashboard.stop);
}
for (const [name, all] of times) console.log(`${name}: ${Math.round(all.sort((a, b) => a - b)[all.length >> 1])}`);
