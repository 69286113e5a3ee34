// Takes the picture in the README.

import { payments } from "./browser_scenes.mjs";
import { open, sees, startBrowser, startDashboard } from "./browser_support.mjs";

const repo = payments();
repo.run("finalize");
const dashboard = await startDashboard();
const browser = await startBrowser();
try {
  const { page } = await open(browser, dashboard.url, { colorScheme: "light", viewport: { width: 1200, height: 912 } });
  await page.locator(`#review-${repo.id}`).click();
  await page.locator(".finding:last-child .syntax-keyword").first().waitFor();
  await page.locator(".finding:first-child .syntax-keyword").first().waitFor();
  await sees(page, "Live");
  await page.screenshot({ path: "docs/dashboard.png" });
} finally {
  await browser.close().finally(dashboard.stop);
}
