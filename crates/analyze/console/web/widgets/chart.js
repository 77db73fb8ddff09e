// Series over time.

import { h, redraw } from "../core/dom.js";
import { number } from "../core/format.js";
import { repeat } from "../core/time.js";
import { range } from "../cluster/monitoring.js";
import { empty, failure, loading } from "./parts.js";

/** @import { Labels, Range, Series } from "../cluster/monitoring.js" */
/** @typedef {{ title?: string, query: string, project?: string, seconds?: number, format?: (value: number) => string }} Graph */

const MOST_SERIES = 30;
const COLORS = ["--blue", "--green", "--violet", "--amber", "--red", "--faint"];

/** @param {Graph} graph @param {AbortSignal} signal */
export function chart({ title, query, project, seconds = 1800, format = number }, signal) {
  const body = h("div", {}, loading());
  repeat(15_000, signal, async () => {
    try {
      const found = await range(query, project, seconds);
      /** @param {number} time */
      const draw = (time) => redraw(body, drawing(found, time, format, draw));
      if (found.series.some(({ points }) => points.length)) draw(found.end);
      else redraw(body, empty("There are no samples in this time. Those of a new pod take a minute to come."));
    } catch (error) {
      redraw(body, failure(error));
    }
  });
  return h("figure.chart", { "aria-label": title }, title && h("figcaption", {}, title), body);
}

/** @param {Range} found @param {number} time The legend's. @param {(value: number) => string} format @param {(time: number) => void} pointAt */
function drawing({ series: all, start, end, step }, time, format, pointAt) {
  const series = all.slice(0, MOST_SERIES);
  const values = series.flatMap(({ points }) => points.map(([, value]) => value));
  const low = Math.min(0, ...values);
  const high = Math.max(0, ...values) || (low < 0 ? 0 : 1);
  const x = (/** @type {number} */ at) => (((at - start) / (end - start)) * 100).toFixed(2);
  const y = (/** @type {number} */ value) => (100 - ((value - low) / (high - low)) * 100).toFixed(2);
  const tone = (/** @type {number} */ index) => ({ "--tone": `var(${COLORS[index % COLORS.length]})` });
  // A gap in the samples is a gap in the line, and a lone sample is a dot.
  const path = (/** @type {Series} */ { points }) =>
    points
      .map(([at, value], index) => `${at - points[index - 1]?.[0] < step * 1.5 ? "L" : "M"}${x(at)} ${y(value)}h0`)
      .join("");
  const lines = series.map((one, index) => h("path", { d: path(one), style: tone(index) }));
  const pointer = {
    onpointermove: (/** @type {any} */ event) => {
      const box = event.currentTarget.getBoundingClientRect();
      pointAt(start + ((event.clientX - box.left) / box.width) * (end - start));
    },
    onpointerleave: () => pointAt(end),
  };
  const rule = time < end && h("line", { x1: x(time), x2: x(time), y1: 0, y2: 100 });
  const entry = (/** @type {Series} */ { labels, points }, /** @type {number} */ index) => {
    const point = points.find(([at]) => Math.abs(at - time) <= step / 2);
    return h("li", { style: tone(index) }, h("span", {}, nameOf(labels)), h("b", {}, point ? format(point[1]) : "–"));
  };
  return [
    h(
      "div.plot",
      {},
      h(
        "div.values",
        {},
        [high, (high + low) / 2, low].map((value) => h("span", {}, format(value))),
      ),
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true", ...pointer }, lines, rule),
      h(
        "div.times",
        {},
        [start, (start + end) / 2, end].map((at) => h("span", {}, clock(at, end - start))),
      ),
    ),
    h("ul.legend", {}, series.map(entry)),
    all.length > MOST_SERIES && h("p.faint", {}, `These are the first ${MOST_SERIES} of ${all.length} series.`),
  ];
}

/** @param {number} time @param {number} span */
function clock(time, span) {
  const weekday = span > 43_200 ? "short" : undefined;
  return new Date(time * 1000).toLocaleString("en-GB", { weekday, hour: "2-digit", minute: "2-digit" });
}

/** @param {Labels} labels */
function nameOf({ __name__: metric = "", ...labels }) {
  const pairs = Object.entries(labels);
  if (!metric && pairs.length < 2) return pairs[0]?.[1] ?? "value";
  return `${metric}{${pairs.map(([name, value]) => `${name}="${value}"`).join(", ")}}`;
}
