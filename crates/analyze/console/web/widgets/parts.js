// Small pieces that all pages share.

import { h } from "../core/dom.js";
import { duration, time } from "../core/format.js";
import { hasStatus, messageOf } from "../core/http.js";
import { isLive } from "../core/session.js";

/** @import { Child } from "../core/dom.js" */

/** Its shape differs by tone too, for those who cannot tell the colours. @param {import("../cluster/health.js").Health} health */
export function badge({ tone, label }) {
  return label && h("span.badge", { class: tone }, label);
}

/** @param {string} href @param {...Child} text */
export function link(href, ...text) {
  return h("a", { href }, ...text);
}

/** An age means nothing in files that were gathered long ago. @param {string | undefined} stamp */
export function when(stamp) {
  if (typeof stamp !== "string") return "";
  const text = isLive ? duration((Date.now() - Date.parse(stamp)) / 1000) : time(stamp);
  return h("time", { datetime: stamp, title: time(stamp) }, text);
}

/** @param {Child} title @param {Child} [tools] @param {Child} [above] */
export function heading(title, tools, above) {
  const name = h("div", {}, above && h("p.crumbs", {}, above), h("h1", { tabindex: -1 }, title));
  return h("header.heading", {}, name, h("div.tools", {}, tools));
}

/** @param {string} title @param {...Child} content */
export function section(title, ...content) {
  return h("section", { "aria-label": title }, h("h2", {}, title), ...content);
}

/** Leaves out what has no value. @param {[string, Child][]} pairs */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    {},
    known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @param {Record<string, string> | undefined} map */
export function labels(map) {
  const chips = Object.entries(map ?? {}).map(([key, value]) =>
    h("span.chip", {}, value === "" ? key : `${key}=${value}`),
  );
  return chips.length > 0 && h("span.chips", {}, chips);
}

/** @param {...Child} advice */
export function empty(...advice) {
  return h("p.empty", {}, ...advice);
}

export function loading(text = "Loading…") {
  return h("p.empty.loading", {}, text);
}

/** @param {unknown} error */
export function failure(error) {
  const lead = hasStatus(error, 403) && h("strong", {}, "You have no right to this. ");
  return h("p.notice.bad", { role: "alert" }, lead, messageOf(error));
}

/** @param {string} name @param {HTMLElement} control */
export function field(name, control) {
  return h("label.field", {}, h("span", {}, name), control);
}

/** @param {string} name @param {import("../core/dom.js").Attributes} attributes */
export function checkbox(name, attributes) {
  return h("label.check", {}, h("input", { type: "checkbox", ...attributes }), name);
}

/**
 * @param {string} name @param {[value: string, label: string][]} options @param {string} chosen
 * @param {(value: string) => void} [choose] @returns {HTMLSelectElement}
 */
export function select(name, options, chosen, choose) {
  const onchange = (/** @type {any} */ event) => choose?.(event.target.value);
  const items = options.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", { "aria-label": name, onchange }, items);
}

/** @param {string} name @param {number} used @param {number} total @param {string} text */
export function gauge(name, used, total, text) {
  const share = total > 0 ? Math.min(1, used / total) : 0;
  const bar = h("div.bar", { style: { "--share": share }, "aria-hidden": "true" });
  return h("div.gauge", {}, h("p", {}, h("span", {}, name), h("span.faint", {}, text)), bar);
}
