// The packaged extension in a real editor, against the real bridge. The tests share one window, and run in order.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, afterEach, test } from "node:test";
import { BREAK_AND_REPAIR, CART, contentOf, eventually, shop, startModel, submitFinding } from "./editors_support.mjs";
import { scratch } from "./node_repo.mjs";

/** @type {typeof import("playwright-core")} */
const { chromium } = createRequire(import.meta.url)("playwright-core");

const [model, repo, home] = [await startModel(), shop(), scratch()];
// The extension would not start if it heeded this.
repo.write({ ".vscode/settings.json": '{"agentReview.program": "false"}', ".git/info/exclude": ".vscode\n" });

/** The editor takes its PATH from a login shell, so ours is not on it. */
function configure(program = process.env.PROGRAM) {
  writeSettings("Machine", { "agentReview.program": program });
}

/** @param {string} scope @param {object} settings */
function writeSettings(scope, settings) {
  mkdirSync(join(home, "data", scope), { recursive: true });
  writeFileSync(join(home, "data", scope, "settings.json"), JSON.stringify(settings));
}

async function startEditor() {
  const password = randomUUID();
  const env = {
    ...process.env,
    HOME: home,
    XDG_CONFIG_HOME: home,
    XDG_DATA_HOME: home,
    PASSWORD: password,
    EXTENSIONS_GALLERY: "{}",
  };
  const folders = ["--user-data-dir", join(home, "data"), "--extensions-dir", join(home, "extensions")];
  const flags = [...folders, "--disable-proxy", "--disable-telemetry", "--disable-update-check"];
  execFileSync("code-server", [...flags, "--install-extension", String(process.env.PACKAGE)], { env });
  const server = spawn("code-server", [...flags, "--bind-addr", "127.0.0.1:0"], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  after(async () => {
    process.kill(-Number(server.pid));
    await once(server, "exit");
  });
  for await (const line of createInterface(server.stdout)) {
    const url = /listening on (http:\S+)/.exec(line)?.[1];
    if (!url) continue;
    server.stdout.resume();
    return { url, password };
  }
  assert.fail("code-server did not start");
}

configure();
writeSettings("User", {
  "workbench.startupEditor": "none",
  "git.enabled": false,
  // The editor is to reach nothing but the bridge.
  "chat.disableAIFeatures": true,
  "extensions.autoCheckUpdates": false,
  "remote.autoForwardPorts": false,
  "telemetry.telemetryLevel": "off",
});
const { url, password } = await startEditor();
const args = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
after(() => browser.close());
const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, locale: "en-US" });
page.setDefaultTimeout(120_000);
await page.request.post(`${url}login`, { form: { password } });
await page.goto(`${url}?folder=${encodeURIComponent(repo.root)}`);
afterEach(
  ({ name }) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) }),
);

const chat = page.frameLocator("iframe.webview").frameLocator("#active-frame");
const tab = page.getByRole("tab", { name: "Agent Review" });
/** @param {string} name */
const press = (name) => chat.getByRole("button", { name, exact: true }).click();
/** @param {string} text */
const reads = (text) => chat.getByText(text).last().waitFor();
/** @param {string} name */
const action = (name) => page.locator(".sidebar").getByRole("button", { name }).click();
const bridges = () =>
  execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes("--bridge") && line.includes(repo.root));

/** @param {string} text */
async function prompt(text) {
  await chat.getByRole("button", { name: "Send" }).waitFor();
  await chat.getByLabel("Prompt").fill(text);
  await chat.getByLabel("Prompt").press("Enter");
}

test("nothing runs until the folder is trusted", async () => {
  const trust = page.getByRole("button", { name: /Yes, I trust/ });
  await trust.waitFor();
  assert.deepEqual([await tab.count(), bridges()], [0, []]);
  await trust.click();
  await eventually("the bridge starts", () => bridges().length === 1);
});

test("an edit is approved with its diff, stopped by the gate and repaired", async () => {
  await tab.click();
  model.replies.push(...BREAK_AND_REPAIR);
  await prompt("Round the total");
  const diff = page.locator(".monaco-diff-editor");
  await diff.locator(".modified").getByText("round(prices)").first().waitFor();
  await reads(`Changes ${join(repo.root, "cart.py")}`);
  assert.equal(contentOf(repo, "cart.py"), CART);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, "approval.png") });
  await press("Allow edit in this conversation");
  await diff.waitFor({ state: "detached" });
  await reads("The gate blocked the delivery.");
  await reads("The gate allowed the delivery.");
  assert.match(contentOf(repo, "cart.py"), /round\(sum\(prices\)\)/);
});

test("a question is answered, a file opens, and markup stays text", async () => {
  const markup = '<img src="x"> <b>bold</b> [run](command:workbench.action.quit)';
  model.replies.push(
    ["ask_user", { question: markup, options: ["<i>red</i>"] }],
    ["show_file", { path: "cart.py", line: 2 }],
    `See ${markup}`,
  );
  await prompt("Show me");
  await press("<i>red</i>");
  await reads(`See ${markup}`);
  assert.equal(await chat.locator("#log :is(img, b, i, a)").count(), 0);
  assert.match(String(model.requests.at(-1)), /answered: <i>red<\/i>/);
  await page.getByRole("tab", { name: /^cart\.py/, selected: true }).waitFor();
  await page.locator(".statusbar").getByText("Ln 2, Col 1").waitFor();
});

test("Stop withdraws an approval, which shows hidden characters", async () => {
  model.replies.push(["run", { command: "echo a\u202eb" }]);
  await prompt("Print");
  await chat.locator(".request pre").getByText("echo a<U+202E>b").waitFor();
  await press("Stop");
  await reads("Stopped.");
  assert.equal(await chat.locator(".request").count(), 0);
});

test("a click just as an approval appears does not answer it", async () => {
  await chat.locator("#log").evaluate((log) => {
    const hasty = new MutationObserver(() => {
      const allow = log.querySelector(".request button.main");
      if (!(allow instanceof HTMLElement)) return;
      allow.click();
      hasty.disconnect();
    });
    hasty.observe(log, { childList: true });
  });
  model.replies.push(["run", { command: "echo hasty" }], "It was refused.");
  await prompt("Hurry");
  await chat.getByRole("button", { name: "Refuse", exact: true }).click();
  await reads("It was refused.");
  assert.match(String(model.requests.at(-1)), /the user refused this/);
});

test("a finding arrives, moves, goes stale and leaves", async () => {
  await page.locator("#status\\.problems").click();
  const row = page.locator(".markers-panel .monaco-list-row").filter({ hasText: "The first item is free" });
  submitFinding(repo);
  await row.filter({ hasText: "Ln 2", has: page.locator(".codicon-error") }).waitFor();
  repo.write({ "cart.py": `import math\n\n${contentOf(repo, "cart.py")}` });
  await row.filter({ hasText: "Ln 4", has: page.locator(".codicon-error") }).waitFor();
  repo.write({ "cart.py": CART });
  await row.filter({ hasText: "Stale: ", has: page.locator(".codicon-info") }).waitFor();
  repo.run("finding", "dismiss", "first-free", "--reason", "It was undone");
  await row.waitFor({ state: "detached" });
});

test("an earlier conversation resumes", async () => {
  await action("New Conversation");
  await chat.getByText("Round the total").waitFor({ state: "detached" });
  await action("Resume Conversation");
  await page.locator(".quick-input-list").getByText("Round the total").click();
  await reads("It is repaired.");
});

test("a missing program is explained, and the conversation goes on once it is back", async () => {
  configure(join(home, "missing"));
  await reads("install it, or set `agentReview.program`");
  assert.deepEqual(bridges(), []);
  configure();
  await chat.getByText("install it, or set").waitFor({ state: "detached" });
  model.replies.push("Still here.");
  await prompt("Are you there?");
  await reads("Still here.");
  assert.match(String(model.requests.at(-1)), /It is repaired/);
});
