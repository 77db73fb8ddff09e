// What happened to the installer, each host and each operator, on one axis of time.

import { address } from "../core/address.js";
import { h, prose } from "../core/dom.js";
import { time } from "../core/format.js";
import { json } from "../core/http.js";
import { empty, heading, link, section } from "../widgets/parts.js";
import { plainTable } from "../widgets/table.js";

/** @typedef {{ from: string, to: string, what: string, role: string }} Span */
/** @typedef {{ name: string, spans: Span[] }} Lane */

/** The roles that are drawn, each with its tone. The others may be weeks older than the failure. @type {Record<string, string>} */
const TONES = { cause: "bad", symptom: "busy", stage: "stage", lead: "lead" };

/** @param {import("../core/address.js").Visit} visit */
export async function timelinePage({ signal }) {
  const { diagnosis } = await json("/console/api/diagnosis", { signal });
  /** @type {import("../widgets/table.js").Column<any>[]} */
  const columns = [
    { title: "Time", class: "time", cell: (event) => time(event.time) },
    { title: "Host", class: "minor", cell: (event) => event.host },
    { title: "What happened", class: "message", cell: (event) => prose(event.what) },
    { title: "", class: "actions", cell: ({ file, line }) => link(address(["logs"], { file, line }), "Line") },
  ];
  const steps = diagnosis.timeline.length
    ? section("In order", plainTable(columns, diagnosis.timeline))
    : empty("Nothing that went wrong has a time.");
  return { title: "Timeline", body: [heading("Timeline"), lanes(diagnosis.detail?.lanes ?? []), steps] };
}

/** @param {Lane[]} all */
function lanes(all) {
  const drawn = all
    .map(({ name, spans }) => ({ name, spans: spans.filter(({ role }) => role in TONES) }))
    .filter(({ spans }) => spans.length);
  const spans = drawn.flatMap((lane) => lane.spans);
  const firm = spans.filter(({ role }) => role !== "lead");
  const stamps = (firm.length ? firm : spans).flatMap(({ from, to }) => [from, to]);
  if (!stamps.length) return null;
  // A time without a year takes that of the others. One without a zone is placed as it is printed.
  const year = stamps.find((stamp) => !stamp.startsWith("-"))?.slice(0, 4) ?? "2000";
  const instant = (/** @type {string} */ stamp) => Date.parse(stamp.replace(/^-/, year).replace(/Z?$/, "Z"));
  const ordered = stamps.sort((a, b) => instant(a) - instant(b));
  const [first, last] = [ordered[0], ordered[ordered.length - 1]];
  const place = (/** @type {string} */ stamp) =>
    Math.max(0, Math.min(1, (instant(stamp) - instant(first)) / (instant(last) - instant(first) || 1)));
  /** @param {Span} span */
  const row = ({ from, to, what, role }) =>
    h(
      "div.span",
      {
        class: TONES[role],
        title: `${what}\n${time(from)} to ${time(to)}`,
        style: { "--from": place(from), "--to": place(to) },
      },
      h("span", {}, prose(what)),
      h("div"),
    );
  const legend = Object.entries(TONES).map(([role, tone]) => h("span.badge", { class: tone }, role));
  const axis = h("div.axis", {}, h("span", {}, time(first)), h("span", {}, time(last)));
  return [
    h("p.links", {}, legend),
    h(
      "div.lanes",
      {},
      axis,
      drawn.map(({ name, spans }) => [h("h2", {}, name), ...spans.map(row)]),
    ),
  ];
}
