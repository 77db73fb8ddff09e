// Asks before a change, and shows the server's refusal in place.

import { h, redraw } from "../core/dom.js";
import { failure } from "./parts.js";

/**
 * @param {object} question
 * @param {string} question.title
 * @param {import("../core/dom.js").Child[]} question.body
 * @param {string} question.action The button's text.
 * @param {boolean} [question.isDangerous]
 * @param {(closed: AbortSignal) => Promise<unknown>} question.run The dialog closes when this succeeds.
 */
export function ask({ title, body, action, isDangerous, run }) {
  const [problem, closed] = [h("div"), new AbortController()];
  /** @type {HTMLButtonElement} */
  const submit = h("button", { class: isDangerous ? "danger" : "primary" }, action);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    redraw(problem);
    await run(closed.signal).then(
      () => dialog.close(),
      (error) => redraw(problem, failure(error)),
    );
    submit.disabled = false;
  };
  const onclose = () => {
    closed.abort();
    dialog.remove();
  };
  const form = h("form", { onsubmit }, h("h2", {}, title), ...body, problem, h("div.tools", {}, cancel, submit));
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, onclose }, form);
  addEventListener("arrived", () => dialog.close(), { signal: closed.signal });
  document.body.append(dialog);
  dialog.showModal();
}
