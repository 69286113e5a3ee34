// The dashboard, as a person uses it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { after, test } from "node:test";
import { CLOSING, large, MARKUP, markup, payments } from "./browser_scenes.mjs";
import {
  assertReadable,
  elementCount,
  open,
  Repo,
  scratch,
  sees,
  startBrowser,
  startDashboard,
} from "./browser_support.mjs";

const SECTIONS = ["overview", "changes", "evidence", "coverage", "impact", "activity"];

const dashboard = await startDashboard();
const browser = await startBrowser();
after(() => browser.close().finally(dashboard.stop));

/**
 * Opens a review from the list. The test then fails on any error in the page, and any request elsewhere.
 * @param {import("node:test").TestContext} t @param {Repo} repo
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
async function visit(t, repo, options) {
  const opened = await open(browser, dashboard.url, options);
  t.after(async () => {
    const { page, faults, requests } = opened;
    assert.deepEqual([...new Set(requests.map((request) => new URL(request.url()).origin))], [dashboard.origin]);
    assert.deepEqual(faults, []);
    await page.context().close();
  });
  await opened.page.locator(`#review-${repo.id}`).click();
  await opened.page.locator(".tabs").waitFor();
  return opened;
}

/** @param {import("playwright-core").Page} page @param {string} section */
async function turnTo(page, section) {
  await page.keyboard.press(String(SECTIONS.indexOf(section) + 1));
  await page.locator(`.tabs [aria-current][href$="/${section}"]`).waitFor();
  await page.getByText("Loading…").waitFor({ state: "detached" });
}

test("each section shows its part, accessibly, in light, dark and a narrow window", async (t) => {
  const repo = payments();
  const { page } = await visit(t, repo);
  assert(!page.url().includes("token"));
  await sees(page, "Nobody reviewed these roles: architecture");
  assert.match(await page.locator("li", { hasText: "An order is charged at most once" }).innerText(), /Not met/);

  await page.getByRole("link", { name: "payments/charge.py:14" }).click();
  const cited = page.locator(".line.ins:has(+ .remarks .finding)");
  assert.match(await cited.innerText(), /14\s+\+\s+key = uuid4\(\)\.hex/);
  assert.equal(await cited.locator(".syntax-function").innerText(), "uuid4");
  assert.equal(await page.locator(":focus h3").innerText(), "A retry can charge the order twice");
  assert.equal(await page.getByText("if attempt == ATTEMPTS").count(), 0);
  await page.keyboard.press("w");
  await sees(page, "if attempt == ATTEMPTS");
  await page.keyboard.press("]");
  await page.locator(".file h3", { hasText: "audit.py" }).waitFor();

  await turnTo(page, "evidence");
  const [base, candidate] = await page.locator("#evidence-E1 .run").all();
  assert.match(await base.innerText(), /Base\s+Pass/);
  assert.match(await candidate.innerText(), /Candidate\s+Fail.*charged twice/s);
  assert.equal((await base.boundingBox())?.y, (await candidate.boundingBox())?.y);

  await turnTo(page, "coverage");
  const gaps = await page.locator("tbody tr").first().locator("td").allInnerTexts();
  assert.deepEqual(gaps, ["README.md", "Read", "Read", "Not read", "Skipped: prose"]);

  await turnTo(page, "impact");
  assert.equal(await page.locator(".box.bad .name").textContent(), "take_back");
  assert.equal(await page.locator(".edge.bad").count(), 1);

  for (const [colorScheme, width] of /** @type {const} */ ([
    ["light", 1280],
    ["dark", 360],
  ])) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    for (const section of SECTIONS) {
      await turnTo(page, section);
      await assertReadable(page);
    }
  }
  await page.keyboard.press("h");
  await page.locator(`#review-${repo.id}`).waitFor();
  await assertReadable(page);
});

test("the keyboard alone dismisses, verifies and reruns, and the report names the dashboard", async (t) => {
  const repo = payments();
  const { page, faults } = await visit(t, repo, { colorScheme: "light" });
  /** @param {string[]} keys */
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };

  await press("j", "j", "d");
  await page.keyboard.type("  ");
  await press("Control+Enter");
  await sees(page, "A judgement needs a reason");
  assert.match(faults.pop() ?? "", /status of 400/);
  await assertReadable(page);
  await page.getByLabel("Reason").fill("The key expires in a minute");
  await press("Control+Enter");
  await sees(page, "Dismissed by dashboard: The key expires in a minute");

  await press("k", "v");
  await page.keyboard.type("Seen in staging");
  await press("Control+Enter");
  await sees(page, "Verified by dashboard: Seen in staging");
  await press("r");
  await sees(page, "E2 unit fails only with the change");
  assert.match(repo.run("report", "--format", "markdown"), /VERIFIED by dashboard.*DISMISSED by dashboard/s);
  assert.deepEqual(repo.json("report").findings[0].evidence, ["E1", "E2"]);

  await page.getByRole("button", { name: "Run the missing checks" }).click();
  await page.locator("li", { hasText: "compile" }).getByText("Passed").waitFor();

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await press("t");
  const dark = await background();
  assert.notEqual(dark, light);
  await press("?");
  await sees(page, "Verify, refute or dismiss the finding");
  await assertReadable(page);
  await page.getByLabel("Use these keys").uncheck();
  await press("Escape", "t");
  await page.reload();
  await page.locator(".tabs").waitFor();
  assert.equal(await background(), dark);
});

test("reviews, findings, the queue and drift arrive by themselves, also after a restart of the daemon", async (t) => {
  const repo = payments();
  const { page } = await visit(t, repo);
  repo.run("daemon", "restart");
  const location = { path: "README.md" };
  const late = { findingId: "late", severity: "LOW", title: "A late finding", description: "Here.", location };
  repo.submit("architecture", { findings: [late] });
  await sees(page, "A late finding");

  await turnTo(page, "activity");
  await sees(page, "Architecture submitted 1 finding");
  await sees(page, "The working tree is still what was reviewed");
  repo.write({ "payments/audit.py": "" });
  await sees(page, "Stale findings: key-in-log");

  const soak = once(spawn("agent-review", ["evidence", "run", "soak"], { cwd: repo.root, stdio: "ignore" }), "exit");
  const entry = page.locator("li", { hasText: "soak in payments" });
  await entry.getByText("Running").waitFor();
  await entry.getByRole("button", { name: "Cancel" }).click();
  await sees(page, "E2 finished Cancelled");
  await sees(page, "Nothing runs or waits");
  await soak;

  await page.keyboard.press("h");
  await page.locator(`#review-${repo.id}`).waitFor();
  const other = new Repo("storefront", {});
  other.prepare();
  await page.locator("section", { hasText: "storefront" }).getByText("Nothing to review").click();
  await sees(page, "No reviewer submitted a finding");
  for (const section of SECTIONS) await turnTo(page, section);
});

test("markup in titles, file names and output stays text", async (t) => {
  const { page } = await visit(t, markup());
  /** @type {Record<string, string[]>} */
  const expected = {
    overview: [
      ...["requirement", "criterion", "question", "reason"].map((name) => `${name} ${MARKUP}`),
      `title ${MARKUP}${CLOSING}`,
      `description ${MARKUP} <U+202E>`,
    ],
    changes: [`${MARKUP}.py`, `code ${MARKUP}${CLOSING}`],
    evidence: [`out ${MARKUP}${CLOSING}`, `err ${MARKUP}${CLOSING}`],
    coverage: [`skip ${MARKUP}`],
    impact: [`${MARKUP}.py`],
    activity: [`reason ${MARKUP}`],
  };
  assert.equal(await page.locator("pre.fenced").textContent(), `  fenced ${MARKUP}`);
  for (const section of SECTIONS) {
    await turnTo(page, section);
    for (const text of expected[section]) await sees(page, text);
    assert.equal(await page.locator("#injected").count(), 0);
  }
  await page.keyboard.press("h");
  await page.getByRole("heading", { level: 2, name: MARKUP }).waitFor();
  assert.equal(await page.locator("#injected").count(), 0);
});

test("a review of 5,000 files draws and fetches only what is looked at", async (t) => {
  const { page, requests } = await visit(t, large());
  /** @param {string} method */
  const calls = (method) => requests.filter((request) => request.url().endsWith(method));
  for (const section of SECTIONS) {
    await turnTo(page, section);
    assert((await elementCount(page)) < 1_500, `${section} has ${await elementCount(page)} elements`);
  }
  assert.deepEqual([calls("page.diff").length, calls("page.highlight").length], [1, 20]);

  await turnTo(page, "changes");
  await page.getByRole("button", { name: "Show more (4,950 left)" }).click();
  assert.equal(await page.locator(".files li").count(), 250);
  await page.keyboard.press("/");
  await page.keyboard.type("long");
  await page.keyboard.press("Enter");
  await sees(page, "row 1000.");
  assert.equal(await page.locator(".line").count(), 1_000);
  await page.getByRole("button", { name: "Show the next lines" }).click();
  await sees(page, "row 2000.");
  assert.equal(await page.locator(".line").count(), 2_000);
  const fetched = calls("page.diff").map((request) => request.postDataJSON().path);
  assert.deepEqual(fetched.slice(1), ["zz/long.txt", "zz/long.txt"]);
});

test("a wide change pictures the symbols that are used, and the list of files follows the open one", async (t) => {
  const numbers = Array.from({ length: 60 }, (_, at) => at + 10);
  const repo = new Repo("library", {
    ...Object.fromEntries(numbers.map((at) => [`old${at}.py`, `def unused_${at}():\n    return ${at}\n`])),
    "zone.py": "def rate():\n    return 1\n",
    "app.py": "from zone import rate\n\n\ndef price():\n    return rate()\n",
  });
  repo.write(Object.fromEntries(numbers.map((at) => [`old${at}.py`, "# Gone.\n"])));
  repo.write({ "zone.py": "def rate():\n    return 2\n" });
  repo.prepare();
  const { page } = await visit(t, repo);
  await turnTo(page, "impact");
  assert.deepEqual((await page.locator(".box .name").allTextContents()).slice(0, 2), ["price", "rate"]);

  await page.goto(`${dashboard.origin}/#/${repo.id}/changes?file=old59.py`);
  await page.locator(".file h3", { hasText: "old59.py" }).waitFor();
  await page.keyboard.press("]");
  await page.locator(".files [aria-current]", { hasText: "old60.py" }).waitFor();
  assert(await page.locator("#file-list").evaluate((list) => list.scrollTop > 0));
});

test("an imported review says so, shows its diff and offers no action", async (t) => {
  const home = process.env.AGENT_REVIEW_HOME;
  process.env.AGENT_REVIEW_HOME = scratch();
  const repo = payments();
  repo.run("finalize");
  repo.run("export", "--output", "../review.tar");
  const original = repo.run("report", "--format", "html");
  repo.run("daemon", "stop");
  process.env.AGENT_REVIEW_HOME = home;
  repo.run("import", "../review.tar");
  assert(repo.run("report", repo.id, "--format", "html") === original);

  const { page } = await visit(t, repo);
  await sees(page, "This review was made elsewhere");
  for (const section of SECTIONS) {
    await turnTo(page, section);
    assert.equal(await page.getByRole("button", { name: /Rerun|Verify|Refute|Dismiss|Run the/ }).count(), 0);
  }
  assert.equal(await page.getByRole("heading", { name: "Drift" }).count(), 0);
  await turnTo(page, "changes");
  await sees(page, "from payments.audit import");
  await page.keyboard.press("h");
  await page.locator(`#review-${repo.id}`).getByText("imported").waitFor();
});

test("a page without the token, or for an unknown review, says what to do", async () => {
  const { page } = await open(browser, dashboard.origin);
  await sees(page, "open the address that agent-review ui printed");
  assert.equal(await page.locator(".review").count(), 0);
  await page.goto(dashboard.url);
  await page.getByRole("heading", { name: "Reviews" }).waitFor();
  await page.goto(`${dashboard.origin}/#/ffffffffffffffff`);
  await page.getByRole("alert").getByText("ffffffffffffffff").waitFor();
  await page.context().close();
});
