// Makes or changes objects from YAML.

import { objectAddress, remember } from "../core/address.js";
import { h, redraw } from "../core/dom.js";
import { messageOf } from "../core/http.js";
import { apply, fromYaml, isConflict } from "../cluster/changes.js";
import { editor } from "../widgets/editor.js";
import { failure, heading, link } from "../widgets/parts.js";
import { projectChoice } from "../widgets/project-choice.js";

/** @param {import("../core/address.js").Visit} visit */
export async function applyPage(visit) {
  const { control } = await projectChoice(visit, { all: "No project", choose: (project) => remember({ project }) });
  const text = editor(visit.signal, "Paste one object, or several with --- between them.");
  const results = h("div", { role: "status" });

  const applyAll = async () => {
    const [source, project] = [text.area.value, control.value];
    const objects = await fromYaml(source);
    if (!objects.length) throw new Error("The text holds no object.");
    results.replaceChildren();
    let areApplied = true;
    for (const object of objects) {
      const isApplied = await applyOne(object, { project, force: false }, results.appendChild(h("div")));
      areApplied &&= isApplied;
    }
    if (areApplied && text.area.value === source) text.reset(source);
  };
  const onclick = () => applyAll().catch((error) => redraw(results, failure(error)));

  const toolbar = h(
    "div.toolbar",
    {},
    control,
    h("button.primary", { onclick }, "Apply"),
    h("span.faint", {}, "An object that names no namespace goes into this project."),
  );
  return { title: "Apply YAML", body: [heading("Apply YAML"), toolbar, results, text.element] };
}

/**
 * @param {import("../cluster/kinds.js").Resource} object @param {Parameters<typeof apply>[1]} options
 * @param {HTMLElement} outcome Where it says how that went.
 */
async function applyOne(object, options, outcome) {
  const name = `${object.kind} ${object.metadata.name}`;
  try {
    const { kind, metadata, isNew, warning } = await apply(object, options);
    const words = [link(objectAddress(kind.id, metadata), name), isNew ? " was created." : " was applied."];
    redraw(outcome, h("p.notice.good", {}, words, warning && h("span.reason", {}, `\nWarning: ${warning}`)));
    return true;
  } catch (error) {
    const onclick = () => applyOne(object, { ...options, force: true }, outcome);
    const override = isConflict(error) && h("button", { onclick }, "Apply over their changes");
    const words = [h("strong", {}, `${name} was refused. `), messageOf(error), " ", override];
    redraw(outcome, h("p.notice.bad", { role: "alert" }, words));
    return false;
  }
}
