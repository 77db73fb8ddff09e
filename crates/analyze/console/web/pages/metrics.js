// Plots a query.

import { changed, go } from "../core/address.js";
import { h } from "../core/dom.js";
import { may } from "../cluster/viewer.js";
import { chart } from "../widgets/chart.js";
import { empty, heading, link, select } from "../widgets/parts.js";
import { projectChoice } from "../widgets/project-choice.js";

/** @type {[string, string][]} */
const SPANS = [
  ["900", "15 minutes"],
  ["3600", "An hour"],
  ["21600", "6 hours"],
  ["86400", "A day"],
  ["604800", "A week"],
];
const EXAMPLES = [
  ["Processor use by pod", "sum by (pod) (rate(container_cpu_usage_seconds_total[2m]))"],
  ["Memory use by pod", "sum by (pod) (container_memory_working_set_bytes)"],
  ["Targets that answer", "sum by (job) (up)"],
];

/** @param {import("../core/address.js").Visit} visit */
export async function metricsPage(visit) {
  const { query: parameters, signal } = visit;
  const title = "Metrics";
  const query = parameters.get("query") ?? "";
  const span = SPANS.find(([seconds]) => seconds === parameters.get("seconds"))?.[0] ?? SPANS[0][0];
  /** @type {HTMLInputElement} */
  const expression = h("input.expression", {
    type: "search",
    "aria-label": "Query",
    placeholder: "A PromQL query",
    spellcheck: "false",
    autocapitalize: "off",
    value: query,
  });
  /** @param {import("../core/address.js").Query} change */
  const plot = (change) => go(changed({ query: expression.value, ...change }));
  const seesAll = await may("get", "monitoring.coreos.com", "prometheuses/api");
  const { project, control, hasNone } = await projectChoice(visit, {
    seesAll,
    choose: (project) => plot({ project }),
  });
  if (hasNone) return { title, body: [heading(title), empty("You have no project, so no series is yours.")] };

  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    plot({});
  };
  const form = h(
    "form.toolbar",
    { onsubmit },
    control,
    expression,
    select("Time", SPANS, span, (seconds) => plot({ seconds })),
    h("button.primary", {}, "Plot"),
  );
  const examples = h(
    "p.links",
    {},
    EXAMPLES.map(([name, example]) => link(changed({ query: example }), name)),
  );
  const result = query
    ? h("div.large", {}, chart({ query, project, seconds: Number(span) }, signal))
    : empty("Type a query, or take an example.");
  return { title, body: [heading(title), form, examples, result] };
}
