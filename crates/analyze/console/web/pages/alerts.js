// What is firing, and what has been silenced.

import { h, prose, redraw } from "../core/dom.js";
import { time } from "../core/format.js";
import { repeat } from "../core/time.js";
import { alerts, expire, silence, silences } from "../cluster/monitoring.js";
import { may, viewer } from "../cluster/viewer.js";
import { ask } from "../widgets/dialog.js";
import { badge, empty, failure, field, heading, labels, loading, section, select, when } from "../widgets/parts.js";
import { projectChoice } from "../widgets/project-choice.js";
import { plainTable } from "../widgets/table.js";

/** @import { Alert } from "../cluster/monitoring.js" */
/** @import { Column } from "../widgets/table.js" */

const SEVERITIES = ["critical", "warning"];

/** @param {import("../core/address.js").Visit} visit */
export async function alertsPage({ query, signal }) {
  const title = "Alerts";
  const seesAll = await may("get", "monitoring.coreos.com", "alertmanagers/api");
  const { project, control, hasNone } = await projectChoice({ query, signal }, { seesAll });
  if (hasNone) return { title, body: [heading(title), empty("You have no project, so no alert is yours.")] };

  const [firing, silenced] = [h("div", {}, loading()), h("div")];
  const update = async () => {
    try {
      const found = await alerts(seesAll ? undefined : project);
      const chosen = found
        .filter((alert) => !project || alert.labels.namespace === project)
        .sort((a, b) => rank(a) - rank(b));
      redraw(firing, chosen.length ? plainTable(alertColumns(seesAll, update), chosen) : empty("No alert is firing."));
      const quiet = seesAll ? await silences() : [];
      redraw(silenced, quiet.length > 0 && section("Silences", plainTable(silenceColumns(update), quiet)));
    } catch (error) {
      redraw(firing, failure(error));
    }
  };
  repeat(5000, signal, update);
  return { title, body: [heading(title), h("div.toolbar", {}, control), firing, silenced] };
}

/** @param {Alert} alert */
function rank({ labels: { severity }, isSilenced }) {
  return isSilenced || !SEVERITIES.includes(severity) ? SEVERITIES.length : SEVERITIES.indexOf(severity);
}

/** @param {boolean} canSilence @param {() => Promise<void>} update @returns {Column<Alert>[]} */
function alertColumns(canSilence, update) {
  /** @param {Alert} alert */
  const state = (alert) =>
    badge({
      tone: /** @type {const} */ (["bad", "busy", "idle"])[rank(alert)],
      label: alert.isSilenced ? "silenced" : (alert.labels.severity ?? "firing"),
    });
  /** @param {Alert} alert */
  const words = ({ annotations, labels: { alertname, severity, ...rest } }) => [
    annotations.summary,
    h("p.reason", {}, prose(annotations.description)),
    labels(rest),
  ];
  /** @param {Alert} alert */
  const button = (alert) =>
    h(
      "button",
      { "aria-label": `Silence ${alert.labels.alertname}`, onclick: () => askToSilence(alert, update) },
      "Silence",
    );
  return [
    { title: "Alert", class: "name", cell: (alert) => alert.labels.alertname },
    { title: "Severity", cell: state },
    { title: "What it says", class: "message", cell: words },
    { title: "For", class: "minor time", cell: (alert) => when(alert.startsAt) },
    { title: "", class: "actions", cell: (alert) => canSilence && !alert.isSilenced && button(alert) },
  ];
}

/** @param {() => Promise<void>} update @returns {Column<any>[]} */
function silenceColumns(update) {
  /** @param {any} matcher */
  const term = ({ name, value, isRegex, isEqual }) =>
    h("span.chip", {}, name, isEqual === false ? "!" : "=", isRegex ? "~" : isEqual === false && "=", value);
  /** @param {any} one */
  const askToEnd = (one) =>
    ask({
      title: "End the silence",
      body: [h("p", {}, "Its alerts reach their receivers again.")],
      action: "End",
      run: () => expire(one.id).then(update),
    });
  return [
    { title: "Matches", cell: (one) => h("span.chips", {}, one.matchers.map(term)) },
    { title: "Why", class: "message", cell: (one) => [one.comment, h("p.reason", {}, one.createdBy)] },
    { title: "Until", class: "minor time", cell: (one) => time(one.endsAt) },
    { title: "", class: "actions", cell: (one) => h("button", { onclick: () => askToEnd(one) }, "End") },
  ];
}

/** @param {Alert} alert @param {() => Promise<void>} update */
function askToSilence(alert, update) {
  const hours = select(
    "For",
    [
      ["1", "An hour"],
      ["4", "Four hours"],
      ["24", "A day"],
      ["168", "A week"],
    ],
    "4",
  );
  /** @type {HTMLInputElement} */
  const comment = h("input", { required: true });
  const run = () => silence(alert.labels, Number(hours.value), viewer.user, comment.value).then(update);
  ask({
    title: `Silence ${alert.labels.alertname}`,
    body: [h("p", {}, labels(alert.labels)), field("For", hours), field("Why", comment)],
    action: "Silence",
    run,
  });
}
