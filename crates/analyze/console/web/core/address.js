// The pages' addresses. All that a page shows follows from its address, so it can be shared.

import { withQuery } from "./http.js";

export const ROOT = "/console/";

/** @typedef {{ parts: string[], query: URLSearchParams, signal: AbortSignal }} Visit `signal` ends with the visit. */
/** @typedef {{ title: string, body: import("./dom.js").Child[] }} Page */
/** @typedef {Parameters<typeof withQuery>[1]} Query */

/** @param {(string | undefined)[]} parts @param {Query} [query] */
export function address(parts, query = {}) {
  return withQuery(ROOT + parts.flatMap((part) => (part ? [encodeURIComponent(part)] : [])).join("/"), query);
}

/** @param {string} kind As `Deployment.apps`. @param {string} [project] */
export function listAddress(kind, project) {
  return address(["objects", kind], { project });
}

/** @param {string} kind @param {{ name: string, namespace?: string }} metadata @param {Query} [query] */
export function objectAddress(kind, { name, namespace }, query) {
  return address(["objects", kind, namespace, name], query);
}

/** This page's address, with some parameters changed. @param {Query} changes */
export function changed(changes) {
  return withQuery(location.pathname, { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });
}

/** The address of the page that is shown. After Back, the browser's has already changed. */
let shown = "";

/** Notes what the page already shows. @param {Query} changes */
export function remember(changes) {
  history.replaceState(null, "", (shown = changed(changes)));
}

/** A page with unsaved work cancels `leaving`. */
function mayLeave() {
  return dispatchEvent(new Event("leaving", { cancelable: true }));
}

function arrive() {
  shown = location.href;
  dispatchEvent(new Event("arrived"));
}

/** @param {string} url */
export function go(url) {
  if (!mayLeave()) return;
  history.pushState(null, "", url);
  arrive();
}

/** Fires `arrived` on the window, now and whenever the address changes. */
export function startNavigation() {
  addEventListener("popstate", () => (mayLeave() ? arrive() : history.pushState(null, "", shown)));
  addEventListener("click", (event) => {
    const anchor = event.target instanceof Element && event.target.closest(`a[href^="${ROOT}"]`);
    if (!(anchor instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(anchor.href);
  });
  arrive();
}
