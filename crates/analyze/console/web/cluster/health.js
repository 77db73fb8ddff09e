// How an object is, in a word, and why.

/** @import { Resource } from "./kinds.js" */
/** @typedef {"good" | "busy" | "bad" | "idle"} Tone */
/** @typedef {{ tone: Tone, label: string, reason?: string }} Health */

/** @type {Record<string, (object: Resource) => Health>} */
const BY_KIND = {
  Pod: ofPod,
  Node: ofNode,
  Event: (event) => ({ tone: event.type === "Warning" ? "busy" : "idle", label: event.reason ?? "" }),
  "Deployment.apps": ofReplicas,
  "StatefulSet.apps": ofReplicas,
  "ReplicaSet.apps": ofReplicas,
  "DaemonSet.apps": (set) => readiness(set, set.status?.numberReady, set.status?.desiredNumberScheduled),
  "Job.batch": ofJob,
  "CronJob.batch": (job) => ({ tone: "idle", label: job.spec?.suspend ? "Suspended" : "Scheduled" }),
  "Route.route.openshift.io": ofRoute,
  "ClusterOperator.config.openshift.io": ofOperator,
  "ClusterVersion.config.openshift.io": ofOperator,
  "MachineConfigPool.machineconfiguration.openshift.io": ofPool,
};

/** @type {Record<string, Tone>} */
const PHASES = {
  Active: "good",
  Bound: "good",
  Running: "good",
  Pending: "busy",
  Error: "bad",
  Failed: "bad",
  Lost: "bad",
};

/** @param {string} kind @param {Resource} object @returns {Health} */
export function healthOf(kind, object) {
  if (object.metadata.deletionTimestamp) return { tone: "busy", label: "Terminating" };
  return (Object.hasOwn(BY_KIND, kind) ? BY_KIND[kind] : ofAnyKind)(object);
}

/** @param {Health} health */
export function isUnwell({ tone }) {
  return tone === "bad" || tone === "busy";
}

/** A custom resource may have anything under this name. @param {Resource | undefined} status @returns {Resource[]} */
export function conditionsIn(status) {
  return Array.isArray(status?.conditions) ? status.conditions.filter((it) => typeof it?.type === "string") : [];
}

/** @param {Resource} object @param {string} type @param {string} status */
export function condition(object, type, status) {
  return conditionsIn(object.status).find((it) => it.type === type && it.status === status);
}

/** @param {Resource} condition @returns {Tone} */
export function toneOfCondition({ type, status }) {
  if (status !== "True" && status !== "False") return "busy";
  if (/(Degraded|Failing|Failure|Failed|Pressure|Unavailable)$/.test(type)) return status === "True" ? "bad" : "idle";
  if (/(Available|Ready|Scheduled|Admitted|Established)$/.test(type)) return status === "True" ? "good" : "bad";
  return type === "Updated" && status === "True" ? "good" : "idle";
}

/** @param {Resource} pod @returns {Resource[]} */
export function containerStatuses(pod) {
  return [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
}

/** @param {Resource} pod @returns {Health} */
function ofPod(pod) {
  const { phase = "Pending", reason, message } = pod.status ?? {};
  if (phase === "Succeeded") return { tone: "idle", label: "Completed" };
  if (reason) return { tone: "bad", label: reason, reason: message };
  if (condition(pod, "Ready", "True")) return { tone: "good", label: phase };
  const unscheduled = condition(pod, "PodScheduled", "False");
  if (unscheduled) return { tone: "bad", label: unscheduled.reason ?? phase, reason: unscheduled.message };
  const containers = containerStatuses(pod).map(ofContainer);
  const starting = containers.find((it) => it.label === "ContainerCreating");
  const tone = phase === "Failed" ? "bad" : "busy";
  return (
    containers.find((it) => it.tone === "bad") ?? starting ?? { tone, label: phase === "Running" ? "Not ready" : phase }
  );
}

/** @param {Resource} status @returns {Health} */
export function ofContainer({ name, ready, state = {}, lastState }) {
  /** @param {Resource} ending */
  const ended = ({ reason, exitCode }) =>
    reason === "OOMKilled" ? `Container ${name} ran out of memory` : `Container ${name} exited with status ${exitCode}`;
  if (state.terminated) {
    const label = state.terminated.reason ?? "Ended";
    return state.terminated.exitCode === 0
      ? { tone: "idle", label }
      : { tone: "bad", label, reason: ended(state.terminated) };
  }
  if (!state.waiting) return ready ? { tone: "good", label: "Running" } : { tone: "busy", label: "Not ready" };
  const { reason: label = "Waiting", message } = state.waiting;
  if (label === "ContainerCreating" || label === "PodInitializing") return { tone: "busy", label };
  const crash = label === "CrashLoopBackOff" && lastState?.terminated;
  return { tone: "bad", label, reason: crash ? ended(crash) : message };
}

/** @param {Resource} node @returns {Health} */
function ofNode(node) {
  if (!condition(node, "Ready", "True")) {
    return {
      tone: "bad",
      label: "Not ready",
      reason: conditionsIn(node.status).find((it) => it.type === "Ready")?.message,
    };
  }
  const fault = conditionsIn(node.status).find((it) => toneOfCondition(it) === "bad");
  if (fault) return { tone: "bad", label: fault.type, reason: fault.message };
  return node.spec?.unschedulable ? { tone: "busy", label: "Cordoned" } : { tone: "good", label: "Ready" };
}

/** @param {Resource} workload */
function ofReplicas(workload) {
  return readiness(workload, workload.status?.readyReplicas, workload.spec?.replicas);
}

/** @param {Resource} workload @returns {Health} */
function readiness(workload, ready = 0, wanted = 0) {
  const label = `${ready} of ${wanted} ready`;
  // A rollout that is stuck leaves the old pods ready.
  const stuck = condition(workload, "ReplicaFailure", "True") ?? condition(workload, "Progressing", "False");
  if (stuck) return { tone: "bad", label, reason: stuck.message };
  if (wanted === 0) return { tone: "idle", label };
  if (ready >= wanted && !workload.status?.unavailableReplicas) return { tone: "good", label };
  return { tone: ready === 0 ? "bad" : "busy", label };
}

/** @param {Resource} job @returns {Health} */
function ofJob(job) {
  const failed = condition(job, "Failed", "True");
  if (failed) return { tone: "bad", label: "Failed", reason: failed.message };
  if (job.spec?.suspend) return { tone: "idle", label: "Suspended" };
  if (condition(job, "Complete", "True")) return { tone: "idle", label: "Complete" };
  const running = job.status?.ready ?? job.status?.active;
  return running > 0 ? { tone: "good", label: "Running" } : { tone: "busy", label: "Waiting" };
}

/** @param {Resource} route @returns {Health} */
function ofRoute(route) {
  const admitted = conditionsIn(route.status?.ingress?.[0]).find((it) => it.type === "Admitted");
  if (!admitted) return { tone: "busy", label: "Pending" };
  if (admitted.status === "True") return { tone: "good", label: "Admitted" };
  return { tone: "bad", label: admitted.reason ?? "Refused", reason: admitted.message };
}

/** @param {Resource} operator @returns {Health} */
function ofOperator(operator) {
  const degraded = condition(operator, "Degraded", "True") ?? condition(operator, "Failing", "True");
  const moving = condition(operator, "Progressing", "True");
  if (!condition(operator, "Available", "True")) {
    const reason = (degraded ?? moving ?? condition(operator, "Available", "False"))?.message;
    return { tone: "bad", label: "Unavailable", reason };
  }
  if (degraded) return { tone: "bad", label: "Degraded", reason: degraded.message };
  return moving ? { tone: "busy", label: "Progressing", reason: moving.message } : { tone: "good", label: "Available" };
}

/** The version that it has reached. @param {Resource} operator @returns {string | undefined} */
export function versionOf(operator) {
  return operator.status?.versions?.find((/** @type {Resource} */ it) => it.name === "operator")?.version;
}

/** @param {Resource} pool @returns {Health} */
function ofPool(pool) {
  const degraded = condition(pool, "Degraded", "True");
  if (degraded) return { tone: "bad", label: "Degraded", reason: degraded.message };
  if (pool.spec?.paused) return { tone: "idle", label: "Paused" };
  if (condition(pool, "Updated", "True")) return { tone: "good", label: "Updated" };
  return { tone: "busy", label: "Updating", reason: condition(pool, "Updating", "True")?.message };
}

/** @param {Resource} object @returns {Health} */
function ofAnyKind({ status }) {
  const fault = conditionsIn(status).find((it) => toneOfCondition(it) === "bad");
  if (fault)
    return { tone: "bad", label: fault.status === "True" ? fault.type : `Not ${fault.type}`, reason: fault.message };
  if (typeof status?.phase === "string") return { tone: PHASES[status.phase] ?? "idle", label: status.phase };
  const good = conditionsIn(status).find((it) => toneOfCondition(it) === "good");
  return { tone: good ? "good" : "idle", label: good?.type ?? "" };
}
