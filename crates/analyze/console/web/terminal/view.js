// A shell in a container, over the API's `exec`.

import { h, redraw } from "../core/dom.js";
import { hasStatus, messageOf, request, socket } from "../core/http.js";
import { coalesced } from "../core/time.js";
import { podPath } from "../cluster/kinds.js";
import { sequenceOf } from "./keys.js";
import { Screen } from "./screen.js";

/** @import { Cell } from "./screen.js" */

const [INPUT, OUTPUT, STATUS, RESIZE] = [0, 1, 3, 4];
const SCROLLBACK = 2000;
const SHELL = ["sh", "-c", "export TERM=xterm; command -v bash > /dev/null && exec bash; exec sh"];

/**
 * @param {{ name: string, namespace: string }} pod @param {string} container @param {AbortSignal} signal
 * @param {(why: string) => void} onEnd
 */
export function terminal(pod, container, signal, onEnd) {
  const query = new URLSearchParams({ container, stdin: "true", stdout: "true", tty: "true" });
  for (const word of SHELL) query.append("command", word);
  const path = `${podPath(pod, "exec")}?${query}`;
  const channel = socket(path, "v4.channel.k8s.io");
  /** @param {number} stream @param {string} text */
  const send = (stream, text) =>
    channel.readyState === WebSocket.OPEN && channel.send(new TextEncoder().encode(String.fromCharCode(stream) + text));

  const screen = new Screen(80, 24, (text) => send(INPUT, text));
  const [past, present, ruler] = [h("div"), h("div"), h("span.ruler", { "aria-hidden": "true" }, "x".repeat(10))];
  const keyboard = keyboardOf(screen, (text) => send(INPUT, text));
  const onclick = () => getSelection()?.isCollapsed && keyboard.focus();
  const element = h("div.terminal", { onclick }, ruler, past, present, keyboard);

  const draw = coalesced(16, () => {
    past.append(
      ...screen.scrolledOff
        .splice(0)
        .slice(-SCROLLBACK)
        .map((row) => rowOf(row, -1)),
    );
    while (past.childElementCount > SCROLLBACK) past.firstElementChild?.remove();
    const cursor = screen.modes.has(25) ? screen.x : -1;
    redraw(
      present,
      screen.rows.map((row, y) => rowOf(row, y === screen.y ? cursor : -1)),
    );
    element.scrollTop = element.scrollHeight;
  });
  const fit = () => {
    const letter = ruler.getBoundingClientRect();
    if (!letter.width) return;
    const Width = Math.max(20, Math.floor((element.clientWidth - 16) / (letter.width / 10)));
    const Height = Math.max(5, Math.floor((element.clientHeight - 16) / letter.height));
    screen.resize(Width, Height);
    send(RESIZE, JSON.stringify({ Width, Height }));
    draw();
  };
  new ResizeObserver(fit).observe(element);

  const decoder = new TextDecoder();
  let ending = "";
  channel.onopen = () => {
    ending = "The connection was lost.";
    fit();
    keyboard.focus();
  };
  channel.onmessage = ({ data }) => {
    const bytes = new Uint8Array(data);
    if (bytes[0] === OUTPUT) screen.write(decoder.decode(bytes.subarray(1), { stream: true }));
    if (bytes[0] === STATUS && bytes.length > 1) {
      ending = JSON.parse(new TextDecoder().decode(bytes.subarray(1))).message ?? "The shell has ended.";
    }
    draw();
  };
  channel.onclose = async () => signal.aborted || onEnd(ending || (await refusalOf(path)));
  signal.addEventListener("abort", () => channel.close());
  return element;
}

/** A browser hides why a WebSocket was refused. The same request without the upgrade tells. @param {string} path */
function refusalOf(path) {
  const unknown = "No shell could be opened. Is the container running?";
  return request(path).then(
    () => unknown,
    (error) => (hasStatus(error, 400) ? unknown : messageOf(error)),
  );
}

/** A text area, so that phones and input methods work. @param {Screen} screen @param {(text: string) => void} type */
function keyboardOf(screen, type) {
  const flush = () => {
    type(area.value);
    area.value = "";
  };
  /** @type {HTMLTextAreaElement} */
  const area = h("textarea", {
    "aria-label": "Terminal",
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: "false",
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      const sequence = sequenceOf(event, screen.modes.has(1));
      if (sequence === undefined) return;
      event.preventDefault();
      type(sequence);
    },
    oninput: (/** @type {InputEvent} */ event) => event.isComposing || flush(),
    onpaste: (/** @type {ClipboardEvent} */ event) => {
      event.preventDefault();
      const text = (event.clipboardData?.getData("text") ?? "").replace(/\r?\n/g, "\r").replaceAll("\x1b", "");
      type(screen.modes.has(2004) ? `\x1b[200~${text}\x1b[201~` : text);
    },
  });
  area.addEventListener("compositionend", flush);
  return area;
}

/** @param {Cell[]} row @param {number} cursor */
function rowOf(row, cursor) {
  /** @type {(Cell & { isCursor: boolean })[]} */
  const runs = [];
  row.forEach(({ text, pen }, x) => {
    const last = runs.at(-1);
    if (last?.pen === pen && !last.isCursor && x !== cursor) last.text += text;
    else runs.push({ text, pen, isCursor: x === cursor });
  });
  const spans = runs.map(({ text, pen, isCursor }) => {
    const colors = [pen.color ?? "var(--ansi-7)", pen.background ?? "var(--ansi-0)"];
    const [color, background] = pen.inverse ? colors.reverse() : colors;
    const look = [pen.bold && "bold", pen.underline && "underline", isCursor && "cursor"].filter(Boolean).join(" ");
    return h("span", { class: look || null, style: { color, background } }, text);
  });
  return h("div", {}, spans);
}
