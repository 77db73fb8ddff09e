// The changes that a person can make to an object.

import { RequestError, exactJson, hasStatus, json, request, withQuery } from "../core/http.js";
import { apiPath, findKind, kindId } from "./kinds.js";

/** @import { Kind, Resource } from "./kinds.js" */

/** A field that the API does not know is an error, where it would otherwise be dropped. */
const WRITE = { fieldManager: "console", fieldValidation: "Strict" };

/** @param {string} path @param {Resource} body */
function patch(path, body) {
  const headers = { "Content-Type": "application/merge-patch+json" };
  return json(withQuery(path, WRITE), { method: "PATCH", body, headers });
}

/** @param {Kind} kind @param {Resource} workload @param {number} replicas */
export function scale(kind, workload, replicas) {
  return patch(apiPath(kind, workload.metadata, "scale"), { spec: { replicas } });
}

/** As `kubectl rollout restart` does it. @param {Kind} kind @param {Resource} workload */
export function restart(kind, workload) {
  const annotations = { "kubectl.kubernetes.io/restartedAt": new Date().toISOString() };
  return patch(apiPath(kind, workload.metadata), { spec: { template: { metadata: { annotations } } } });
}

/** @param {string} node @param {boolean} unschedulable */
export function cordon(node, unschedulable) {
  return patch(`/api/v1/nodes/${encodeURIComponent(node)}`, { spec: { unschedulable } });
}

/** Never a newer object of the same name. @param {Kind} kind @param {Resource} object */
export function remove(kind, { metadata }) {
  const body = { propagationPolicy: "Background", preconditions: { uid: metadata.uid } };
  return request(apiPath(kind, metadata), { method: "DELETE", body });
}

/** @param {string} name @param {string} displayName */
export function createProject(name, displayName) {
  const body = { apiVersion: "project.openshift.io/v1", kind: "ProjectRequest", metadata: { name }, displayName };
  return json("/apis/project.openshift.io/v1/projectrequests", { method: "POST", body });
}

/** @param {Resource} object */
export async function toYaml(object) {
  return (await request("/console/api/yaml", { method: "POST", body: object })).text();
}

/** @param {string} text @returns {Promise<Resource[]>} */
export function fromYaml(text) {
  return exactJson("/console/api/objects", { method: "POST", body: text });
}

/** What a person may change of an object. @param {Resource} object @returns {Resource} */
export function editable({ status, metadata, ...rest }) {
  const { managedFields, resourceVersion, generation, creationTimestamp, uid, ...own } = metadata;
  return { ...rest, metadata: own };
}

/**
 * Fails with 409 if anybody has edited the object since `base`. A change of its status is no edit.
 * @param {Kind} kind @param {Resource} base @param {Resource} edited
 */
export async function save(kind, base, edited) {
  const path = apiPath(kind, base.metadata);
  const current = await exactJson(path);
  if (current.metadata.uid !== base.metadata.uid || isEdited(base, current)) {
    throw new RequestError(409, "Somebody else has changed this object since you began. Nothing was saved.");
  }
  const { uid, resourceVersion } = current.metadata;
  const body = { status: current.status, ...edited, metadata: { ...edited.metadata, uid, resourceVersion } };
  return exactJson(withQuery(path, WRITE), { method: "PUT", body });
}

/** @param {Resource} base @param {Resource} current */
export function isEdited(base, current) {
  return JSON.stringify(editable(base)) !== JSON.stringify(editable(current));
}

/**
 * Applies on the server, as `kubectl apply --server-side` does.
 * @param {Resource} object @param {{ project: string, force: boolean }} options
 * @returns {Promise<{ kind: Kind, metadata: any, isNew: boolean, warning: string | null }>}
 */
export async function apply(object, { project, force }) {
  const known = await findKind(kindId(object.kind, object.apiVersion));
  if (!known) throw new Error(`The cluster has no kind ${object.kind} in ${object.apiVersion}.`);
  const kind = { ...known, version: object.apiVersion.split("/").at(-1) };
  const namespace = object.metadata.namespace ?? project;
  if (kind.namespaced && !namespace) throw new Error("It has no namespace, and no project is chosen.");
  const path = withQuery(apiPath(kind, { namespace, name: object.metadata.name }), { ...WRITE, force });
  const response = await request(path, {
    method: "PATCH",
    body: object,
    headers: { "Content-Type": "application/apply-patch+yaml" },
  });
  return {
    kind,
    metadata: (await response.json()).metadata,
    isNew: response.status === 201,
    warning: warningOf(response),
  };
}

/** Such as Pod Security's, of a workload whose pods it will refuse. @param {Response} response */
function warningOf(response) {
  return response.headers.get("Warning")?.replaceAll("299 - ", "").replaceAll('\\"', "'").replaceAll('"', "") ?? null;
}

/** @param {unknown} error */
export function isConflict(error) {
  return hasStatus(error, 409);
}
