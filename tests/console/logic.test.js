// The parts of the pages that need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { healthOf } from "../../crates/analyze/console/web/cluster/health.js";
import { explainedHealth, selects } from "../../crates/analyze/console/web/cluster/relations.js";
import { bytes, quantity } from "../../crates/analyze/console/web/core/format.js";
import { Screen } from "../../crates/analyze/console/web/terminal/screen.js";

const textOf = (rows) =>
  rows.map((row) =>
    row
      .map((cell) => cell.text)
      .join("")
      .trimEnd(),
  );

function shown(...outputs) {
  const screen = new Screen(6, 3, () => {});
  for (const output of outputs) screen.write(output);
  return textOf([...screen.scrolledOff, ...screen.rows]);
}

test("a terminal wraps, scrolls and edits as an xterm does", () => {
  assert.deepEqual(shown("abcdef\r\nghijklm"), ["abcdef", "ghijkl", "m"]);
  assert.deepEqual(shown("1\r\n2\r\n3\r\n4"), ["1", "2", "3", "4"]);
  assert.deepEqual(shown("abcd\b\b\x1b[P\x1b[2@x"), ["abx d", "", ""]);
  assert.deepEqual(shown("1\r\n2\r\n3\x1b[2;3r\x1b[3;1H\nx"), ["1", "3", "x"]);
  assert.deepEqual(shown("1\r\n2\r\n3\x1b[2H\x1b[L"), ["1", "", "2"]);
  assert.deepEqual(shown("shell\x1b[?1049h\x1b[Heditor\x1b[?1049l$"), ["shell$", "", ""]);
  assert.deepEqual(shown("日本語x"), ["日本語", "x", ""]);
});

test("output may be cut anywhere", () => {
  const output = "\x1b]0;title\x07a\x1b[1;38;5;200mb\x1b(B\x1b[2;2Hc\x1b]8;;link\x1b\\d";
  for (let at = 0; at < output.length; at++)
    assert.deepEqual(shown(output.slice(0, at), output.slice(at)), ["ab", " cd", ""]);
});

test("no output changes the size of the screen", () => {
  const pieces = [
    "\x1b[",
    "\x1b[?",
    "\x1b",
    "999999",
    "0",
    "2",
    ";",
    "1049",
    "7",
    "日",
    "abcde",
    "\n",
    "\b",
    "\t",
    ..."ABCDHJKLMPSTX@hlmrc8",
  ];
  const screen = new Screen(6, 3, () => {});
  for (let step = 0, seed = 1; step < 50_000; step++) {
    screen.write(pieces[(seed = (seed * 48_271) % 2_147_483_647) % pieces.length]);
    assert.deepEqual(
      screen.rows.map((row) => row.length),
      [6, 6, 6],
    );
  }
});

test("quantities", () => {
  assert.deepEqual(["250m", "2", "1Ki", "1e3", "1E", undefined].map(quantity), [0.25, 2, 1024, 1000, 1e18, 0]);
  assert.deepEqual([0, 1536, 2 ** 30].map(bytes), ["0 B", "1.5 KiB", "1 GiB"]);
});

const crashing = {
  metadata: { uid: "1", labels: { app: "web" } },
  status: {
    phase: "Running",
    containerStatuses: [
      { name: "side", ready: true, state: { running: {} } },
      {
        name: "web",
        state: { waiting: { reason: "CrashLoopBackOff" } },
        lastState: { terminated: { reason: "OOMKilled" } },
      },
    ],
  },
};

test("a workload has the reason of its own pods, and a pod that of its latest warning", () => {
  const deployment = (app) => ({ metadata: { uid: "2" }, spec: { replicas: 1, selector: { matchLabels: { app } } } });
  assert.equal(
    explainedHealth("Deployment.apps", deployment("web"), [crashing], []).reason,
    "CrashLoopBackOff: Container web ran out of memory",
  );
  assert.equal(explainedHealth("Deployment.apps", deployment("other"), [crashing], []).reason, undefined);
  const warning = (lastTimestamp, message) => ({
    type: "Warning",
    involvedObject: { uid: "3" },
    lastTimestamp,
    message,
  });
  assert.equal(
    explainedHealth("Pod", { metadata: { uid: "3" } }, [], [warning("2032", "new"), warning("2031", "old")]).reason,
    "new",
  );
});

test("what has reported nothing is not called well", () => {
  for (const kind of [
    "Pod",
    "Node",
    "ClusterOperator.config.openshift.io",
    "Route.route.openshift.io",
    "constructor",
  ]) {
    assert.notEqual(healthOf(kind, { metadata: {}, status: { conditions: "none" } }).tone, "good");
  }
});

test("selectors", () => {
  const holds = (operator, key, values) => selects({ matchExpressions: [{ key, operator, values }] }, crashing);
  assert.ok(
    holds("In", "app", ["web"]) &&
      holds("NotIn", "tier", ["web"]) &&
      holds("Exists", "app") &&
      holds("DoesNotExist", "tier"),
  );
  assert.ok(!holds("NotIn", "app", ["web"]) && !holds("Exists", "tier") && !selects(undefined, crashing));
});
