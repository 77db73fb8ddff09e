// A developer's jobs, and a second user who sees none of it. Ann already has the project `shop`, and Bob has `bank`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { click, confirm, follow, inspect, menu, part, row, sees } from "./browser.js";
import { as, oc, root } from "./cluster.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const deployment = (name, image, script) => `
apiVersion: apps/v1
kind: Deployment
metadata: {name: ${name}}
spec:
  selector: {matchLabels: {app: ${name}}}
  template:
    metadata: {labels: {app: ${name}}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: ${image}, imagePullPolicy: Never, command: [sh, -c, ${JSON.stringify(script)}]}]
`;
const APPLICATION = [
  deployment(
    "till",
    "garboard.local/tools:latest",
    `echo '${MARKUP}'; n=0; until [ -e /tmp/stop ]; do echo order $((n += 1)); sleep 1; done; echo closing`,
  ),
  deployment("scanner", "garboard.local/absent:1", "true"),
  "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: stock}, spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}",
  "{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: till}, spec: {to: {name: till}}}",
  "{apiVersion: v1, kind: Secret, metadata: {name: pin}, stringData: {pin: '48151623'}}",
  "{apiVersion: v1, kind: ConfigMap, metadata: {name: prices}, data: {tea: '3'}}",
].join("\n---\n");

const page = await as("ann");
const tab = (name) => follow(page.getByRole("navigation", { name: "Views" }), name);
const yaml = page.getByRole("textbox", { name: "YAML" });

test("she makes a project, and applies YAML with the server's errors in place", async () => {
  await menu(page, "Projects");
  await click(page, "New project");
  await page.getByRole("dialog").getByLabel("Name").fill("shop");
  await page.keyboard.press("Enter");
  await sees(page.getByRole("dialog"), "already exists");
  await inspect(page, "new-project");
  await page.getByRole("dialog").getByLabel("Name").fill("kiosk");
  await confirm(page, "Create");
  await sees(page, "Nothing runs here yet");

  await follow(page.getByRole("main"), "Apply YAML");
  await yaml.fill("kind: [");
  await click(page, "Apply");
  await sees(page.getByRole("alert"), "line 1");
  await yaml.fill(APPLICATION.replace("stringData", "stringDate"));
  await click(page, "Apply");
  await sees(page.getByRole("alert"), /Secret pin was refused.*stringDate/);
  await inspect(page, "apply");
  await yaml.fill(APPLICATION);
  await click(page, "Apply");
  await sees(page, "Secret pin was created");
});

test("the project shows each unwell thing with its reason, and follows changes", async () => {
  await page.goto(`${root}projects/kiosk`);
  const workloads = part(page, "Workloads");
  await sees(row(workloads, "till"), "1 of 1 ready");
  await sees(row(workloads, "scanner"), /ErrImageNeverPull.*absent:1/);
  await sees(row(part(page, "Claims"), "stock"), /"none" not found/);
  await sees(row(part(page, "Routes"), "till-kiosk.apps"), "Admitted");
  await sees(part(page, "Events"), "ScalingReplicaSet");
  await inspect(page, "project");

  await click(page, "Scale scanner");
  await page.getByLabel("Pods", { exact: true }).and(page.locator("input")).fill("0");
  await confirm(page, "Scale");
  await sees(row(workloads, "scanner"), "0 of 0 ready");
  await click(page, "Restart scanner");
  await confirm(page, "Restart");
  assert.match(oc("-n kiosk get deployment scanner -o jsonpath={.spec.template.metadata.annotations}"), /restartedAt/);
  await click(page, "Delete scanner");
  await confirm(page, "Delete");
  await row(workloads, "scanner").waitFor({ state: "detached" });
});

test("she follows and searches a log, opens a terminal, and reads the previous container's log", async () => {
  await part(page, "Pods")
    .getByRole("link", { name: /^till-/ })
    .click();
  await tab("Logs");
  const log = page.getByRole("log");
  await sees(log, MARKUP);
  await sees(log, `order ${(await log.locator("div").count()) + 1}`);
  await inspect(page, "pod-logs");
  await page.getByRole("searchbox").fill("ONERROR");
  await sees(log, /^<img[^>]*>$/);

  await tab("Terminal");
  await click(page, "Open a shell");
  const terminal = page.locator(".terminal");
  await sees(terminal, /[#$] /);
  await page.keyboard.type("echo $((6 * 7))x; stty size; ls /\n");
  await sees(terminal, /42x\s*\d\d 1\d\d/);
  await inspect(page, "pod-terminal");
  await page.keyboard.type("touch /tmp/stop\n");
  await page.getByRole("button", { name: "Open a shell", disabled: false }).waitFor();

  await tab("Logs");
  await page.getByLabel("Previous container").click();
  await sees(log, "closing");
});

test("an edit is refused in place, and never overwrites another's", async () => {
  await page.goto(`${root}objects/ConfigMap/kiosk/prices`);
  await tab("YAML");
  await click(page, "Edit");
  await page.getByRole("button", { name: "Save" }).waitFor();
  const text = await yaml.inputValue();
  await yaml.fill(text.replace("\ndata:", "\ndatum:").replace("tea", "coffee"));
  await click(page, "Save");
  await sees(page.getByRole("alert"), 'unknown field "datum"');
  await yaml.fill(text.replace("tea", "coffee"));
  page.once("dialog", (question) => question.dismiss());
  await page.evaluate(() => history.back());
  await page.waitForURL(/tab=yaml/);
  oc('-n kiosk patch configmap prices -p {"data":{"tea":"4"}}');
  await sees(page, "has changed since you began");
  await click(page, "Save");
  await sees(page, "Nothing was saved");
  assert.equal(oc("-n kiosk get configmap prices -o jsonpath={.data}"), '{"tea":"4"}');
  await inspect(page, "conflict");
  await click(page, "Keep mine");
  await click(page, "Save");
  await sees(page, "Saved.");
  assert.equal(oc("-n kiosk get configmap prices -o jsonpath={.data}"), '{"coffee":"3"}');
});

test("a Secret is hidden until she asks", async () => {
  await page.goto(`${root}objects/Secret/kiosk/pin`);
  await sees(part(page, "Data"), "pin");
  assert.doesNotMatch(await page.content(), /48151623|NDgxNTE2MjM/);
  await click(page, "Reveal pin");
  await sees(page, "48151623");
  await tab("YAML");
  await sees(page, "holds its values");
  assert.equal(await yaml.count(), 0);
});

test("she sees a pod's use, and plots her own series", async () => {
  await page.goto(`${root}objects/Pod?project=shop`);
  await page.getByRole("link", { name: /^web-/ }).click();
  await sees(page.getByRole("figure", { name: "Memory" }).getByRole("listitem"), /web[\d.]+ [KM]iB/);
  await sees(page.getByRole("figure", { name: "Processor" }).getByRole("listitem"), /web\d/);
  await inspect(page, "pod");
  await page.goto(`${root}metrics?project=shop`);
  await page.getByLabel("Query").fill("sum by (service) (shop_orders_total)");
  await page.keyboard.press("Enter");
  await sees(page.getByRole("listitem"), "web42");
  await menu(page, "Overview");
  await sees(part(page, "shop"), "running");
  await inspect(page, "overview-developer");
});

test("the page says when the connection is lost, and catches up", async () => {
  await page.goto(`${root}objects/ConfigMap?project=kiosk`);
  await sees(page, "prices");
  await page.context().setOffline(true);
  await sees(page, "The connection is lost");
  await inspect(page, "connection-lost");
  oc("-n kiosk create configmap meanwhile");
  await page.context().setOffline(false);
  await sees(page, "meanwhile");
  await page.getByText("The connection is lost").waitFor({ state: "detached" });
});

test("Bob sees nothing of hers, also at the addresses that she shares", async () => {
  const bob = await as("bob", `${root}projects`);
  await sees(bob.getByRole("table"), "bank");
  assert.doesNotMatch(await bob.content(), /kiosk|shop/);
  await inspect(bob, "projects");
  const pod = oc("-n shop get pods -l app=web -o jsonpath={.items[0].metadata.name}");
  for (const path of [
    "projects/shop",
    "objects/Pod?project=shop",
    `objects/Pod/shop/${pod}?tab=terminal`,
    "objects/Secret/kiosk/pin",
    "objects/Node",
    "alerts?project=shop",
    "metrics?project=shop&query=shop_orders_total",
  ]) {
    await bob.goto(root + path);
    await sees(bob.getByRole("alert"), "You have no right to this");
    assert.equal(await bob.locator("td, li").count(), 0, path);
  }
  await inspect(bob, "forbidden");
  const headers = { Authorization: `Bearer ${await bob.evaluate(() => localStorage["garboard-token"])}` };
  assert.equal((await bob.request.get(`${root}api/diagnosis`, { headers })).status(), 403);

  const otherTab = await bob.context().newPage();
  await otherTab.goto(`${root}projects`);
  await sees(otherTab, "bank");
  await click(bob, "Sign out");
  await click(bob.getByRole("dialog"), "Sign out");
  for (const open of [bob, otherTab]) await open.getByLabel("Password").waitFor();
  // The API server remembers a good token for 10 s.
  for (let tries = 0; (await bob.request.get(`${root}api/about`, { headers })).status() !== 401; tries++) {
    assert.ok(tries < 20, "the token outlives the sign-out");
    await bob.waitForTimeout(1000);
  }
});

test("her browser alone can change nothing and open no terminal, so neither can another site", async () => {
  const pod = `/api/v1/namespaces/shop/pods/${oc("-n shop get pods -l app=web -o jsonpath={.items[0].metadata.name}")}`;
  const statuses = await page.evaluate(async (pod) => {
    const requests = [
      [pod, "DELETE"],
      [`${pod}/exec?command=sh&stdin=true`, "GET"],
      ["/console/api/objects", "POST"],
    ];
    return Promise.all(
      requests.map(async ([path, method]) => (await fetch(path, { method, credentials: "include" })).status),
    );
  }, pod);
  assert.deepEqual(statuses, [401, 401, 401]);
  await assert.rejects(
    page.evaluate((markup) => (document.body.innerHTML = markup), MARKUP),
    /TrustedHTML/,
  );
});

test("deleting a project takes its name", async () => {
  await page.goto(`${root}projects/kiosk`);
  await click(page, "Delete kiosk");
  await page.getByLabel("Type its name").fill("shop");
  await page.keyboard.press("Enter");
  await sees(page.getByRole("dialog"), "Its name is kiosk");
  await page.getByLabel("Type its name").fill("kiosk");
  await confirm(page, "Delete");
  assert.match(oc("get namespace kiosk --ignore-not-found -o jsonpath={.status.phase}"), /^(Terminating)?$/);
});
