// The projects that the user can see.

import { address, go, remember } from "../core/address.js";
import { h } from "../core/dom.js";
import { createProject } from "../cluster/changes.js";
import { PROJECT } from "../cluster/kinds.js";
import { projectKind } from "../cluster/viewer.js";
import { Watch } from "../cluster/watch.js";
import { AGE, NAME, STATUS } from "../widgets/columns.js";
import { ask } from "../widgets/dialog.js";
import { objectTable } from "../widgets/object-table.js";
import { field, heading, link } from "../widgets/parts.js";

/** @param {import("../core/address.js").Visit} visit */
export function projectsPage({ query, signal }) {
  let filter = query.get("filter") ?? "";
  /** @type {import("../widgets/columns.js").Column[]} */
  const columns = [
    { ...NAME, cell: ({ object: { metadata } }) => link(address(["projects", metadata.name]), metadata.name) },
    {
      title: "Display name",
      class: "minor",
      cell: ({ object }) => object.metadata.annotations?.["openshift.io/display-name"],
    },
    STATUS,
    AGE,
  ];
  const { element, draw } = objectTable([new Watch(projectKind(), {}, signal)], columns, {
    none: "No project here. A project holds your workloads, and only its members see it.",
    keep: ({ object }) => object.metadata.name.includes(filter.trim().toLowerCase()),
  });
  const oninput = (/** @type {any} */ event) => {
    filter = event.target.value;
    remember({ filter });
    draw();
  };
  const search = h("input", {
    type: "search",
    "aria-label": "Filter",
    placeholder: "Filter by name",
    value: filter,
    oninput,
  });
  const create = projectKind() === PROJECT && h("button.primary", { onclick: askForProject }, "New project");
  return { title: "Projects", body: [heading("Projects", create), h("div.toolbar", {}, search), element] };
}

function askForProject() {
  /** @type {HTMLInputElement[]} */
  const [name, displayName] = [h("input", { required: true, autocapitalize: "off" }), h("input")];
  const run = async () => {
    await createProject(name.value.trim(), displayName.value.trim());
    go(address(["projects", name.value.trim()]));
  };
  const body = [
    field("Name", name),
    h("p.faint", {}, "Lower-case letters, digits and hyphens."),
    field("Title, if you like", displayName),
  ];
  ask({ title: "New project", body, action: "Create", run });
}
