// The project that a page is about.

import { address, changed, go, remember } from "../core/address.js";
import { projectNames, viewer } from "../cluster/viewer.js";
import { empty, link, select } from "./parts.js";

/**
 * Whoever cannot see the whole cluster starts in their first project.
 * @param {Pick<import("../core/address.js").Visit, "query" | "signal">} visit
 * @param {{ seesAll?: boolean, all?: string, choose?: (project: string) => void }} [options] `all` names the empty choice.
 */
export async function projectChoice({ query, signal }, options = {}) {
  const {
    seesAll = viewer.seesCluster,
    all = "All projects",
    choose = (project) => go(changed({ project })),
  } = options;
  const names = await projectNames();
  const project = query.get("project") || (seesAll ? "" : (names[0] ?? ""));
  signal.throwIfAborted();
  remember({ project });
  /** @type {[string, string][]} */
  const choices = [...new Set([...(seesAll ? [""] : []), ...names, project])].map((name) => [name, name || all]);
  return { project, hasNone: !project && !seesAll, control: select("Project", choices, project, choose) };
}

export function noProjectYet() {
  return empty("You have no project yet. ", link(address(["projects"]), "Make one"), " to run something.");
}
