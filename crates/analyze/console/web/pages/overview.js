// Whether the cluster is well, and if not, why.

import { address, listAddress } from "../core/address.js";
import { h, redraw } from "../core/dom.js";
import { bytes, cores, count, quantity } from "../core/format.js";
import { json } from "../core/http.js";
import { isLive } from "../core/session.js";
import { coalesced, repeat } from "../core/time.js";
import { healthOf, isUnwell, versionOf } from "../cluster/health.js";
import { OPERATOR, POOL, VERSION } from "../cluster/kinds.js";
import { alerts, instant } from "../cluster/monitoring.js";
import { projectNames, viewer } from "../cluster/viewer.js";
import { Watch } from "../cluster/watch.js";
import { NAME, STATUS, columnsOf } from "../widgets/columns.js";
import { findings, grounds, verdict } from "../widgets/diagnosis.js";
import { objectTable } from "../widgets/object-table.js";
import { badge, failure, gauge, heading, link, loading, section } from "../widgets/parts.js";
import { noProjectYet } from "../widgets/project-choice.js";
import { plainTable } from "../widgets/table.js";

/** @import { Child } from "../core/dom.js" */

/** Each takes a connection, of which a browser has few. */
const MOST_PROJECTS = 20;

/** @param {import("../core/address.js").Visit} visit */
export async function overviewPage({ signal }) {
  const body = viewer.seesCluster ? ofCluster(signal) : await ofOwnProjects(signal);
  return { title: "Overview", body: [heading("Overview"), ...body] };
}

/** @param {AbortSignal} signal */
function ofCluster(signal) {
  const [operators, nodes, versions, pools] = [OPERATOR, "Node", VERSION, POOL].map(
    (kind) => new Watch(kind, {}, signal),
  );
  const [top, proof, rest, unwell] = [h("div", {}, loading("Reading the hosts' logs…")), h("div"), h("div"), h("div")];
  const diagnose = async () => {
    try {
      const report = await json("/console/api/diagnosis", { signal });
      redraw(top, verdict(report));
      redraw(proof, ...grounds(report));
      redraw(rest, ...findings(report));
    } catch (error) {
      // An old verdict must not pass for the present one.
      redraw(top, failure(error));
      redraw(proof);
      redraw(rest);
    }
  };
  if (isLive) repeat(10_000, signal, diagnose);
  else diagnose();

  const drawUnwell = coalesced(0, () => {
    const rows = [operators, nodes].flatMap(({ id: kind, items }) =>
      items.map((object) => ({ kind, object, health: healthOf(kind, object) })),
    );
    const ailing = rows.filter(({ health }) => isUnwell(health));
    redraw(
      unwell,
      ailing.length > 0 && section("Operators and nodes that are not well", plainTable([NAME, STATUS], ailing)),
    );
  });
  for (const watch of [operators, nodes]) watch.subscribe(drawUnwell);

  const cards = [
    card("Version", listAddress(VERSION), versions, () => version(versions, operators, pools), operators, pools),
    card("Operators", listAddress(OPERATOR), operators, () => tally(operators)),
    card("Nodes", listAddress("Node"), nodes, () => tally(nodes)),
    viewer.hasMonitoring && alertCard(signal),
    capacityCard(nodes, signal),
  ];
  return [top, h("div.cards", {}, cards), proof, unwell, rest];
}

/** @param {string} title @param {string} href @param {HTMLElement} content */
function frame(title, href, content) {
  return h("section.card", { "aria-label": title }, h("h2", {}, link(href, title)), content);
}

/** @param {string} title @param {string} href @param {Watch} watch @param {() => Child} draw @param {...Watch} alsoOn */
function card(title, href, watch, draw, ...alsoOn) {
  const content = h("div");
  const none = () => watch.isComplete && h("p.faint", {}, isLive ? "None" : "Not in the files");
  const update = () => redraw(content, watch.error ? failure(watch.error) : watch.items.length ? draw() : none());
  for (const one of [watch, ...alsoOn]) one.subscribe(update);
  return frame(title, href, content);
}

/** @param {import("../cluster/health.js").Health[]} states */
function byLabel(states) {
  const groups = [...Map.groupBy(states, ({ label }) => label).values()];
  return groups.map((group) =>
    h("p", {}, badge({ tone: group[0].tone, label: `${group.length} ${group[0].label.toLowerCase()}` })),
  );
}

/** @param {Watch} watch */
function tally({ id, items }) {
  return [h("p.figure", {}, items.length), ...byLabel(items.map((object) => healthOf(id, object)))];
}

/** @param {Watch} versions @param {Watch} operators @param {Watch} pools */
function version({ items: [object] }, operators, pools) {
  const { desired, history: [latest, earlier] = [] } = object.status ?? {};
  const [, numbers, build] = /^(\d+\.\d+\.\d+)[-+](.*)/.exec(desired?.version) ?? [null, desired?.version ?? "Unknown"];
  const health = healthOf(VERSION, object);
  const lines = [
    h("p.figure", {}, numbers),
    build && h("p.faint", {}, build.replace(/^kubernetes-/, "Kubernetes ")),
    h("p", {}, badge(health)),
  ];
  if (latest?.state !== "Partial") return lines;
  const from = h("p.faint", {}, earlier ? `Upgrading from ${earlier.version}` : "Installing");
  const isGarboard = build?.startsWith("kubernetes-");
  const progress = isGarboard ? [rollout(operators)] : gauges(desired?.version, operators, pools);
  return [...lines, from, ...progress, h("p.reason", {}, health.reason)];
}

/** Garboard upgrades a host at a time, and the operator that gives the turns says how many are done. @param {Watch} operators */
function rollout({ items }) {
  const operator = items.find(({ metadata }) => metadata.name === "machine-config");
  return operator && h("p", {}, healthOf(OPERATOR, operator).reason);
}

/** OpenShift upgrades its operators, and then its machines. @param {string} target @param {Watch} operators @param {Watch} pools */
function gauges(target, operators, pools) {
  /** @param {string} name @param {number} done @param {number} all */
  const progress = (name, done, all) => all > 0 && gauge(name, done, all, `${done} of ${all}`);
  const updated = operators.items.filter((operator) => versionOf(operator) === target).length;
  /** @param {string} field */
  const machines = (field) => pools.items.reduce((sum, pool) => sum + (pool.status?.[field] ?? 0), 0);
  // Until their turn has come, the pools count every machine as updated.
  const isMoving = pools.items.some((pool) => isUnwell(healthOf(POOL, pool)));
  return [
    progress("Operators", updated, operators.items.length),
    isMoving && progress("Machines", machines("updatedMachineCount"), machines("machineCount")),
  ];
}

/** @param {AbortSignal} signal */
function alertCard(signal) {
  const content = h("div");
  repeat(10_000, signal, () =>
    alerts().then(
      (all) => {
        const firing = all.filter(({ labels, isSilenced }) => labels.severity !== "none" && !isSilenced);
        const lines = firing
          .slice(0, 3)
          .map(({ labels }) =>
            h("p", {}, badge({ tone: labels.severity === "critical" ? "bad" : "busy", label: labels.alertname })),
          );
        redraw(content, h("p.figure", {}, firing.length), lines.length ? lines : h("p.faint", {}, "None is firing"));
      },
      (error) => redraw(content, failure(error)),
    ),
  );
  return frame("Alerts", address(["alerts"]), content);
}

/** @param {Watch} nodes @param {AbortSignal} signal */
function capacityCard(nodes, signal) {
  const content = h("div");
  /** @type {(number | undefined)[]} */
  let used = [];
  /** @param {string} name @param {string} resource @param {number | undefined} use @param {(value: number) => string} format */
  const line = (name, resource, use, format) => {
    const total = nodes.items.reduce((sum, node) => sum + quantity(node.status?.capacity?.[resource]), 0);
    return use === undefined
      ? h("p", {}, `${name}: ${format(total)}`)
      : gauge(name, use, total, `${format(use)} of ${format(total)}`);
  };
  const draw = () =>
    redraw(
      content,
      nodes.items.length > 0 && [line("Cores", "cpu", used[0], cores), line("Memory", "memory", used[1], bytes)],
    );
  nodes.subscribe(draw);
  const queries = [
    'sum(irate(node_cpu_usage_seconds_total{job="kubelet"}[2m]))',
    'sum(node_memory_working_set_bytes{job="kubelet"})',
  ];
  if (viewer.hasMonitoring) {
    repeat(15_000, signal, async () => {
      used = await Promise.all(
        queries.map((query) =>
          instant(query).then(
            ([sample]) => sample?.value,
            () => undefined,
          ),
        ),
      );
      draw();
    });
  }
  return frame("Capacity", listAddress("Node"), content);
}

/** The diagnosis cites the hosts' logs, which are not for everyone. @param {AbortSignal} signal */
async function ofOwnProjects(signal) {
  const all = await projectNames();
  if (!all.length) return [noProjectYet()];
  const names = all.slice(0, MOST_PROJECTS);
  const pods = names.map((namespace) => new Watch("Pod", { namespace }, signal));
  const cards = pods.map((watch, index) =>
    card(names[index], address(["projects", names[index]]), watch, () => [
      h("p.figure", {}, count(watch.items.length, "pod")),
      ...tally(watch).slice(1),
    ]),
  );
  const unwell = objectTable(pods, columnsOf("Pod", true), {
    none: "Every pod is well.",
    keep: ({ health }) => isUnwell(health),
  });
  const rest =
    all.length > names.length &&
    h("p", {}, link(address(["projects"]), `These are the first ${names.length} of your ${all.length} projects.`));
  return [h("div.cards", {}, cards), rest, section("Pods that are not well", unwell.element)];
}
