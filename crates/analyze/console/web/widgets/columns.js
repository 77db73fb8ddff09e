// What a list shows of each kind.

import { objectAddress } from "../core/address.js";
import { h, outsideLink } from "../core/dom.js";
import { bytes, cores, quantity } from "../core/format.js";
import { isLive } from "../core/session.js";
import { containerStatuses, versionOf } from "../cluster/health.js";
import { OPERATOR, POOL, ROUTE, likelyKindId } from "../cluster/kinds.js";
import { eventTime } from "../cluster/relations.js";
import { badge, link, when } from "./parts.js";

/** @import { Resource } from "../cluster/kinds.js" */
/** @typedef {{ kind: string, object: Resource, health: import("../cluster/health.js").Health }} Row */
/** @typedef {import("./table.js").Column<Row>} Column */

const TONES = ["bad", "busy", "good", "idle"];

/** @param {string} title @param {(object: Resource) => string | number | undefined} value @returns {Column} */
function minor(title, value) {
  return {
    title,
    class: "minor brief",
    cell: ({ object }) => h("span", { title: value(object) }, value(object)),
    key: ({ object }) => value(object) ?? "",
  };
}

/** @param {Resource} node */
function rolesOf(node) {
  const prefix = "node-role.kubernetes.io/";
  return Object.keys(node.metadata.labels ?? {})
    .filter((key) => key.startsWith(prefix))
    .map((key) => key.slice(prefix.length));
}

/** @param {Resource} route */
function urlOf({ spec, status }) {
  const host = status?.ingress?.[0]?.host ?? spec?.host;
  return host && outsideLink(`${spec.tls ? "https" : "http"}://${host}${spec.path ?? ""}`);
}

/** @type {Column} */
const IMAGES = {
  title: "Images",
  class: "minor message",
  cell: ({ object }) =>
    object.spec?.template?.spec?.containers?.map((/** @type {Resource} */ it) => it.image).join(", "),
};

/** @type {Map<string, Column[]>} */
export const PARTICULARS = new Map([
  [
    "Pod",
    [
      minor("Restarts", (pod) => containerStatuses(pod).reduce((sum, it) => sum + (it.restartCount ?? 0), 0)),
      minor("Node", (pod) => pod.spec?.nodeName),
      minor("Address", (pod) => pod.status?.podIP),
    ],
  ],
  [
    "Node",
    [
      minor("Roles", (node) => rolesOf(node).join(", ")),
      minor("Version", (node) => node.status?.nodeInfo?.kubeletVersion),
      minor("Cores", (node) => cores(quantity(node.status?.capacity?.cpu))),
      minor("Memory", (node) => bytes(quantity(node.status?.capacity?.memory))),
    ],
  ],
  [
    "Service",
    [
      minor("Type", (service) => service.spec?.type),
      minor("Address", (service) => service.status?.loadBalancer?.ingress?.[0]?.ip ?? service.spec?.clusterIP),
      minor("Ports", (service) => service.spec?.ports?.map((/** @type {Resource} */ it) => it.port).join(", ")),
    ],
  ],
  [
    "PersistentVolumeClaim",
    [
      minor("Size", (claim) => claim.status?.capacity?.storage ?? claim.spec?.resources?.requests?.storage),
      minor("Class", (claim) => claim.spec?.storageClassName),
    ],
  ],
  ["Secret", [minor("Type", (secret) => secret.type)]],
  ["Deployment.apps", [IMAGES]],
  ["StatefulSet.apps", [IMAGES]],
  ["DaemonSet.apps", [IMAGES]],
  ["CronJob.batch", [minor("Schedule", (job) => job.spec?.schedule)]],
  [
    ROUTE,
    [{ title: "Location", cell: ({ object }) => urlOf(object) }, minor("Service", (route) => route.spec?.to?.name)],
  ],
  [OPERATOR, [minor("Version", versionOf)]],
  [
    POOL,
    [
      minor("Machines", (pool) => pool.status?.machineCount),
      minor("Ready", (pool) => pool.status?.readyMachineCount),
      minor("Updated", (pool) => pool.status?.updatedMachineCount),
    ],
  ],
]);

/** @type {Column} */
export const NAME = {
  title: "Name",
  class: "name",
  cell: ({ kind, object }) => link(objectAddress(kind, object.metadata), object.metadata.name),
  key: ({ object }) => object.metadata.name,
};

/** @type {Column} */
export const STATUS = {
  title: "Status",
  cell: ({ health }) => [badge(health), health.reason && h("p.reason", {}, health.reason)],
  key: ({ health }) => `${TONES.indexOf(health.tone)} ${health.label}`,
};

/** @type {Column} */
export const AGE = {
  title: isLive ? "Age" : "Created",
  class: "minor time",
  cell: ({ object }) => when(object.metadata.creationTimestamp),
  key: ({ object }) => -Date.parse(object.metadata.creationTimestamp),
};

const NAMESPACE = minor("Project", (object) => object.metadata.namespace);

/** @param {Resource} event */
function subjectOf({ involvedObject: subject }) {
  return (
    subject?.name &&
    link(objectAddress(likelyKindId(subject.kind, subject.apiVersion), subject), `${subject.kind} ${subject.name}`)
  );
}

/** @param {string} kind @param {boolean} withProject @returns {Column[]} */
export function columnsOf(kind, withProject) {
  const project = withProject ? [NAMESPACE] : [];
  if (kind !== "Event") return [NAME, ...project, STATUS, ...(PARTICULARS.get(kind) ?? []), AGE];
  return [
    {
      title: "Last seen",
      class: "time",
      cell: ({ object }) => when(eventTime(object)),
      key: ({ object }) => eventTime(object),
    },
    ...project,
    {
      ...STATUS,
      title: "Reason",
      class: "origin",
      cell: ({ object, health }) => [badge(health), h("p.reason", {}, subjectOf(object))],
    },
    {
      title: "Message",
      class: "message",
      cell: ({ object }) => [object.message, object.count > 1 && h("span.faint", {}, ` ×${object.count}`)],
    },
  ];
}
