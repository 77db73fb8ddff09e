// Lists of objects that keep up with the cluster.

import { connection } from "../core/connection.js";
import { hasStatus, json, socket, withQuery } from "../core/http.js";
import { isLive } from "../core/session.js";
import { coalesced, pause, repeat } from "../core/time.js";
import { apiPath, kinds } from "./kinds.js";

/** @import { Kind, Resource } from "./kinds.js" */
/** @typedef {{ namespace?: string, fieldSelector?: string }} Scope */

/** The first page is small, so that it shows at once. */
const FIRST_PAGE = 200;
const LATER_PAGE = 1000;
/** The add-on server's groups have no watch over a WebSocket. */
const POLLED_GROUPS = ["project.openshift.io", "oauth.openshift.io", "metrics.k8s.io"];

export class Watch {
  /** @type {Resource[]} */
  items = [];
  isComplete = false;
  /** Why the items are missing, or out of date. @type {unknown} */
  error;

  /** @type {Map<string, Resource>} */
  #objects = new Map();
  #version = "";
  /** @type {(() => void)[]} */
  #listeners = [];
  #announce = coalesced(30, () => {
    this.items = [...this.#objects.values()];
    this.isComplete = this.#isListed;
    this.#listeners.forEach((listener) => listener());
  });
  #isListed = false;

  /** A kind that the cluster lacks has no items. @param {string} id @param {Scope} scope @param {AbortSignal} signal */
  constructor(id, scope, signal) {
    this.id = id;
    this.scope = scope;
    this.signal = signal;
    const kind = kinds.get(id);
    if (kind) this.#follow(kind);
    else this.#isListed = true;
    // Ages go on growing.
    repeat(20_000, signal, this.#announce);
  }

  /** @param {() => void} listener */
  subscribe(listener) {
    this.#listeners.push(() => this.signal.aborted || listener());
    this.#announce();
  }

  /** @param {Kind} kind */
  async #follow(kind) {
    const isWatched = kind.verbs.includes("watch") && !POLLED_GROUPS.includes(kind.group);
    while (!this.signal.aborted) {
      try {
        await this.#list(kind);
        if (!isLive) return;
        while (isWatched && (await this.#stream(kind))) await pause(1000, this.signal);
      } catch (error) {
        if (hasStatus(error, 403, 404)) this.#objects.clear();
        // The frame's own notice says that the connection or the session is lost.
        if (!this.#isListed || !hasStatus(error, 0, 401)) this.error = error;
        this.#announce();
      }
      await pause(3000, this.signal);
    }
  }

  /** @param {Kind} kind */
  async #list(kind) {
    const objects = new Map();
    const { fieldSelector } = this.scope;
    let next = "";
    do {
      const query = { fieldSelector, limit: next ? LATER_PAGE : FIRST_PAGE, continue: next };
      const page = await json(withQuery(apiPath(kind, this.scope), query), { signal: this.signal });
      for (const item of page.items ?? []) objects.set(keyOf(item), slimmed(item));
      next = page.metadata?.continue;
      this.#version = page.metadata?.resourceVersion;
      // A list that is read again is not shown by halves.
      if (!next || !this.#isListed) this.#objects = objects;
      this.#isListed ||= !next;
      this.error = undefined;
      this.#announce();
    } while (next);
  }

  /** Ends with whether the next stream can go on from this one. @param {Kind} kind @returns {Promise<boolean>} */
  #stream(kind) {
    if (this.signal.aborted) return Promise.resolve(false);
    const { fieldSelector } = this.scope;
    const query = { fieldSelector, watch: true, allowWatchBookmarks: true, resourceVersion: this.#version };
    const stream = socket(withQuery(apiPath(kind, this.scope), query), "json");
    const done = new AbortController();
    return new Promise((resolve) => {
      /** @param {boolean} canResume */
      const end = (canResume) => {
        done.abort();
        stream.close();
        resolve(canResume);
      };
      this.signal.addEventListener("abort", () => end(false), { signal: done.signal });
      connection.addEventListener("restored", () => end(false), { signal: done.signal });
      stream.onclose = (event) => end(event.wasClean);
      stream.onmessage = ({ data }) => {
        const { type, object } = JSON.parse(data);
        if (type === "ERROR") return end(false);
        this.#version = object.metadata.resourceVersion;
        if (type === "DELETED") this.#objects.delete(keyOf(object));
        else if (type !== "BOOKMARK") this.#objects.set(keyOf(object), slimmed(object));
        this.#announce();
      };
    });
  }
}

/** @param {Resource} object */
function keyOf({ metadata }) {
  return `${metadata.namespace}/${metadata.name}`;
}

/** @param {Resource} object */
function slimmed(object) {
  delete object.metadata.managedFields;
  return object;
}

/** @param {Record<string, string>} fields */
export function fieldSelector(fields) {
  return Object.entries(fields)
    .map(([name, value]) => `${name}=${value.replace(/[\\,=]/g, "\\$&")}`)
    .join(",");
}
