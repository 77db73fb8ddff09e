// Which of a pod's containers a tab is about.

import { changed, go } from "../../core/address.js";
import { select } from "../../widgets/parts.js";

/** @param {import("./page.js").Subject} subject */
export function containerChoice({ object: { spec, metadata }, query }) {
  const all = [spec?.containers, spec?.initContainers, spec?.ephemeralContainers].flatMap((list) => list ?? []);
  /** @type {string[]} */
  const names = all.map(({ name }) => name);
  const wanted = [query.get("container"), metadata.annotations?.["kubectl.kubernetes.io/default-container"]];
  /** @type {string} */
  const container = wanted.find((name) => names.includes(name)) ?? names[0];
  return {
    container,
    control: select(
      "Container",
      names.map((name) => [name, name]),
      container,
      (name) => go(changed({ container: name })),
    ),
  };
}
