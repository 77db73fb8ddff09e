// Who is looking, and what this cluster can show them.

import { hasStatus, json } from "../core/http.js";
import { isLive } from "../core/session.js";
import { PROJECT, apiPath, discover, kinds } from "./kinds.js";

export const viewer = {
  /** The cluster's domain, or the path that was opened. */
  source: "",
  user: "",
  seesCluster: true,
  hasMonitoring: false,
  hasHistory: false,
};

export async function loadViewer() {
  Object.assign(viewer, await json("/console/api/about"));
  const [seesCluster] = await Promise.all([!isLive || may("list", "", "nodes"), discover()]);
  viewer.seesCluster = seesCluster;
}

/** In the whole cluster. @param {string} verb @param {string} group @param {string} resource @returns {Promise<boolean>} */
export async function may(verb, group, resource) {
  const [name, subresource] = resource.split("/");
  const body = { spec: { resourceAttributes: { verb, group, resource: name, subresource } } };
  return (await json("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", { method: "POST", body })).status
    .allowed;
}

/** A cluster without the capability, and a must-gather, have only namespaces. */
export function projectKind() {
  return isLive && kinds.has(PROJECT) ? PROJECT : "Namespace";
}

/** @returns {Promise<string[]>} */
export async function projectNames() {
  const kind = kinds.get(projectKind());
  /** @param {unknown} error */
  const noneIfForbidden = (error) => (hasStatus(error, 403) ? undefined : Promise.reject(error));
  const list = kind && (await json(apiPath(kind)).catch(noneIfForbidden));
  return (list?.items ?? []).map((/** @type {any} */ project) => project.metadata.name);
}

/** Without the part that all files share. @param {string} file */
export function shortPath(file) {
  return file.replace(`${viewer.source}/`, "").replace(/^log-bundle-\d+\//, "");
}
