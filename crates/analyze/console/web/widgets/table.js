// A table that sorts, and shows a page of rows at a time.

import { h, redraw } from "../core/dom.js";
import { count } from "../core/format.js";

/** @import { Child } from "../core/dom.js" */
/**
 * @template Row
 * @typedef {{ title: string, cell: (row: Row) => Child, key?: (row: Row) => string | number, class?: string }} Column
 * One with a `key` can be sorted by. The class `minor` hides it on a phone.
 */

const PAGE = 100;

/** @template Row @param {Row[]} rows @param {(row: Row) => string | number} key @param {number} direction 1 or -1. */
export function sortedBy(rows, key, direction) {
  const keyed = rows.map((row) => ({ row, key: key(row) }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)) * direction).map(({ row }) => row);
}

/** @template Row @param {Column<Row>[]} columns @param {Row[]} rows @param {(column: Column<Row>) => HTMLElement} [header] */
export function plainTable(columns, rows, header = plainHeader) {
  const line = (/** @type {Row} */ row) =>
    h(
      "tr",
      {},
      columns.map((column) => h("td", { class: column.class }, column.cell(row))),
    );
  return h(
    "div.table",
    {},
    h("table", {}, h("thead", {}, h("tr", {}, columns.map(header))), h("tbody", {}, rows.map(line))),
  );
}

/** @param {Column<any>} column */
function plainHeader(column) {
  return h("th", { scope: "col", class: column.class }, column.title || h("span.unseen", {}, "Actions"));
}

/** @template Row */
export class Table {
  element = h("div");
  /** @type {Row[]} */
  #rows = [];
  #shown = PAGE;
  #direction = 1;
  /** @type {Column<Row> | undefined} */
  #order;

  /** @param {Column<Row>[]} columns */
  constructor(columns) {
    this.columns = columns;
  }

  /** @param {Row[]} rows @param {Child} [otherwise] What stands there when there are no rows. */
  show(rows, otherwise) {
    this.#rows = rows;
    if (!rows.length) return redraw(this.element, otherwise);
    const sorted = this.#sorted();
    const onclick = () => {
      this.#shown *= 3;
      this.show(this.#rows);
    };
    const rest = h(
      "p.more",
      {},
      `The first ${this.#shown} of ${count(rows.length, "row")}. `,
      h("button", { onclick }, "Show more"),
    );
    const table = plainTable(this.columns, sorted.slice(0, this.#shown), (column) => this.#header(column));
    redraw(this.element, table, rows.length > this.#shown && rest);
  }

  #sorted() {
    const key = this.#order?.key;
    return key ? sortedBy(this.#rows, key, this.#direction) : this.#rows;
  }

  /** @param {Column<Row>} column */
  #header(column) {
    if (!column.key) return plainHeader(column);
    const onclick = () => {
      this.#direction = this.#order === column ? -this.#direction : 1;
      this.#order = column;
      this.show(this.#rows);
    };
    const order = this.#order === column && (this.#direction > 0 ? "ascending" : "descending");
    return h("th", { scope: "col", class: column.class, "aria-sort": order }, h("button", { onclick }, column.title));
  }
}
