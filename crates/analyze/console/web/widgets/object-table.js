// A table of objects that follows the cluster.

import { h, redraw } from "../core/dom.js";
import { isLive } from "../core/session.js";
import { healthOf } from "../cluster/health.js";
import { eventTime } from "../cluster/relations.js";
import { empty, failure, loading } from "./parts.js";
import { Table, sortedBy } from "./table.js";

/** @import { Resource } from "../cluster/kinds.js" */
/** @import { Watch } from "../cluster/watch.js" */
/** @import { Column, Row } from "./columns.js" */

/** Events come newest first, and all else by project and name. @param {Row[]} rows */
function inUsualOrder(rows) {
  if (rows[0]?.kind === "Event") return sortedBy(rows, ({ object }) => eventTime(object), -1);
  return sortedBy(rows, ({ object: { metadata } }) => `${metadata.namespace} ${metadata.name}`, 1);
}

/**
 * @param {Watch[]} watches
 * @param {Column[]} columns
 * @param {object} options
 * @param {string} options.none What an empty list says.
 * @param {(row: Row) => boolean} [options.keep]
 * @param {(kind: string, object: Resource) => Row["health"]} [options.health]
 * @param {Watch[]} [options.alsoOn] What `keep` and `health` read.
 * @param {(rows: Row[]) => void} [options.onDrawn]
 */
export function objectTable(watches, columns, { none, keep = () => true, health = healthOf, alsoOn = [], onDrawn }) {
  const [problem, table] = [h("div"), new Table(columns)];
  const otherwise = () => {
    if (!watches.every((watch) => watch.isComplete)) return loading();
    return empty(isLive || watches.some((watch) => watch.items.length) ? none : "The files hold none.");
  };
  const draw = () => {
    const all = watches.flatMap(({ id: kind, items }) =>
      items.map((object) => ({ kind, object, health: health(kind, object) })),
    );
    const rows = inUsualOrder(all.filter(keep));
    const error = watches.find((watch) => watch.error)?.error;
    redraw(problem, error ? failure(error) : null);
    table.show(rows, !error && otherwise());
    onDrawn?.(rows);
  };
  for (const watch of [...watches, ...alsoOn]) watch.subscribe(draw);
  table.show([], loading());
  return { element: h("div", {}, problem, table.element), draw };
}
