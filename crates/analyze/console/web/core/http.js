// Requests to the server that sent the page.

import { base64url, token } from "./session.js";

/** @typedef {{ method?: string, body?: unknown, headers?: Record<string, string>, signal?: AbortSignal }} Options */

export class RequestError extends Error {
  /** @param {number} status 0 if nothing answered. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {...number} statuses */
export function hasStatus(error, ...statuses) {
  return error instanceof RequestError && statuses.includes(error.status);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * A body that is not a string is sent as JSON.
 * @param {string} path @param {Options} [options]
 */
export async function request(path, { method = "GET", body, headers, signal } = {}) {
  const isJson = body !== undefined && typeof body !== "string";
  const response = await fetch(path, {
    method,
    signal,
    cache: "no-store",
    body: isJson ? JSON.stringify(body) : body,
    headers: { Authorization: `Bearer ${token()}`, ...(isJson && { "Content-Type": "application/json" }), ...headers },
  }).catch(() => {
    throw new RequestError(0, "The server does not answer.");
  });
  if (!response.ok) throw new RequestError(response.status, await refusalOf(response));
  return response;
}

/** The API, Prometheus and Alertmanager each word a refusal in their own way. @param {Response} response */
async function refusalOf(response) {
  const text = await response.text();
  if (!response.headers.get("Content-Type")?.includes("json")) return text.trim() || `Status ${response.status}`;
  const answer = JSON.parse(text);
  return String(answer.message ?? answer.error ?? answer);
}

/** @param {string} path @param {Options} [options] @returns {Promise<any>} */
export async function json(path, options) {
  return (await request(path, options)).json();
}

/**
 * For objects that are sent back: a plain number would round an integer of 64 bits.
 * @param {string} path @param {Options} [options] @returns {Promise<any>}
 */
export async function exactJson(path, options) {
  /** @type {(key: string, value: any, context?: any) => any} */
  const keep = (_key, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? /** @type {any} */ (JSON).rawJSON(context.source) : value;
  return JSON.parse(await (await request(path, options)).text(), keep);
}

/**
 * A browser cannot set a WebSocket's headers, so the API takes the token as a protocol.
 * @param {string} path @param {string} protocol
 */
export function socket(path, protocol) {
  const credential = `base64url.bearer.authorization.k8s.io.${base64url(new TextEncoder().encode(token()))}`;
  const opened = new WebSocket(`wss://${location.host}${path}`, [protocol, credential]);
  opened.binaryType = "arraybuffer";
  return opened;
}

/**
 * Leaves out the parameters that are empty.
 * @param {string} path @param {Record<string, string | number | boolean | null | undefined>} parameters
 */
export function withQuery(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length ? `${path}?${query}` : path;
}
