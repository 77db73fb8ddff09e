// One object of any kind.

import { address, go, listAddress, objectAddress } from "../../core/address.js";
import { h, redraw } from "../../core/dom.js";
import { json } from "../../core/http.js";
import { isLive } from "../../core/session.js";
import { apiPath, findKind } from "../../cluster/kinds.js";
import { explainedHealth } from "../../cluster/relations.js";
import { viewer } from "../../cluster/viewer.js";
import { Watch, fieldSelector } from "../../cluster/watch.js";
import { actionsFor } from "../../widgets/actions.js";
import { columnsOf } from "../../widgets/columns.js";
import { objectTable } from "../../widgets/object-table.js";
import { badge, heading, link } from "../../widgets/parts.js";
import { titleOf, unknownKind } from "../list.js";
import { detailsTab } from "./details.js";
import { logsTab } from "./logs.js";
import { terminalTab } from "./terminal.js";
import { yamlTab } from "./yaml.js";

/** @import { Kind, Resource } from "../../cluster/kinds.js" */
/**
 * @typedef {object} Subject
 * @property {Kind} kind
 * @property {Resource} object As it was last seen.
 * @property {(listener: () => void) => void} subscribe It is called now, and after each change.
 * @property {Watch} events
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal
 */

/** @param {Subject} subject */
function eventsTab({ events }) {
  return objectTable([events], columnsOf("Event", false), { none: "It has had no event in the last hour." }).element;
}

/** @param {Kind} kind @returns {Record<string, (subject: Subject) => import("../../core/dom.js").Child>} */
function tabsOf({ id }) {
  return {
    Details: detailsTab,
    ...(id === "Pod" && { Logs: logsTab }),
    ...(id === "Pod" && isLive && { Terminal: terminalTab }),
    YAML: yamlTab,
    Events: eventsTab,
  };
}

/** @param {import("../../core/address.js").Visit} visit */
export async function objectPage({ parts: [id, ...place], query, signal }) {
  const kind = await findKind(id);
  if (!kind) return unknownKind(id);
  const [namespace, name] = place.length > 1 ? place : [undefined, place[0]];
  const watch = new Watch(id, { namespace, fieldSelector: fieldSelector({ "metadata.name": name }) }, signal);
  const about = fieldSelector({ "involvedObject.kind": kind.name, "involvedObject.name": name });
  /** @type {Subject} */
  const subject = {
    kind,
    object: await json(apiPath(kind, { namespace, name }), { signal }),
    subscribe(listener) {
      listener();
      watch.subscribe(listener);
    },
    events: new Watch("Event", { namespace, fieldSelector: about }, signal),
    query,
    signal,
  };

  const [state, tools] = [h("div.state"), h("div.tools")];
  const list = listAddress(id, namespace);
  const draw = () => {
    subject.object = watch.items[0] ?? subject.object;
    const isGone = watch.isComplete && !watch.error && !watch.items.length;
    const health = explainedHealth(id, subject.object, [], subject.events.items);
    redraw(
      state,
      isGone
        ? h("p.notice.busy", { role: "status" }, "It has been deleted. This is how it was.")
        : [badge(health), health.reason && h("span.reason", {}, health.reason)],
    );
    redraw(tools, !isGone && actionsFor(id, subject.object, () => go(list)));
  };
  subject.subscribe(draw);
  subject.events.subscribe(draw);

  const tabs = tabsOf(kind);
  const chosen = Object.keys(tabs).find((tab) => tab.toLowerCase() === query.get("tab")) ?? "Details";
  /** @param {string} tab */
  const tabLink = (tab) =>
    h(
      "a",
      {
        href: objectAddress(id, { namespace, name }, { tab: tab !== "Details" && tab.toLowerCase() }),
        "aria-current": tab === chosen && "page",
      },
      tab,
    );
  const crumbs = [
    namespace && link(address(["projects", namespace]), namespace),
    namespace || viewer.seesCluster ? link(list, titleOf(id)) : titleOf(id),
  ];
  const body = [
    heading(name, tools, crumbs),
    state,
    h("nav.tabs", { "aria-label": "Views" }, Object.keys(tabs).map(tabLink)),
    tabs[chosen](subject),
  ];
  return { title: name, body };
}
