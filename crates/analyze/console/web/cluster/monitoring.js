// Prometheus and Alertmanager. With a project, they answer with that project's series alone.

import { json, request, withQuery } from "../core/http.js";

/** @typedef {Record<string, string>} Labels */
/** @typedef {{ labels: Labels, points: [number, number][] }} Series */
/** @typedef {{ series: Series[], start: number, end: number, step: number }} Range */
/** @typedef {{ labels: Labels, annotations: Labels, startsAt?: string, isSilenced: boolean }} Alert */

const POINTS = 120;
const ALERTMANAGER = "/alertmanager/api/v2";

/** @param {string} query @param {string} [project] @returns {Promise<{ labels: Labels, value: number }[]>} */
export async function instant(query, project) {
  const { data } = await json(withQuery("/prometheus/api/v1/query", { query, namespace: project }));
  return data.result.map((/** @type {any} */ it) => ({ labels: it.metric, value: Number(it.value[1]) }));
}

/** @param {string} query @param {string | undefined} project @param {number} seconds @returns {Promise<Range>} */
export async function range(query, project, seconds) {
  // The cluster's clock, since the browser's may differ.
  const { data: clock } = await json(withQuery("/prometheus/api/v1/query", { query: "time()", namespace: project }));
  const end = Math.floor(clock.result[0]);
  const span = { start: end - seconds, end, step: seconds / POINTS };
  const { data } = await json(withQuery("/prometheus/api/v1/query_range", { query, namespace: project, ...span }));
  /** @param {{ metric: Labels, values: [number, string][] }} found @returns {Series} */
  const read = ({ metric, values }) => ({
    labels: metric,
    points: values.filter(([, value]) => Number.isFinite(Number(value))).map(([time, value]) => [time, Number(value)]),
  });
  return { series: data.result.map(read), ...span };
}

/** Alertmanager is the whole cluster's, so a project's alerts come from Prometheus. @param {string} [project] @returns {Promise<Alert[]>} */
export async function alerts(project) {
  if (project) {
    const firing = await instant('ALERTS{alertstate="firing"}', project);
    return firing.map(({ labels: { __name__, alertstate, ...labels } }) => ({
      labels,
      annotations: {},
      isSilenced: false,
    }));
  }
  const found = await json(`${ALERTMANAGER}/alerts`);
  if (!found.some((/** @type {Alert} */ alert) => alert.labels.alertname === "Watchdog")) {
    throw new Error("Alerting is not working: Watchdog, which always fires, has not reached Alertmanager.");
  }
  return found.map((/** @type {any} */ alert) => ({ ...alert, isSilenced: alert.status.silencedBy.length > 0 }));
}

/** @returns {Promise<any[]>} */
export async function silences() {
  return (await json(`${ALERTMANAGER}/silences`)).filter((/** @type {any} */ it) => it.status.state !== "expired");
}

/** @param {Labels} labels @param {number} hours @param {string} createdBy @param {string} comment */
export function silence(labels, hours, createdBy, comment) {
  const matchers = Object.entries(labels).map(([name, value]) => ({ name, value, isRegex: false }));
  const body = { matchers, startsAt: new Date(), endsAt: new Date(Date.now() + hours * 3_600_000), createdBy, comment };
  return json(`${ALERTMANAGER}/silences`, { method: "POST", body });
}

/** @param {string} id */
export function expire(id) {
  return request(`${ALERTMANAGER}/silence/${encodeURIComponent(id)}`, { method: "DELETE" });
}

/** A matcher for any of these values. @param {string} label @param {string[]} values */
export function among(label, values) {
  return `${label}=~${JSON.stringify(values.map((value) => value.replace(/[^\w-]/g, "\\$&")).join("|"))}`;
}
