// The HTML report, opened as a file.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { CLOSING, large, MARKUP, markup, payments } from "./browser_scenes.mjs";
import { assertReadable, elementCount, open, sees, startBrowser } from "./browser_support.mjs";

const browser = await startBrowser();
after(() => browser.close());

test("it stands alone, leads with the outcome and the gaps, and prints whole", async () => {
  const url = payments().htmlReport();
  const { page, faults, requests } = await open(browser, url, { colorScheme: "dark" });
  const headings = await page.locator("main :is(h1, h2)").allInnerTexts();
  assert.deepEqual(headings.slice(0, 3), ["Issues found", "Not read or not run", "Findings"]);
  assert.equal(await page.locator("main button:visible").count(), 0);
  const files = await page.locator(".file > header h3").allTextContents();
  assert.deepEqual(files, ["payments/charge.py", "payments/audit.py", "README.md"]);
  await page.getByText("List of files").click();
  await page.locator("#changes").getByRole("link", { name: "README.md" }).click();
  assert.equal(await page.locator(":target h3").textContent(), "README.md");
  await page.getByRole("link", { name: "payments/charge.py:14" }).first().click();
  assert.match(await page.locator(".line.ins:has(+ .remarks :target)").innerText(), /key = uuid4/);
  await assertReadable(page);
  await page.setViewportSize({ width: 360, height: 800 });
  await assertReadable(page);

  const printed = execFileSync("pdftotext", ["-", "-"], { input: await page.pdf(), encoding: "utf8" });
  for (const text of ["Issues found", "Each attempt is logged", "FAILED (failures=1)", "take_back", "sha256:"]) {
    assert(printed.includes(text), text);
  }
  await page.emulateMedia({ media: "print" });
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(255, 255, 255)");
  assert.deepEqual(
    requests.map((request) => request.url()),
    [url],
  );
  assert.deepEqual(faults, []);

  // The policy is in force: the page cannot even ask for itself.
  const refused = await page.evaluate(() => {
    fetch(location.href).catch(() => {});
    return new Promise((resolve) => {
      document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
    });
  });
  assert.equal(refused, "connect-src");
});

test("markup stays text, with scripts and without", async () => {
  const url = markup().htmlReport();
  for (const javaScriptEnabled of [true, false]) {
    const { page, faults, requests } = await open(browser, url, { javaScriptEnabled });
    const text = (await page.locator("main").textContent()) ?? "";
    for (const name of javaScriptEnabled ? ["title", "code", "out", "err"] : ["title"]) {
      assert(text.includes(`${name} ${MARKUP}${CLOSING}`), name);
    }
    assert(text.includes(`${MARKUP}.py`) && text.includes("Not read or not run"));
    assert.deepEqual([await page.locator("#injected").count(), requests.length, faults], [0, 1, []]);
  }
});

test("a report of 5,000 files keeps to its limits, and says what it leaves out", async () => {
  const { page, faults } = await open(browser, large().htmlReport());
  await sees(page, "it leaves out the changes of 4,700 files");
  assert.equal(await page.locator(".file").count(), 300);
  assert((await elementCount(page)) < 20_000);
  assert.deepEqual(faults, []);
});
