// Real repositories, the real programs, and a Chromium that reports whatever goes wrong in a page.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { scratch } from "./node_repo.mjs";

export { Repo, scratch } from "./node_repo.mjs";

/** @typedef {import("playwright-core").Page} Page */

// Unlike `import`, this looks in NODE_PATH.
const require = createRequire(import.meta.url);
/** @type {typeof import("playwright-core")} */
const { chromium } = require("playwright-core");
/** @type {typeof import("axe-core")} */
const axe = require("axe-core");

export async function startDashboard() {
  const server = spawn("agent-review", ["ui"], { cwd: scratch(), stdio: ["ignore", "pipe", "ignore"] });
  /** @type {string[]} */
  const [url] = await once(createInterface(server.stdout), "line");
  return { url, origin: new URL(url).origin, stop: () => server.kill("SIGINT") };
}

export const startBrowser = () => chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });

/**
 * A page, with all that it requested, and every error, broken policy and `alert` in it.
 * @param {import("playwright-core").Browser} browser @param {string} url
 * @param {import("playwright-core").BrowserContextOptions} options
 */
export async function open(browser, url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 860 }, locale: "en-GB", ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(90_000);
  /** @type {string[]} */
  const faults = [];
  /** @type {import("playwright-core").Request[]} */
  const requests = [];
  page.on("request", (request) => requests.push(request));
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  await page.goto(url);
  return { page, faults, requests };
}

/** @param {Page} page @param {string} text */
export const sees = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

/** Holds the page to axe's rules, and to the width of its window. @param {Page} page */
export async function assertReadable(page) {
  await page.evaluate(axe.source);
  /** @type {import("axe-core").AxeResults} */
  const { violations, passes } = await page.evaluate("axe.run({ preload: false })");
  const broken = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  assert.deepEqual(broken, [], page.url());
  assert(passes.some(({ id }) => id === "color-contrast"));
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${page.url()} is too wide`);
}

/** @param {Page} page */
export const elementCount = (page) => page.evaluate(() => document.querySelectorAll("*").length);
