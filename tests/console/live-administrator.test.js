// An administrator's jobs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { click, confirm, follow, inspect, menu, part, row, sees } from "./browser.js";
import { as, oc, root } from "./cluster.js";

const page = await as("kubeadmin");

test("the overview says that the cluster is well", async () => {
  await sees(part(page, "Verdict"), "The cluster is well");
  await sees(part(page, "Version"), /Kubernetes 1\./);
  await sees(part(page, "Capacity"), /Memory[\d.]+ [MG]iB of/);
  await sees(part(page, "Alerts"), /\d/);
  await inspect(page, "overview");
});

test("operators, pools and nodes have conditions and graphs", async () => {
  for (const [list, name, condition] of [
    ["Operators", "console", "Available"],
    ["Pools", "worker", "Updated"],
    ["Nodes", "worker-0", "Ready"],
  ]) {
    await menu(page, list);
    await sees(row(page, name), condition);
    await inspect(page, list.toLowerCase());
    await follow(page.getByRole("table"), name);
    await sees(row(part(page, "Conditions"), condition), "True");
    await page.getByRole("figure").last().locator("path").first().waitFor({ state: "attached" });
    await inspect(page, `${list.toLowerCase()}-one`);
  }
});

test("an alert is silenced, and a query plotted", async () => {
  await menu(page, "Alerts");
  await click(page, "Silence Watchdog");
  await page.getByRole("dialog").getByLabel("Why").fill("a test of the console");
  await confirm(page, "Silence");
  await sees(row(page, "Alerting works"), "silenced");
  await sees(part(page, "Silences"), "kube:admin");
  await inspect(page, "alerts");
  await click(part(page, "Silences"), "End");
  await confirm(page, "End");
  await page.getByRole("button", { name: "Silence Watchdog" }).waitFor();

  await menu(page, "Metrics");
  await follow(page, "Memory use by pod");
  await sees(page.getByRole("listitem"), "router-default");
  await inspect(page, "metrics");
  await page.getByLabel("Query").fill("sum(");
  await click(page, "Plot");
  await sees(page.getByRole("alert"), "parse error");
});

test("a custom resource is found by keyboard alone", async () => {
  await page.goto(`${root}kinds`);
  await sees(page, "ConfigMap");
  await inspect(page, "kinds");
  await page.keyboard.press("/");
  await page.keyboard.type("ServiceMonitor");
  for (const name of ["ServiceMonitor", "web"]) {
    await page.getByRole("link", { name, exact: true }).waitFor();
    for (let presses = 0; (await page.evaluate(() => document.activeElement.textContent)) !== name; presses++) {
      assert.ok(presses < 20, `Tab does not reach ${name}`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  }
  await page.waitForURL(`${root}objects/ServiceMonitor.monitoring.coreos.com/shop/web`);
});

test("the console is also under *.apps", async () => {
  const routed = await as("kubeadmin", "https://console-openshift-console.apps.demo.example.test/");
  await menu(routed, "Pods");
  await sees(routed, "router-default");
  await inspect(routed, "pods");
  await routed.close();
});

test("a drain names what would be lost, and waits for a disruption budget", async () => {
  const node = oc("get nodes -o jsonpath={.items[-1].metadata.name}");
  oc(
    `run lone --image garboard.local/tools:latest --image-pull-policy Never --overrides {"spec":{"nodeName":"${node}","terminationGracePeriodSeconds":1}} -- sleep 3600`,
  );
  oc("create poddisruptionbudget lone --selector run=lone --min-available 1");
  await page.goto(`${root}objects/Node/${node}`);
  await sees(row(part(page, "Pods"), "lone"), "Running");
  await click(page, `Cordon ${node}`);
  await confirm(page, "Cordon");
  await sees(page.locator(".state"), "Cordoned");

  await click(page, `Drain ${node}`);
  const dialog = page.getByRole("dialog");
  await sees(dialog, "default/lone has no controller");
  await page.getByLabel("Accept these losses").check();
  await click(dialog, "Drain");
  await sees(dialog, /default\/lone Cannot evict.*disruption budget/);
  await inspect(page, "drain");
  oc("delete poddisruptionbudget lone");
  await dialog.waitFor({ state: "detached", timeout: 300_000 });
  assert.equal(oc("get pod lone --ignore-not-found"), "");

  await click(page, `Uncordon ${node}`);
  await confirm(page, "Uncordon");
  await sees(page.locator(".state"), "Ready");
});
