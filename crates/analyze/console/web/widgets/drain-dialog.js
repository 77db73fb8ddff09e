// Shows what a drain would cost, and then what it waits for.

import { h, redraw } from "../core/dom.js";
import { count } from "../core/format.js";
import { drain, lossOf, podsToEvict } from "../cluster/drain.js";
import { ask } from "./dialog.js";
import { checkbox, failure, loading } from "./parts.js";

/** @import { Resource } from "../cluster/kinds.js" */

/** @param {{ pod: Resource, state?: string }[]} entries */
function podList(entries) {
  const lines = entries.map(({ pod: { metadata }, state }) =>
    h("li", {}, h("code", {}, `${metadata.namespace}/${metadata.name}`), " ", state),
  );
  return h("ul", {}, lines);
}

/** @param {string} node */
export function askToDrain(node) {
  const [plan, progress] = [h("div", {}, loading()), h("div", { role: "status" })];
  /** Only what has been shown can be accepted. @type {Resource[]} */
  let losing = [];
  const showPlan = async () => {
    const pods = await podsToEvict(node);
    losing = pods.filter(lossOf);
    const summary = `It is cordoned, and then emptied of ${count(pods.length, "pod")}. Closing this stops the drain, and leaves it cordoned.`;
    const losses = [
      podList(losing.map((pod) => ({ pod, state: lossOf(pod) }))),
      checkbox("Accept these losses", { required: true }),
    ];
    plan.replaceChildren(h("p", {}, summary), ...(losing.length ? losses : []));
  };
  const refresh = () => showPlan().catch((error) => redraw(plan, failure(error)));
  /** @type {Parameters<typeof drain>[3]} */
  const report = (waiting) =>
    redraw(progress, h("h3", {}, `Waiting for ${count(waiting.length, "pod")}`), podList(waiting));
  /** @param {AbortSignal} closed */
  const run = (closed) =>
    drain(node, losing, closed, report).catch(async (error) => {
      await refresh();
      throw error;
    });
  ask({ title: `Drain ${node}`, body: [plan, progress], action: "Drain", isDangerous: true, run });
  refresh();
}
