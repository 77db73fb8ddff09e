// A real Chromium for the console's tests.
//
//   CHROMIUM      the browser [default: chromium, on the PATH]
//   PATIENCE      the seconds that a wait may take [default: 90]
//   SCREENSHOTS   a folder that gets a picture of each page: light, dark and at a phone's width

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 375, height: 720 };

/** Every name but the loopback's is unknown to it, unless `hostRules` leads it there. */
export function launch(hostRules = []) {
  const executablePath = execFileSync("which", [process.env.CHROMIUM ?? "chromium"], { encoding: "utf8" }).trim();
  const rules = [...hostRules, "MAP * ~NOTFOUND", "EXCLUDE 127.0.0.1"].join(",");
  return chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server", `--host-resolver-rules=${rules}`],
  });
}

/** A page with storage of its own. `page.faults` gathers its script errors, and what its policy had to refuse. */
export async function newPage(browser) {
  const context = await browser.newContext({ ignoreHTTPSErrors: true, viewport: DESKTOP });
  context.setDefaultTimeout(Number(process.env.PATIENCE ?? 90) * 1000);
  const page = await context.newPage();
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on(
    "console",
    (message) => /Content.Security.Policy|Trusted/.test(message.text()) && page.faults.push(message.text()),
  );
  return page;
}

export async function signIn(browser, url, user, password) {
  const page = await newPage(browser);
  await page.goto(url);
  await page.getByLabel("Name").fill(user);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  return page;
}

/** Waits for the text. If it does not come, the error has what stood there instead. */
export async function sees(scope, text) {
  const place = scope.context ? scope.locator("body") : scope;
  await place
    .filter({ hasText: text })
    .first()
    .waitFor()
    .catch(async () => {
      assert.fail(`expected ${text}, and found: ${await place.page().locator("body").innerText()}`);
    });
}

export const click = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const follow = (scope, name) => scope.getByRole("link", { name, exact: true }).first().click();
export const part = (page, name) => page.getByRole("region", { name, exact: true });
export const row = (scope, text) => scope.getByRole("row").filter({ hasText: text });
export const menu = (page, name) => follow(page.getByRole("navigation", { name: "Pages" }), name);

/** Answers the open dialog, and waits for it to close. */
export async function confirm(page, action) {
  await click(page.getByRole("dialog"), action);
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

/** Every page must fit a phone, and have had no fault. */
export async function inspect(page, name) {
  const shoot = (suffix) =>
    process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}${suffix}.png` });
  await shoot("");
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize(PHONE);
  await shoot("-phone");
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  await page.setViewportSize(DESKTOP);
  await shoot("-dark");
  await page.emulateMedia({ colorScheme: "light" });
  assert.ok(overflow <= 0, `${name} is ${overflow} pixels too wide for a phone`);
  assert.deepEqual(page.faults.splice(0), []);
}
