// Reads and edits an object as YAML.

import { h, redraw } from "../../core/dom.js";
import { exactJson } from "../../core/http.js";
import { isLive } from "../../core/session.js";
import { editable, fromYaml, isConflict, isEdited, save, toYaml } from "../../cluster/changes.js";
import { apiPath } from "../../cluster/kinds.js";
import { editor } from "../../widgets/editor.js";
import { empty, failure } from "../../widgets/parts.js";

/** @import { Resource } from "../../cluster/kinds.js" */
/** @import { Subject } from "./page.js" */

/** @param {Subject} subject */
export function yamlTab(subject) {
  if (subject.kind.id !== "Secret") return yamlView(subject);
  const reveal = h("button", { onclick: () => hidden.replaceWith(yamlView(subject)) }, "Reveal");
  const hidden = empty("A Secret's YAML holds its values. ", reveal);
  return hidden;
}

/** @param {Subject} subject */
function yamlView(subject) {
  const { kind, signal } = subject;
  const path = apiPath(kind, subject.object.metadata);
  const [text, tools, notice, theirs] = [editor(signal), h("div.toolbar"), h("div", { role: "status" }), h("div")];
  /** The object that the edit began from. @type {Resource | undefined} */
  let base;
  let shownVersion = "";

  /** @param {() => Promise<void>} work */
  const attempt = (work) => () => work().catch((error) => redraw(notice, failure(error)));

  /** @param {boolean} isEditing */
  const load = async (isEditing) => {
    const current = await exactJson(path);
    delete current.metadata.managedFields;
    const yaml = await toYaml(isEditing ? editable(current) : current);
    // An update that was under way must not replace an edit that has begun since.
    if (base && !isEditing) return;
    [base, shownVersion] = [isEditing ? current : undefined, current.metadata.resourceVersion];
    text.reset(yaml);
    text.area.readOnly = !isEditing;
    redraw(theirs);
    redraw(
      tools,
      isEditing
        ? [h("button.primary", { onclick: attempt(submit) }, "Save"), h("button", { onclick: attempt(stop) }, "Cancel")]
        : canEdit && h("button", { onclick: attempt(begin) }, "Edit"),
    );
  };
  const canEdit = isLive && kind.verbs.includes("update");
  const begin = async () => {
    redraw(notice);
    await load(true);
    text.area.focus();
  };
  const stop = async () => {
    base = undefined;
    redraw(notice);
    await load(false);
  };
  const showConflict = async () => {
    const current = await exactJson(path);
    if (!base || !isEdited(base, current)) return;
    const accept = () => {
      base = current;
      redraw(theirs);
      redraw(notice);
    };
    const choices = [
      h("button", { onclick: attempt(begin) }, "Start again from theirs"),
      " ",
      h("button", { onclick: accept }, "Keep mine"),
    ];
    const version = h("details", {}, h("summary", {}, "Their version"), h("pre", {}, await toYaml(editable(current))));
    redraw(
      theirs,
      h(
        "div.notice.busy",
        { role: "alert" },
        h("p", {}, "This object has changed since you began. ", choices),
        version,
      ),
    );
  };
  const submit = async () => {
    const objects = await fromYaml(text.area.value);
    if (!base || objects.length !== 1) throw new Error(`The text must hold one object, and holds ${objects.length}.`);
    await save(kind, base, objects[0]).catch(async (error) => {
      if (isConflict(error)) await showConflict();
      throw error;
    });
    await stop();
    redraw(notice, h("p.notice.good", {}, "Saved."));
  };

  subject.subscribe(() => {
    const version = subject.object.metadata.resourceVersion;
    if (version !== shownVersion) attempt(base ? showConflict : () => load(false))();
    shownVersion = version;
  });
  text.area.readOnly = true;
  return h("div", {}, tools, notice, theirs, text.element);
}
