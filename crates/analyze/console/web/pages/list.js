// The objects of any one kind.

import { address, remember } from "../core/address.js";
import { h, redraw } from "../core/dom.js";
import { isLive } from "../core/session.js";
import { isUnwell } from "../cluster/health.js";
import { OPERATOR, POOL, findKind, plural } from "../cluster/kinds.js";
import { Watch } from "../cluster/watch.js";
import { columnsOf } from "../widgets/columns.js";
import { objectTable } from "../widgets/object-table.js";
import { checkbox, empty, heading, link } from "../widgets/parts.js";
import { noProjectYet, projectChoice } from "../widgets/project-choice.js";

const TITLES = new Map([
  [OPERATOR, "Operators"],
  [POOL, "Pools"],
]);

/** @param {string} id */
export function titleOf(id) {
  return TITLES.get(id) ?? plural(id.split(".")[0]);
}

/** @param {string} id */
export function unknownKind(id) {
  const text = isLive ? `This cluster has no kind ${id}. ` : `The files hold no ${id}. `;
  return {
    title: titleOf(id),
    body: [heading(titleOf(id)), empty(text, link(address(["kinds"]), "See the kinds that there are."))],
  };
}

/** @param {import("../widgets/columns.js").Row} row */
function searchedText({ object: { metadata, message, involvedObject, spec }, health }) {
  const labels = Object.entries(metadata.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  return [metadata.name, metadata.namespace, health.label, message, involvedObject?.name, spec?.nodeName, ...labels]
    .join(" ")
    .toLowerCase();
}

/** @param {import("../core/address.js").Visit} visit */
export async function listPage({ parts: [id = ""], query, signal }) {
  const kind = await findKind(id);
  if (!kind) return unknownKind(id);
  const title = titleOf(id);
  const choice = kind.namespaced ? await projectChoice({ query, signal }) : undefined;
  if (choice?.hasNone) return { title, body: [heading(title), noProjectYet()] };

  const watch = new Watch(id, { namespace: choice?.project }, signal);
  const filter = { filter: query.get("filter") ?? "", unwell: query.has("unwell") };
  const total = h("span.faint", { role: "status" });
  const { element, draw } = objectTable([watch], columnsOf(id, kind.namespaced && !choice?.project), {
    none: "Nothing here matches.",
    keep: (row) => {
      const words = filter.filter.toLowerCase().split(" ").filter(Boolean);
      return (!filter.unwell || isUnwell(row.health)) && words.every((word) => searchedText(row).includes(word));
    },
    onDrawn: ({ length }) => {
      const all = watch.items.length.toLocaleString("en");
      redraw(
        total,
        length < watch.items.length && `${length.toLocaleString("en")} of `,
        all,
        watch.isComplete ? " in all" : " so far",
      );
    },
  });
  /** @param {Partial<typeof filter>} change */
  const refilter = (change) => {
    remember(Object.assign(filter, change));
    draw();
  };
  const search = h("input", {
    type: "search",
    "aria-label": "Filter",
    placeholder: "Filter by name, status or label",
    value: filter.filter,
    oninput: (/** @type {any} */ event) => refilter({ filter: event.target.value }),
  });
  const onlyUnwell = checkbox(id === "Event" ? "Only warnings" : "Only unwell", {
    checked: filter.unwell,
    onchange: (/** @type {any} */ event) => refilter({ unwell: event.target.checked }),
  });
  return { title, body: [heading(title), h("div.toolbar", {}, choice?.control, search, onlyUnwell, total), element] };
}
