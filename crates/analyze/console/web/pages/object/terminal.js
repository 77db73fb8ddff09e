// A pod's terminal. It opens only when asked, so a link that somebody sends starts nothing.

import { h, redraw } from "../../core/dom.js";
import { terminal } from "../../terminal/view.js";
import { containerChoice } from "./containers.js";

/** @param {import("./page.js").Subject} subject */
export function terminalTab(subject) {
  const { container, control } = containerChoice(subject);
  const [state, place] = [h("span.faint", { role: "status" }), h("div")];
  /** @param {string} why */
  const onEnd = (why) => {
    open.disabled = false;
    redraw(state, why);
  };
  const onclick = () => {
    open.disabled = true;
    redraw(state, "Shift+Tab leaves the terminal.");
    place.replaceChildren(terminal(subject.object.metadata, container, subject.signal, onEnd));
  };
  /** @type {HTMLButtonElement} */
  const open = h("button.primary", { onclick }, "Open a shell");
  return [h("div.toolbar", {}, control, open, state), place];
}
