// A diagnosis, in the order and the colours of the HTML report.

import { address, objectAddress } from "../core/address.js";
import { h, outsideLink, prose } from "../core/dom.js";
import { count } from "../core/format.js";
import { isLive } from "../core/session.js";
import { likelyKindId } from "../cluster/kinds.js";
import { shortPath } from "../cluster/viewer.js";
import { empty, facts, link, section } from "./parts.js";
import { plainTable } from "./table.js";

/** @typedef {Record<string, any>} Part A part of `analyze`'s JSON. */
/** @typedef {{ headline: string, particulars?: string, about: [string, string][], diagnosis: Part }} Report */

/** The report's own speak of an install. @type {Record<string, string>} */
const LIVE_HEADLINES = {
  healthy: "The cluster is well",
  inconclusive: "Not everything has settled, and nothing shows a cause",
};

/** @param {Report} report */
export function verdict({ headline, particulars, about, diagnosis }) {
  const [cause] = diagnosis.causes;
  const isHealthy = diagnosis.verdict === "healthy";
  const title = (isLive && LIVE_HEADLINES[diagnosis.verdict]) || headline;
  return h(
    "section.verdict",
    { class: cause ? "bad" : isHealthy ? "good" : "busy", "aria-label": "Verdict" },
    h("h2", {}, prose(title)),
    cause && [h("p.faint", {}, particulars), h("p", {}, prose(cause.explanation)), fix(cause)],
    diagnosis.history &&
      h(
        "p",
        {},
        link(
          address(["history"], { fault: diagnosis.history.fault }),
          `This fault has been seen ${count(diagnosis.history.count, "time")}.`,
        ),
      ),
    diagnosis.gaps.map((/** @type {string} */ gap) => h("p", {}, prose(gap))),
    !isLive && facts(about),
  );
}

/** @param {Report} report */
export function grounds({ diagnosis }) {
  const [cause] = diagnosis.causes;
  return [
    diagnosis.chain.length > 1 && section("How it led to the failure", chain(diagnosis.chain)),
    cause && section("Evidence", quotes(cause.evidence, diagnosis)),
  ];
}

/** All that is not about the first cause. @param {Report} report */
export function findings({ diagnosis }) {
  /** @param {string} title @param {Part[]} list @param {string} tone */
  const group = (title, list, tone) =>
    list.length > 0 &&
    h(
      "details.group",
      {},
      h("summary", {}, `${title} (${list.length})`),
      list.map((one) => finding(one, tone, diagnosis)),
    );
  const { floor, missing, workloads, warnings, notes } = diagnosis;
  const remarks = [...notes, ...warnings.slice(0, 100).map((/** @type {Part} */ it) => `${it.file}: ${it.problem}`)];
  const groups = [
    group("Other causes", diagnosis.causes.slice(1), "bad"),
    group("Leads", diagnosis.leads, "lead"),
    group("Symptoms", diagnosis.symptoms, "busy"),
    group("Not judged the cause", diagnosis.setAside, "idle"),
    group("Safe to ignore", diagnosis.noise, "idle"),
    remarks.length > 0 &&
      h(
        "details.group",
        {},
        h("summary", {}, `Notes (${remarks.length})`),
        remarks.map((note) => h("p", {}, note)),
      ),
  ];
  return [
    floor.lastError.length > 0 && section("The installer's last error", quotes(floor.lastError, diagnosis)),
    missing.length > 0 &&
      section(
        "Collect next",
        missing.map((/** @type {Part} */ it) => h("p", {}, prose(it.what), h("br"), h("code", {}, it.how))),
      ),
    workloads.length > 0 && section("Unwell workloads", workloadTable(workloads)),
    groups.some(Boolean) && section("Other findings", groups),
  ];
}

/** @param {Part[]} workloads */
function workloadTable(workloads) {
  /** @param {Part} workload */
  const name = ({ kind, name, namespace }) =>
    link(objectAddress(likelyKindId(kind), { name, namespace }), `${kind} ${name}`);
  /** @type {import("./table.js").Column<Part>[]} */
  const columns = [
    { title: "Workload", class: "name", cell: name },
    { title: "Project", class: "minor", cell: (it) => it.namespace },
    {
      title: "Why, and what to do",
      class: "message",
      cell: (it) => [...prose(it.summary), h("p.reason", {}, prose(it.fix))],
    },
  ];
  return plainTable(columns, workloads);
}

/** @param {Part} cause */
function fix(cause) {
  return h(
    "p",
    {},
    h("strong", {}, "Fix: "),
    prose(cause.fix),
    (cause.links ?? []).map((/** @type {string} */ url) => [" ", outsideLink(url)]),
  );
}

/** @param {string[]} steps */
function chain(steps) {
  const role = (/** @type {number} */ index) =>
    index === 0 ? ["bad", "Root cause"] : index + 1 === steps.length ? ["stage", "In the end"] : ["busy", "Then"];
  return h(
    "ol.chain",
    {},
    steps.map((step, index) => h("li", { class: role(index)[0] }, h("small", {}, role(index)[1]), prose(step))),
  );
}

/** @param {Part} one @param {string} tone @param {Part} diagnosis */
function finding(one, tone, diagnosis) {
  const title = h("h3", {}, prose(one.summary), one.count > 1 && h("span.faint", {}, ` ×${one.count}`));
  const words = tone === "bad" ? [h("p", {}, prose(one.explanation)), fix(one)] : h("p.faint", {}, prose(one.reason));
  return h("article.finding", { class: tone }, title, words, quotes(one.evidence, diagnosis));
}

/** Each cited line opens to show its neighbours. @param {Part[]} evidence @param {Part} diagnosis */
function quotes(evidence, diagnosis) {
  if (!evidence.length) return empty("No line is cited.");
  return evidence.map(({ file, line, text, highlight: [from, to] }) => {
    const encoded = new TextEncoder().encode(text);
    const [before, match, after] = [[0, from], [from, to], [to]].map((span) =>
      new TextDecoder().decode(encoded.subarray(...span)),
    );
    const place = `${shortPath(file)}:${line}`;
    const head = [h("span.place", {}, place), h("samp", {}, before, h("mark", {}, match), after)];
    const passage = diagnosis.detail?.passages.find((/** @type {Part} */ it) => it.file === file && it.line === line);
    if (!passage) return h("div.quote", {}, head);
    /** @param {string} words @param {number} index */
    const numbered = (words, index) =>
      h(
        "div",
        { "data-line": passage.firstLine + index, class: passage.firstLine + index === line && "cited" },
        h("span", {}, words),
      );
    return h("details.quote", {}, h("summary", {}, head), h("div.passage", {}, passage.lines.map(numbered)));
  });
}
