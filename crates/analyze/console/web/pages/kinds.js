// Every kind that can be listed, custom resources included.

import { listAddress } from "../core/address.js";
import { h } from "../core/dom.js";
import { discover, kinds } from "../cluster/kinds.js";
import { empty, heading, link } from "../widgets/parts.js";
import { Table } from "../widgets/table.js";

export async function kindsPage() {
  await discover();
  const listed = [...kinds.values()]
    .filter(({ verbs }) => verbs.includes("list"))
    .sort((a, b) => a.id.localeCompare(b.id));
  /** @type {Table<import("../cluster/kinds.js").Kind>} */
  const table = new Table([
    { title: "Kind", class: "name", cell: (kind) => link(listAddress(kind.id), kind.name), key: (kind) => kind.name },
    { title: "Group", cell: (kind) => kind.group || "core", key: (kind) => kind.group },
    { title: "Version", class: "minor", cell: (kind) => kind.version },
    { title: "Scope", class: "minor", cell: (kind) => (kind.namespaced ? "Project" : "Cluster") },
  ]);
  /** @param {string} text */
  const show = (text) =>
    table.show(
      listed.filter(({ id }) => id.toLowerCase().includes(text.trim().toLowerCase())),
      empty("No kind matches."),
    );
  show("");
  const search = h("input", {
    type: "search",
    "aria-label": "Filter",
    placeholder: "Filter by kind or group",
    oninput: (/** @type {any} */ event) => show(event.target.value),
  });
  return { title: "All kinds", body: [heading("All kinds"), h("div.toolbar", {}, search), table.element] };
}
