// Which objects belong together, and the reason that one lends to another.

import { healthOf, isUnwell } from "./health.js";

/** @import { Resource } from "./kinds.js" */

/** @param {Resource | undefined} selector A label selector, or a Service's plain map. @param {Resource} object */
export function selects(selector, object) {
  if (!selector) return false;
  const labels = object.metadata.labels ?? {};
  const isPlain = !selector.matchLabels && !selector.matchExpressions;
  /** @param {Resource} expression */
  const holds = ({ key, operator, values }) => {
    const isAmong = operator.endsWith("In") ? values.includes(labels[key]) : Object.hasOwn(labels, key);
    return isAmong === (operator === "In" || operator === "Exists");
  };
  const wanted = Object.entries(isPlain ? selector : (selector.matchLabels ?? {}));
  return wanted.every(([key, value]) => labels[key] === value) && (selector.matchExpressions ?? []).every(holds);
}

/** @param {Resource} event @returns {string} */
export function eventTime(event) {
  return (
    event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp ?? ""
  );
}

/** @param {Resource} object @param {Resource[]} events @returns {string | undefined} */
function latestComplaint(object, events) {
  // A claim that waits for its first pod says so only in a normal event.
  /** @param {Resource} event */
  const isComplaint = (event) => event.type === "Warning" || event.involvedObject.kind === "PersistentVolumeClaim";
  const own = events.filter((event) => event.involvedObject?.uid === object.metadata.uid && isComplaint(event));
  return own.sort((a, b) => eventTime(a).localeCompare(eventTime(b))).at(-1)?.message;
}

/**
 * An unwell object whose status gives no reason gets that of its pods, or else of its events.
 * @param {string} kind @param {Resource} object @param {Resource[]} pods @param {Resource[]} events
 * @returns {import("./health.js").Health}
 */
export function explainedHealth(kind, object, pods, events) {
  const health = healthOf(kind, object);
  if (!isUnwell(health)) return health;
  const own = kind === "Pod" ? [] : pods.filter((pod) => selects(object.spec?.selector, pod));
  const ailing = own.map((pod) => explainedHealth("Pod", pod, [], events)).find((it) => isUnwell(it) && it.reason);
  const reason = ailing ? `${ailing.label}: ${ailing.reason}` : (health.reason ?? latestComplaint(object, events));
  return { ...health, reason };
}
