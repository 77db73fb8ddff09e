// The graphs that objects have.

import { h } from "../core/dom.js";
import { bytes, cores, percent } from "../core/format.js";
import { among } from "../cluster/monitoring.js";
import { viewer } from "../cluster/viewer.js";
import { chart } from "./chart.js";
import { section } from "./parts.js";

/** @import { Graph } from "./chart.js" */

/** @param {string} title @param {Graph[]} graphs @param {AbortSignal} signal */
export function graphSection(title, graphs, signal) {
  return viewer.hasMonitoring
    ? section(
        title,
        h(
          "div.charts",
          {},
          graphs.map((graph) => chart(graph, signal)),
        ),
      )
    : "";
}

/** Of one pod's containers, or else of the project's pods. @param {string} project @param {string} [pod] @returns {Graph[]} */
export function podGraphs(project, pod) {
  const chosen = `{job="kubelet"${pod ? `,${among("pod", [pod])}` : ""}}`;
  const by = pod ? "container" : "pod";
  return [
    {
      title: "Processor, in cores",
      project,
      format: cores,
      query: `sum by (${by}) (irate(container_cpu_usage_seconds_total${chosen}[2m]))`,
    },
    { title: "Memory", project, format: bytes, query: `sum by (${by}) (container_memory_working_set_bytes${chosen})` },
  ];
}

/** @param {string[]} nodes @returns {Graph[]} */
export function nodeGraphs(nodes) {
  const own = `{job=~"kubelet|node-exporter",${among("instance", nodes)}}`;
  const fullest = `max by (instance) (1 - node_filesystem_avail_bytes${own} / node_filesystem_size_bytes${own} and node_filesystem_readonly${own} == 0)`;
  return [
    {
      title: "Processor, in cores",
      format: cores,
      query: `sum by (instance) (irate(node_cpu_usage_seconds_total${own}[2m]))`,
    },
    { title: "Memory", format: bytes, query: `sum by (instance) (node_memory_working_set_bytes${own})` },
    { title: "The fullest disk", format: percent, query: fullest },
  ];
}

/** @param {string} operator @returns {Graph[]} */
export function operatorGraphs(operator) {
  const query = `max by (condition) (cluster_operator_conditions{job="operators",${among("name", [operator])}})`;
  /** @param {number} value */
  const format = (value) => ["False", "True"][value] ?? "";
  return [{ query, format, seconds: 3600 }];
}
