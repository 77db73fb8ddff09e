// The kinds that the cluster has, and their paths in the API.

import { json } from "../core/http.js";

/** @typedef {Record<string, any>} Resource Any object of the API. */
/** @typedef {{ id: string, name: string, group: string, version: string, plural: string, namespaced: boolean, verbs: string[] }} Kind */

const DISCOVERY = { Accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList" };

/** By ids such as `Pod` and `Deployment.apps`. @type {Map<string, Kind>} */
export const kinds = new Map();

/** @param {string} name @param {string} apiVersion */
export function kindId(name, apiVersion = "") {
  return apiVersion.includes("/") ? `${name}.${apiVersion.split("/")[0]}` : name;
}

/** Events and diagnoses often name a kind without its group. @param {string} name @param {string} [apiVersion] */
export function likelyKindId(name, apiVersion) {
  const id = kindId(name, apiVersion);
  return kinds.has(id) ? id : ([...kinds.values()].find((kind) => kind.name === name)?.id ?? id);
}

export async function discover() {
  const lists = await Promise.all(["/api", "/apis"].map((path) => json(path, { headers: DISCOVERY })));
  kinds.clear();
  for (const { metadata, versions } of lists.flatMap((list) => list.items ?? [])) {
    const group = metadata.name ?? "";
    // The preferred version comes first.
    for (const { version, resources = [] } of versions) {
      for (const { resource: plural, responseKind, scope, verbs } of resources.filter(
        (/** @type {any} */ it) => it.responseKind,
      )) {
        const id = group ? `${responseKind.kind}.${group}` : responseKind.kind;
        const kind = { id, name: responseKind.kind, group, version, plural, namespaced: scope === "Namespaced", verbs };
        if (!kinds.has(id)) kinds.set(id, kind);
      }
    }
  }
}

/** It may have been defined since the page was loaded. @param {string} id */
export async function findKind(id) {
  if (!kinds.has(id)) await discover();
  return kinds.get(id);
}

/** @param {Kind} kind @param {{ namespace?: string, name?: string }} [place] @param {string} [subresource] */
export function apiPath(kind, { namespace, name } = {}, subresource) {
  const root = kind.group ? ["apis", kind.group, kind.version] : ["api", kind.version];
  const scope = kind.namespaced && namespace ? ["namespaces", namespace] : [];
  const parts = [...root, ...scope, kind.plural, name, subresource];
  return `/${parts.flatMap((part) => (part ? [encodeURIComponent(part)] : [])).join("/")}`;
}

/** @param {{ name: string, namespace?: string }} pod @param {string} subresource */
export function podPath(pod, subresource) {
  return apiPath(/** @type {Kind} */ (kinds.get("Pod")), pod, subresource);
}

/** @param {string} name */
export function plural(name) {
  if (name.endsWith("ss")) return `${name}es`;
  return name.endsWith("s") ? name : `${name.replace(/([^aeiou])y$/, "$1ie")}s`;
}

export const OPERATOR = "ClusterOperator.config.openshift.io";
export const VERSION = "ClusterVersion.config.openshift.io";
export const POOL = "MachineConfigPool.machineconfiguration.openshift.io";
export const PROJECT = "Project.project.openshift.io";
export const ROUTE = "Route.route.openshift.io";
export const SCALABLE = ["Deployment.apps", "StatefulSet.apps"];
export const RESTARTABLE = [...SCALABLE, "DaemonSet.apps"];
export const WORKLOADS = [...RESTARTABLE, "CronJob.batch", "Job.batch"];
