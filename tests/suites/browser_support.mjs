// Real repositories, the real programs, and a Chromium that reports whatever goes wrong in a page.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

/** @typedef {import("playwright-core").Page} Page */

// Unlike `import`, this looks in NODE_PATH.
const require = createRequire(import.meta.url);
/** @type {typeof import("playwright-core")} */
const { chromium } = require("playwright-core");
/** @type {typeof import("axe-core")} */
const axe = require("axe-core");

export const scratch = () => mkdtempSync(join(process.env.SCRATCH ?? assert.fail("run tests/suites/browser"), "s"));

export class Repo {
  id = "";
  hash = "";

  /** With these files committed. @param {string} name @param {Record<string, string>} files @param {object[]} commands */
  constructor(name, files, commands = []) {
    this.root = join(scratch(), name);
    this.write({ ...files, ".agent-review/config.yaml": JSON.stringify({ version: 1, evidence: { commands } }) });
    for (const step of ["init --quiet --initial-branch=main", "add --all", "commit --quiet --message=Begin"]) {
      execFileSync("git", step.split(" "), { cwd: this.root });
    }
  }

  /** @param {Record<string, string>} files */
  write(files) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.root, path)), { recursive: true });
      writeFileSync(join(this.root, path), text);
    }
  }

  /** @param {string[]} words */
  run(...words) {
    const done = spawnSync("agent-review", words, { cwd: this.root, encoding: "utf8", maxBuffer: 1 << 28 });
    assert(done.status !== null && done.status !== 2, `${words.join(" ")}: ${done.stdout}${done.stderr}`);
    return done.stdout;
  }

  /** @param {string[]} words */
  json(...words) {
    return JSON.parse(this.run(...words, "--json"));
  }

  /** @param {string[]} flags */
  prepare(...flags) {
    ({ reviewId: this.id, snapshotHash: this.hash } = this.json("prepare", ...flags));
  }

  /** @param {string} role */
  read(role) {
    let page = this.json("context", "--role", role);
    while (page.nextCursor) page = this.json("context", "--role", role, "--cursor", page.nextCursor);
  }

  /** @param {string} role @param {object} submission */
  submit(role, submission) {
    const file = join(this.root, "../submission.json");
    writeFileSync(file, JSON.stringify(submission));
    this.run("submit", "--role", role, "--snapshot-hash", this.hash, "--file", file);
  }

  /** The address of the report, as a file. */
  htmlReport() {
    const file = join(this.root, "../report.html");
    writeFileSync(file, this.run("report", "--format", "html"));
    return pathToFileURL(file).href;
  }
}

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
