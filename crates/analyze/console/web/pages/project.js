// One project: what runs in it, and why not.

import { address, go, listAddress } from "../core/address.js";
import { h, redraw } from "../core/dom.js";
import { json } from "../core/http.js";
import { isLive } from "../core/session.js";
import { ROUTE, WORKLOADS, apiPath, kinds } from "../cluster/kinds.js";
import { explainedHealth } from "../cluster/relations.js";
import { projectKind } from "../cluster/viewer.js";
import { Watch, fieldSelector } from "../cluster/watch.js";
import { actionsFor } from "../widgets/actions.js";
import { AGE, NAME, STATUS, columnsOf } from "../widgets/columns.js";
import { graphSection, podGraphs } from "../widgets/graphs.js";
import { objectTable } from "../widgets/object-table.js";
import { heading, link, section } from "../widgets/parts.js";

/** @import { Column } from "../widgets/columns.js" */

/** @type {Column} */
const KIND = { title: "Kind", class: "minor", cell: ({ kind }) => kind.split(".")[0], key: ({ kind }) => kind };
/** @type {Column[]} */
const ACTIONS = isLive ? [{ title: "", class: "actions", cell: ({ kind, object }) => actionsFor(kind, object) }] : [];
const OTHER_KINDS = [
  ["Services", "Service"],
  ["ConfigMaps", "ConfigMap"],
  ["Secrets", "Secret"],
  ["Members", "RoleBinding.rbac.authorization.k8s.io"],
];

/** @param {import("../core/address.js").Visit} visit */
export async function projectPage({ parts: [namespace], signal }) {
  const kind = kinds.get(projectKind());
  const project = isLive && kind && (await json(apiPath(kind, { name: namespace })));
  const watch = (/** @type {string} */ id) => new Watch(id, { namespace }, signal);
  const [pods, events] = [watch("Pod"), watch("Event")];
  /** @param {string} title @param {Watch[]} watches @param {Column[]} columns @param {string} none */
  const part = (title, watches, columns, none) => {
    /** @type {(kind: string, object: any) => any} */
    const health = (id, object) => explainedHealth(id, object, pods.items, events.items);
    return section(
      title,
      objectTable(watches, [...columns, ...ACTIONS], { none, health, alsoOn: [pods, events] }).element,
    );
  };
  const tools = project && [
    h("a.button", { href: address(["apply"], { project: namespace }) }, "Apply YAML"),
    ...actionsFor(projectKind(), project, () => go(address(["projects"]))),
  ];
  const body = [
    heading(namespace, tools, link(address(["projects"]), "Projects")),
    project && fate(project, signal),
    h(
      "p.links",
      {},
      OTHER_KINDS.map(([text, id]) => link(listAddress(id, namespace), text)),
    ),
    part(
      "Workloads",
      WORKLOADS.map(watch),
      [NAME, KIND, STATUS, AGE],
      "Nothing runs here yet. Apply some YAML, or install a chart with helm.",
    ),
    part("Pods", [pods], columnsOf("Pod", false), "There are no pods."),
    part("Routes", [watch(ROUTE)], columnsOf(ROUTE, false), "There are no Routes. oc expose makes one for a Service."),
    part("Claims", [watch("PersistentVolumeClaim")], columnsOf("PersistentVolumeClaim", false), "There are no claims."),
    graphSection("Use", podGraphs(namespace), signal),
    section(
      "Events",
      objectTable([events], columnsOf("Event", false), { none: "Nothing has happened in the last hour." }).element,
    ),
  ];
  return { title: namespace, body };
}

/** Says when the project is deleted under the reader. @param {import("../cluster/kinds.js").Resource} project @param {AbortSignal} signal */
function fate({ metadata: { name, uid } }, signal) {
  const element = h("div", { role: "status" });
  const watch = new Watch(projectKind(), { fieldSelector: fieldSelector({ "metadata.name": name }) }, signal);
  watch.subscribe(() => {
    const same = watch.items.find(({ metadata }) => metadata.uid === uid);
    const isGoing = same ? same.metadata.deletionTimestamp : watch.isComplete && !watch.error;
    redraw(
      element,
      isGoing && h("p.notice.busy", {}, same ? "This project is being deleted." : "This project has been deleted."),
    );
  });
  return element;
}
