// While no new pod gets a network.

import { test } from "node:test";
import { inspect, part, sees } from "./browser.js";
import { as } from "./cluster.js";

test("one can still sign in, and the overview names the cause, its evidence and the fix", async () => {
  const page = await as("kubeadmin");
  page.setDefaultTimeout(240_000);
  await sees(part(page, "Verdict"), /Cause: The CNI plugin ptp crashes.*pod-network.*Fix:/);
  await sees(part(page, "Evidence"), "netplugin failed");
  await sees(part(page, "Operators and nodes that are not well"), "sandbox");
  await inspect(page, "overview-broken");
});
