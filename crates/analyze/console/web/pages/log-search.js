// Searches every log in the files.

import { address, go } from "../core/address.js";
import { h, marked, redraw } from "../core/dom.js";
import { count, time } from "../core/format.js";
import { json, withQuery } from "../core/http.js";
import { shortPath } from "../cluster/viewer.js";
import { checkbox, empty, failure, field, heading, link, loading } from "../widgets/parts.js";
import { Table } from "../widgets/table.js";

/** @typedef {{ file: string, line: number, time?: string, host?: string, unit?: string, text: string }} Line */

const FIELDS = ["text", "host", "unit", "since", "until", "errors", "file"];
const LINES_BEFORE = 15;

/** @param {import("../core/address.js").Visit} visit */
export function logSearchPage({ query, signal }) {
  const asked = Object.fromEntries(FIELDS.map((name) => [name, query.get(name) ?? ""]));
  const cited = Number(query.get("line"));
  const results = h("div", {}, loading("Searching…"));
  const files = json("/console/api/files", { signal });
  const search = () =>
    json(withQuery("/console/api/lines", { ...asked, fromLine: cited && Math.max(1, cited - LINES_BEFORE) }), {
      signal,
    });
  const shown = Object.values(asked).some(Boolean)
    ? search().then((found) => lineTable(found, asked.text, cited))
    : files.then(fileTable);
  shown.then(
    (element) => results.replaceChildren(element),
    (error) => redraw(results, failure(error)),
  );
  return { title: "Logs", body: [heading("Logs"), form(asked, files), results] };
}

/** @param {Record<string, string>} asked @param {Promise<any[]>} files */
function form(asked, files) {
  /** @param {string} title @param {string} name @param {import("../core/dom.js").Attributes} more */
  const input = (title, name, more) => field(title, h("input", { name, value: asked[name], ...more }));
  const suggestions = ["hosts", "units"].map((id) => h("datalist", { id }));
  files.then(
    (all) =>
      suggestions.forEach((list) =>
        redraw(
          list,
          [...new Set(all.flatMap((file) => file[list.id]))].sort().map((value) => h("option", { value })),
        ),
      ),
    () => undefined,
  );
  const onsubmit = (/** @type {any} */ event) => {
    event.preventDefault();
    go(
      address(
        ["logs"],
        Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, String(value).trim()])),
      ),
    );
  };
  return h(
    "form.toolbar.fields",
    { onsubmit },
    input("Text", "text", { type: "search" }),
    input("Host", "host", { list: "hosts" }),
    input("Unit or pod", "unit", { list: "units" }),
    input("File", "file", {}),
    input("From", "since", { placeholder: "2031-03-04 05:06" }),
    input("Until", "until", { placeholder: "2031-03-04 05:30" }),
    checkbox("Only errors", { name: "errors", value: "true", checked: Boolean(asked.errors) }),
    h("button.primary", {}, "Search"),
    suggestions,
  );
}

/** @param {{ lines: Line[], isCut: boolean }} found @param {string} text @param {number} cited */
function lineTable({ lines, isCut }, text, cited) {
  /** @type {Table<Line>} */
  const table = new Table([
    {
      title: "Time",
      class: "time minor",
      cell: (it) => time(it.time),
      key: (it) => (it.time ?? "").replace(/^(\d{4}|-)/, ""),
    },
    {
      title: "From",
      class: "minor origin",
      cell: (it) => [it.unit, h("p.reason", {}, it.host)],
      key: (it) => `${it.host} ${it.unit}`,
    },
    {
      title: "Text",
      class: "message",
      cell: (it) => h("samp", {}, it.line === cited ? h("mark", {}, it.text) : marked(it.text, text)),
    },
    {
      title: "Line",
      class: "time",
      cell: ({ file, line }) => h("a", { href: address(["logs"], { file, line }), title: file }, line),
    },
  ]);
  table.show(lines, empty("No line matches. A search by time leaves out the lines that have none."));
  const total = isCut
    ? `The first ${count(lines.length, "line")}. Narrow the search to see the others.`
    : count(lines.length, "line");
  return h("div", {}, lines.length > 0 && h("p.faint", { role: "status" }, total), table.element);
}

/** @param {any[]} files */
function fileTable(files) {
  /** @type {Table<any>} */
  const table = new Table([
    {
      title: "File",
      class: "message",
      cell: ({ file }) => link(address(["logs"], { file }), shortPath(file)),
      key: (it) => it.file,
    },
    { title: "Lines", class: "time", cell: (it) => it.lines.toLocaleString("en"), key: (it) => -it.lines },
    { title: "From", class: "time minor", cell: (it) => time(it.from) },
    { title: "Until", class: "time minor", cell: (it) => time(it.to) },
  ]);
  table.show(files, empty("None of the files is a log."));
  return table.element;
}
