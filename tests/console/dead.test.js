// `garboard console`, on the bundle of a drill and on a small must-gather.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { click, follow, inspect, launch, menu, newPage, part, row, sees } from "./browser.js";
import { startConsole } from "./dead-console.js";

const MARKUP = "<img src=x onerror=alert(1)></td><script>alert(2)</script>";
const drill = (name) => fileURLToPath(new URL(`../scenarios/drills/recorded/${name}.tar.xz`, import.meta.url));
const work = mkdtempSync(join(tmpdir(), "console-"));
const database = ["--db", join(work, "history.db")];
const browser = await launch();
after(() => browser.close().then(() => rmSync(work, { recursive: true })));

async function open(t, path) {
  const server = await startConsole(path, ...database);
  t.after(server.stop);
  const page = await newPage(browser);
  await page.goto(server.link);
  return { page, ...server };
}

test("a must-gather's objects are text, its Secrets are hidden, and its link works once", async (t) => {
  const files = {
    "namespaces/shop/shop.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\nstatus: {phase: Active}\n",
    "namespaces/shop/pods/web/web.yaml": `apiVersion: v1\nkind: Pod\nmetadata: {name: web, namespace: shop}\nspec: {containers: [{name: web}]}\nstatus: {phase: Failed, reason: Evicted, message: "${MARKUP}"}\n`,
    "namespaces/shop/pods/web/web/web/logs/current.log": `${MARKUP}\nthe last line\n`,
    "namespaces/shop/pods/web/web/web/logs/previous.log": "the earlier container\n",
    "namespaces/shop/core/secrets.yaml": `apiVersion: v1\nkind: Secret\nmetadata: {name: pin, namespace: shop}\ndata: {pin: ${btoa("48151623")}}\n`,
    "namespaces/shop/example.test/widgets/first.yaml":
      "apiVersion: example.test/v1\nkind: Widget\nmetadata: {name: first, namespace: shop}\nsize: 7\n",
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(work, "must-gather", name)), { recursive: true });
    writeFileSync(join(work, "must-gather", name), text);
  }
  const { page, link, root, stop } = await open(t, join(work, "must-gather"));
  await menu(page, "Projects");
  await follow(page, "shop");
  await sees(row(part(page, "Pods"), "Evicted"), MARKUP);
  assert.equal(await page.getByRole("button", { name: /Delete|Scale/ }).count(), 0);
  await follow(page, "web");
  await follow(page.getByRole("navigation", { name: "Views" }), "Logs");
  await sees(page.getByRole("log"), MARKUP);
  await page.getByLabel("Previous container").click();
  await sees(page.getByRole("log"), "the earlier container");

  await page.goto(`${root}objects/Secret/shop/pin`);
  await sees(part(page, "Data"), "pin");
  assert.doesNotMatch(await page.content(), new RegExp(`48151623|${btoa("48151623")}`));
  await click(page, "Reveal pin");
  await sees(page, "48151623");

  await menu(page, "All kinds");
  await follow(page, "Widget");
  await follow(page, "first");
  await follow(page, "YAML");
  await page.waitForFunction(() => document.querySelector("textarea")?.value.includes("size: 7"));
  await inspect(page, "dead-yaml");

  const stranger = await newPage(browser);
  await stranger.goto(link);
  await sees(stranger, "works once");
  await inspect(stranger, "dead-used-link");
  stop();
  await sees(page, "The connection is lost");
});

test("a failed install's bundle shows its cause, timeline, logs and history", async (t) => {
  execFileSync(process.env.GARBOARD, ["history", "add", ...database, drill("cni-crash"), drill("blocked-port")]);
  const { page } = await open(t, drill("cni-crash"));
  await sees(part(page, "Verdict"), /Cause: The CNI plugin ptp crashes.*Fix:/);
  await sees(part(page, "Evidence"), "netplugin failed");
  await sees(part(page, "Nodes"), "ready");
  await inspect(page, "dead-overview");

  await menu(page, "Timeline");
  await sees(page.locator(".span.bad"), "CNI plugin");
  await inspect(page, "dead-timeline");
  await follow(row(page, "CNI plugin"), "Line");
  await sees(page.locator("mark"), "netplugin failed");

  await menu(page, "Logs");
  await sees(page.getByRole("table"), "containerd.log");
  await page.keyboard.press("/");
  await page.keyboard.type("segmentation");
  await page.getByLabel("Host").fill("worker-0");
  await page.getByLabel("Unit or pod").fill("containerd");
  await page.keyboard.press("Enter");
  await sees(page.locator("mark"), "segmentation");
  assert.equal(await page.locator("td.origin", { hasNotText: "containerd" }).count(), 0);
  await inspect(page, "dead-logs");
  await page.getByLabel("Until").fill("2001-01-01");
  await click(page, "Search");
  await sees(page, "No line matches");

  await menu(page, "Pods");
  await page.getByRole("link", { name: /^dns-default/ }).click();
  await follow(page.getByRole("navigation", { name: "Views" }), "Logs");
  await sees(page.getByRole("log"), "CoreDNS");

  await menu(page, "Events");
  await sees(page.getByRole("table"), "FailedCreatePodSandBox");
  await inspect(page, "dead-events");

  await menu(page, "History");
  await sees(row(page, "CNI plugin"), "1");
  await inspect(page, "dead-history");
  await page.getByRole("link", { name: /CNI plugin/ }).click();
  await sees(part(page, "Runs"), "cni-crash");
  await inspect(page, "dead-fault");
});

for (const [target, progress] of [
  ["0.1.0+kubernetes-1.34.3", "1 of 4 hosts are done"],
  ["4.18.2", "Operators1 of 2"],
]) {
  test(`an upgrade to ${target} shows how far it is`, async (t) => {
    const object = (kind, name, status) => ({ apiVersion: "config.openshift.io/v1", kind, metadata: { name }, status });
    const conditions = [
      { type: "Available", status: "True" },
      { type: "Progressing", status: "True", message: "1 of 4 hosts are done" },
    ];
    const items = [
      object("ClusterVersion", "version", {
        desired: { version: target },
        history: [{ state: "Partial" }, { version: "old" }],
      }),
      object("ClusterOperator", "dns", { versions: [{ name: "operator", version: target }] }),
      object("ClusterOperator", "machine-config", { conditions, versions: [{ name: "operator", version: "old" }] }),
    ];
    writeFileSync(join(work, "upgrade.json"), JSON.stringify({ items }));
    const { page } = await open(t, join(work, "upgrade.json"));
    await sees(part(page, "Version"), `Upgrading from old${progress}`);
  });
}

test("an install directory opens at its newest bundle", async (t) => {
  const directory = join(work, "cluster");
  mkdirSync(join(directory, "auth"), { recursive: true });
  writeFileSync(join(directory, ".openshift_install.log"), "");
  copyFileSync(drill("blocked-port"), join(directory, "log-bundle-1.tar.xz"));
  copyFileSync(drill("cni-crash"), join(directory, "log-bundle-2.tar.xz"));
  const { page } = await open(t, directory);
  await sees(part(page, "Verdict"), "The CNI plugin ptp crashes");
  await menu(page, "Logs");
  await sees(page.getByRole("table"), "log-bundle-2");
  assert.equal(await row(page, "log-bundle-1.tar").count(), 0);
});
