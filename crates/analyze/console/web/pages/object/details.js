// An object's facts, conditions, parts and graphs.

import { objectAddress } from "../../core/address.js";
import { h, redraw } from "../../core/dom.js";
import { conditionsIn, containerStatuses, healthOf, ofContainer, toneOfCondition } from "../../cluster/health.js";
import { OPERATOR, POOL, WORKLOADS, kindId } from "../../cluster/kinds.js";
import { selects } from "../../cluster/relations.js";
import { Watch, fieldSelector } from "../../cluster/watch.js";
import { PARTICULARS, columnsOf } from "../../widgets/columns.js";
import { graphSection, nodeGraphs, operatorGraphs, podGraphs } from "../../widgets/graphs.js";
import { objectTable } from "../../widgets/object-table.js";
import { badge, facts, labels, link, section, when } from "../../widgets/parts.js";
import { plainTable } from "../../widgets/table.js";

/** @import { Child } from "../../core/dom.js" */
/** @import { Resource } from "../../cluster/kinds.js" */
/** @import { Column } from "../../widgets/table.js" */
/** @import { Subject } from "./page.js" */

/** @type {Column<Resource>[]} */
const CONDITIONS = [
  { title: "Condition", class: "name", cell: (it) => it.type },
  { title: "Status", cell: (it) => badge({ tone: toneOfCondition(it), label: String(it.status) }) },
  { title: "Reason", class: "minor", cell: (it) => it.reason },
  { title: "Message", class: "message", cell: (it) => it.message },
  { title: "Changed", class: "minor time", cell: (it) => when(it.lastTransitionTime) },
];

/** @param {Subject} subject */
export function detailsTab(subject) {
  const own = h("div");
  /** The keys of a Secret that have been asked for. @type {Set<string>} */
  const revealed = new Set();
  const draw = () => {
    const { kind, object } = subject;
    const conditions = conditionsIn(object.status);
    redraw(
      own,
      summary(kind.id, object),
      kind.id === "Pod" && section("Containers", containers(object)),
      kind.id === "ConfigMap" && data(object, (key) => h("pre", {}, object.data[key])),
      kind.id === "Secret" && data(object, (key) => secretValue(object, key, revealed, draw)),
      conditions.length > 0 && section("Conditions", plainTable(CONDITIONS, conditions)),
    );
  };
  subject.subscribe(draw);
  return [own, ...related(subject)];
}

/** @param {string} kind @param {Resource} object */
function summary(kind, object) {
  const { namespace, creationTimestamp, ownerReferences: [owner] = [] } = object.metadata;
  const row = { kind, object, health: healthOf(kind, object) };
  /** @type {[string, Child][]} */
  const particulars = (PARTICULARS.get(kind) ?? []).map((column) => [column.title, column.cell(row)]);
  const ownerLink =
    owner &&
    link(
      objectAddress(kindId(owner.kind, owner.apiVersion), {
        name: owner.name,
        namespace: owner.kind === "Node" ? undefined : namespace,
      }),
      `${owner.kind} ${owner.name}`,
    );
  return facts([
    ["Created", when(creationTimestamp)],
    ["Owner", ownerLink],
    ...particulars,
    ["Labels", labels(object.metadata.labels)],
  ]);
}

/** @param {Resource} pod */
function containers(pod) {
  const statusOf = (/** @type {Resource} */ { name }) => containerStatuses(pod).find((it) => it.name === name);
  /** @param {Resource} container */
  const state = (container) => {
    const status = statusOf(container);
    const health = status && ofContainer(status);
    return health && [badge(health), health.reason && h("p.reason", {}, health.reason)];
  };
  /** @type {Column<Resource>[]} */
  const columns = [
    {
      title: "Name",
      class: "name",
      cell: (it) => link(objectAddress("Pod", pod.metadata, { tab: "logs", container: it.name }), it.name),
    },
    { title: "State", cell: state },
    { title: "Restarts", class: "minor", cell: (it) => statusOf(it)?.restartCount },
    { title: "Image", class: "minor message", cell: (it) => it.image },
    { title: "Requests", class: "minor", cell: (it) => labels(it.resources?.requests) },
    { title: "Limits", class: "minor", cell: (it) => labels(it.resources?.limits) },
  ];
  return plainTable(columns, [...(pod.spec?.initContainers ?? []), ...(pod.spec?.containers ?? [])]);
}

/** @param {Resource} object @param {(key: string) => Child} value */
function data(object, value) {
  const keys = Object.keys(object.data ?? {});
  return (
    keys.length > 0 &&
    section(
      "Data",
      keys.map((key) => h("div.datum", {}, h("h3", {}, key), value(key))),
    )
  );
}

/** @param {Resource} secret @param {string} key @param {Set<string>} revealed @param {() => void} draw */
function secretValue(secret, key, revealed, draw) {
  const onclick = () => {
    if (!revealed.delete(key)) revealed.add(key);
    draw();
  };
  const verb = revealed.has(key) ? "Hide" : "Reveal";
  return [
    h("button", { onclick, "aria-label": `${verb} ${key}` }, verb),
    revealed.has(key) && h("pre", {}, decoded(secret.data[key])),
  ];
}

/** A must-gather has a remark in the value's place, and a key may be no text. @param {string} value */
function decoded(value) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(
      Uint8Array.from(atob(value), (letter) => letter.charCodeAt(0)),
    );
  } catch {
    return `Not text. As it is stored: ${value}`;
  }
}

/** @param {Subject} subject  */
function related(subject) {
  const { kind, signal } = subject;
  const { name, namespace } = subject.object.metadata;
  /** @param {Watch} watch @param {(object: Resource) => boolean} belongs */
  const members = (watch, belongs) => {
    const columns = columnsOf(watch.id, watch.id === "Pod" && !namespace);
    return section(
      `${watch.id}s`,
      objectTable([watch], columns, { none: "It has none.", keep: ({ object }) => belongs(object) }).element,
    );
  };
  const parts = [];
  if (kind.id === "Pod") parts.push(graphSection("Use", podGraphs(namespace, name), signal));
  if (kind.id === OPERATOR) parts.push(graphSection("The last hour", operatorGraphs(name), signal));
  if (kind.id === "Node") {
    const pods = new Watch("Pod", { fieldSelector: fieldSelector({ "spec.nodeName": name }) }, signal);
    parts.push(
      graphSection("Use", nodeGraphs([name]), signal),
      members(pods, () => true),
    );
  }
  if (kind.id === POOL) {
    const nodes = new Watch("Node", {}, signal);
    const belongs = (/** @type {Resource} */ node) => selects(subject.object.spec?.nodeSelector, node);
    parts.push(members(nodes, belongs), poolGraphs(nodes, belongs));
  }
  if ([...WORKLOADS, "ReplicaSet.apps", "Service"].includes(kind.id) && subject.object.spec?.selector) {
    parts.push(members(new Watch("Pod", { namespace }, signal), (pod) => selects(subject.object.spec.selector, pod)));
  }
  return parts;
}

/** They are drawn anew when the pool's members change. @param {Watch} nodes @param {(node: Resource) => boolean} belongs */
function poolGraphs(nodes, belongs) {
  const element = h("div");
  let [drawn, graphs] = ["", new AbortController()];
  nodes.subscribe(() => {
    const names = nodes.items.filter(belongs).map((node) => node.metadata.name);
    if (names.join() === drawn) return;
    graphs.abort();
    [drawn, graphs] = [names.join(), new AbortController()];
    element.replaceChildren(graphSection("Use", nodeGraphs(names), AbortSignal.any([nodes.signal, graphs.signal])));
  });
  return element;
}
