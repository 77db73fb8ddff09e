// The commonest faults in the history database, and their runs.

import { address } from "../core/address.js";
import { h, outsideLink, prose } from "../core/dom.js";
import { count, time } from "../core/format.js";
import { json } from "../core/http.js";
import { empty, facts, heading, link, section } from "../widgets/parts.js";
import { Table, plainTable } from "../widgets/table.js";

/** @typedef {{ name: string, count: number }} Tally */
/** @typedef {Record<string, any> & { days: Tally[] }} Fault */

const BARS = 40;

/** @param {import("../core/address.js").Visit} visit */
export async function historyPage({ query, signal }) {
  const id = query.get("fault");
  if (id) return faultPage(await json(`/console/api/faults/${encodeURIComponent(id)}`, { signal }));
  /** @type {Fault[]} */
  const faults = await json("/console/api/faults", { signal });
  const period = periodOf(faults);
  /** @type {import("../widgets/table.js").Column<Fault>[]} */
  const columns = [
    {
      title: "Fault",
      class: "message",
      cell: (fault) => link(address(["history"], { fault: fault.id }), prose(fault.summary)),
    },
    { title: "Runs", class: "time", cell: (fault) => fault.count },
    { title: period.length ? period.join(" to ") : "Over time", class: "trend", cell: (fault) => bars(fault, period) },
    { title: "Last seen", class: "time minor", cell: (fault) => time(fault.lastSeen) },
  ];
  const table = faults.length
    ? plainTable(columns, faults)
    : empty(prose("No run has a fault yet. `garboard history add` stores runs."));
  return { title: "History", body: [heading("The commonest faults"), table] };
}

/** @param {{ fault: Fault, runs: any[] }} found */
function faultPage({ fault, runs }) {
  const tallies = (/** @type {Tally[]} */ list) => list.map(({ name, count }) => `${name} (${count})`).join(", ");
  /** @type {Table<any>} */
  const table = new Table([
    { title: "Run", class: "name", cell: (run) => run.run },
    { title: "Time", class: "time", cell: (run) => time(run.time) },
    ...["Version", "Platform", "Job"].map((title) => ({
      title,
      class: "minor",
      cell: (/** @type {any} */ run) => run[title.toLowerCase()],
    })),
  ]);
  table.show(runs);
  const period = periodOf([fault]);
  const body = [
    heading(prose(fault.summary), null, link(address(["history"]), "History")),
    facts([
      ["Seen", count(fault.count, "time")],
      ["Rule", fault.rule],
      ["Versions", tallies(fault.versions)],
      ["Platforms", tallies(fault.platforms)],
      ["Bugs", fault.links.length > 0 && fault.links.map((/** @type {string} */ url) => h("p", {}, outsideLink(url)))],
    ]),
    period.length > 0 && section(period.join(" to "), h("div.large", {}, bars(fault, period))),
    section(runs.length < fault.count ? `The latest ${runs.length} runs` : "Runs", table.element),
  ];
  return { title: "History", body };
}

/** The first and the last day, if any run has a date. @param {Fault[]} faults */
function periodOf(faults) {
  const days = faults.flatMap(({ days }) => days.map(({ name }) => name)).sort();
  return days.length ? [days[0], days[days.length - 1]] : [];
}

/** @param {Fault} fault @param {string[]} period */
function bars({ days }, [first, last]) {
  if (!days.length) return h("span.faint", {}, "No run has a date");
  const day = (/** @type {string} */ name) => (Date.parse(name) - Date.parse(first)) / 86_400_000;
  const width = Math.ceil((day(last) + 1) / BARS);
  const sums = Array(Math.floor(day(last) / width) + 1).fill(0);
  for (const { name, count } of days) sums[Math.floor(day(name) / width)] += count;
  const most = Math.max(...sums);
  const label = `At most ${count(most, "run")} in ${count(width, "day")}`;
  return h(
    "div.bars",
    { role: "img", "aria-label": label, title: label },
    sums.map((sum) => h("div", { style: { "--share": sum / most } })),
  );
}
