// Empties a node as `kubectl drain` does, by evictions, so that disruption budgets hold.

import { hasStatus, json, messageOf, request, withQuery } from "../core/http.js";
import { pause } from "../core/time.js";
import { cordon } from "./changes.js";
import { podPath } from "./kinds.js";
import { fieldSelector } from "./watch.js";

/** @import { Resource } from "./kinds.js" */

/** @param {Resource} pod @returns {Resource | undefined} */
function controllerOf(pod) {
  return pod.metadata.ownerReferences?.find((/** @type {Resource} */ owner) => owner.controller);
}

/** Those of DaemonSets and of the kubelet itself would only come back. @param {string} node @returns {Promise<Resource[]>} */
export async function podsToEvict(node) {
  const { items } = await json(withQuery("/api/v1/pods", { fieldSelector: fieldSelector({ "spec.nodeName": node }) }));
  return items.filter((/** @type {Resource} */ pod) => !["DaemonSet", "Node"].includes(controllerOf(pod)?.kind));
}

/** What is lost for good when the pod goes. @param {Resource} pod */
export function lossOf(pod) {
  if (["Succeeded", "Failed"].includes(pod.status?.phase)) return undefined;
  if (!controllerOf(pod)) return "has no controller, so it will not come back";
  const hasScratch = pod.spec.volumes?.some((/** @type {Resource} */ volume) => volume.emptyDir);
  return hasScratch ? "loses the data in its emptyDir" : undefined;
}

/**
 * Ends when the pods have gone. It does not begin if there is a pod with something to lose that is not among `accepted`.
 * @param {string} node @param {Resource[]} accepted @param {AbortSignal} signal
 * @param {(waiting: { pod: Resource, state: string }[]) => void} report
 */
export async function drain(node, accepted, signal, report) {
  await cordon(node, true);
  let pods = await podsToEvict(node);
  const unseen = pods.find((pod) => lossOf(pod) && !isAmong(accepted, pod));
  if (unseen)
    throw new Error(
      `The pod ${unseen.metadata.name} has just arrived, and ${lossOf(unseen)}. Drain again to accept that.`,
    );
  while (pods.length) {
    signal.throwIfAborted();
    report(await Promise.all(pods.map(async (pod) => ({ pod, state: await evict(pod) }))));
    await pause(2000, signal);
    // A pod that ignores the cordon would come back for ever.
    pods = (await podsToEvict(node)).filter((pod) => isAmong(pods, pod));
  }
}

/** @param {Resource[]} pods @param {Resource} pod */
function isAmong(pods, pod) {
  return pods.some(({ metadata }) => metadata.uid === pod.metadata.uid);
}

/** @param {Resource} pod */
async function evict({ metadata }) {
  const { name, namespace, uid } = metadata;
  const body = {
    apiVersion: "policy/v1",
    kind: "Eviction",
    metadata: { name, namespace },
    deleteOptions: { preconditions: { uid } },
  };
  try {
    if (!metadata.deletionTimestamp) await request(podPath(metadata, "eviction"), { method: "POST", body });
  } catch (error) {
    if (hasStatus(error, 429)) return messageOf(error);
    if (!hasStatus(error, 404, 409)) throw error;
  }
  return "It is stopping.";
}
