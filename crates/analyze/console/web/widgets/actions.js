// The buttons that change an object.

import { h } from "../core/dom.js";
import { isLive } from "../core/session.js";
import { cordon, remove, restart, scale } from "../cluster/changes.js";
import { PROJECT, RESTARTABLE, SCALABLE, kinds } from "../cluster/kinds.js";
import { ask } from "./dialog.js";
import { askToDrain } from "./drain-dialog.js";
import { field } from "./parts.js";

/** @import { Kind, Resource } from "../cluster/kinds.js" */

/** Data goes with these, so the name must be typed. @type {Record<string, string>} */
const LOSSES = {
  [PROJECT]: "Everything in it is deleted too, with the data in its claims.",
  Namespace: "Everything in it is deleted too, with the data in its claims.",
  PersistentVolumeClaim: "Its data is deleted too, unless its volume is retained.",
  PersistentVolume: "Its data may be deleted too.",
  Node: "Its pods are deleted with it. To take a host out of the cluster, change the install config.",
  "CustomResourceDefinition.apiextensions.k8s.io": "Every object of this kind is deleted too.",
};

/** @param {string} id @param {Resource} object @param {() => void} [onDeleted] */
export function actionsFor(id, object, onDeleted) {
  const kind = kinds.get(id);
  if (!isLive || !kind) return [];
  const { name } = object.metadata;
  /** @param {string} text @param {() => void} onclick */
  const button = (text, onclick) => h("button", { onclick, "aria-label": `${text} ${name}` }, text);
  return [
    SCALABLE.includes(id) && button("Scale", () => askToScale(kind, object)),
    RESTARTABLE.includes(id) && button("Restart", () => askToRestart(kind, object)),
    id === "Node" &&
      button(object.spec?.unschedulable ? "Uncordon" : "Cordon", () => askToCordon(name, !object.spec?.unschedulable)),
    id === "Node" && button("Drain", () => askToDrain(name)),
    kind.verbs.includes("delete") && button("Delete", () => askToDelete(kind, object, onDeleted)),
  ];
}

/** @param {Kind} kind @param {Resource} workload */
function askToScale(kind, workload) {
  /** @type {HTMLInputElement} */
  const replicas = h("input", { type: "number", min: 0, required: true, value: workload.spec.replicas });
  const run = () => scale(kind, workload, replicas.valueAsNumber);
  ask({ title: `Scale ${workload.metadata.name}`, body: [field("Pods", replicas)], action: "Scale", run });
}

/** @param {Kind} kind @param {Resource} workload */
function askToRestart(kind, workload) {
  const body = [h("p", {}, "Its pods are replaced, as its update strategy says.")];
  ask({ title: `Restart ${workload.metadata.name}`, body, action: "Restart", run: () => restart(kind, workload) });
}

/** @param {Kind} kind @param {Resource} object @param {() => void} [onDeleted] */
function askToDelete(kind, object, onDeleted) {
  const { name, namespace } = object.metadata;
  const loss = LOSSES[kind.id];
  /** @type {HTMLInputElement} */
  const typed = h("input", { required: true, autocomplete: "off" });
  const body = [
    h("p", {}, namespace && `It is in ${namespace}. `, loss ?? "This cannot be undone."),
    loss && field("Type its name", typed),
  ];
  const run = async () => {
    if (loss && typed.value.trim() !== name) throw new Error(`Its name is ${name}.`);
    await remove(kind, object);
    onDeleted?.();
  };
  ask({ title: `Delete the ${kind.name} ${name}`, body, action: "Delete", isDangerous: true, run });
}

/** @param {string} node @param {boolean} unschedulable */
function askToCordon(node, unschedulable) {
  const action = unschedulable ? "Cordon" : "Uncordon";
  const effect = unschedulable ? "It gets no new pods. Those on it stay." : "It gets new pods again.";
  ask({ title: `${action} ${node}`, body: [h("p", {}, effect)], action, run: () => cordon(node, unschedulable) });
}
