// A text area for YAML, which keeps unsaved work from being left by mistake.

import { h } from "../core/dom.js";

/** @param {AbortSignal} signal @param {string} [placeholder] */
export function editor(signal, placeholder) {
  const numbers = h("pre", { "aria-hidden": "true" });
  const renumber = () => {
    numbers.textContent = area.value
      .split("\n")
      .map((_, index) => index + 1)
      .join("\n");
    numbers.scrollTop = area.scrollTop;
  };
  /** @type {HTMLTextAreaElement} */
  const area = h("textarea", {
    "aria-label": "YAML",
    placeholder,
    wrap: "off",
    spellcheck: "false",
    autocapitalize: "off",
    oninput: renumber,
    onscroll: () => (numbers.scrollTop = area.scrollTop),
  });
  let saved = "";
  const isChanged = () => area.value !== saved;
  addEventListener("beforeunload", (event) => isChanged() && event.preventDefault(), { signal });
  addEventListener(
    "leaving",
    (event) => isChanged() && !confirm("Leave, and lose what you have typed?") && event.preventDefault(),
    { signal },
  );
  renumber();
  return {
    element: h("div.editor", {}, numbers, area),
    area,
    isChanged,
    /** @param {string} text */
    reset(text) {
      area.value = text;
      saved = area.value;
      renumber();
    },
  };
}
