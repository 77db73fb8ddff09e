// Follows and searches a container's log.

import { changed, go, remember } from "../../core/address.js";
import { connection } from "../../core/connection.js";
import { h, marked, redraw } from "../../core/dom.js";
import { count } from "../../core/format.js";
import { request, withQuery } from "../../core/http.js";
import { isLive } from "../../core/session.js";
import { coalesced, pause } from "../../core/time.js";
import { containerStatuses } from "../../cluster/health.js";
import { podPath } from "../../cluster/kinds.js";
import { checkbox, failure } from "../../widgets/parts.js";
import { containerChoice } from "./containers.js";

const MOST_LINES = 5000;
const LONGEST_LINE = 16_384;
const COLOURS = /\x1b\[[0-?]*[@-~]|\r/g;

/** @param {import("./page.js").Subject} subject */
export function logsTab(subject) {
  const { container, control } = containerChoice(subject);
  const previous = subject.query.has("previous");
  const path = withQuery(podPath(subject.object.metadata, "log"), {
    container,
    previous,
    follow: !previous,
    tailLines: MOST_LINES,
  });
  const [view, problem] = [new LogView(subject.query.get("search") ?? ""), h("div")];

  const status = () => containerStatuses(subject.object).find(({ name }) => name === container);
  let reading = new AbortController();
  const read = async () => {
    reading.abort();
    // A browser has six connections to a server, and all of its tabs share them.
    if (isLive && document.hidden) return;
    const signal = AbortSignal.any([subject.signal, (reading = new AbortController()).signal]);
    try {
      const response = await request(path, { signal });
      redraw(problem);
      view.begin(isLive && !previous);
      await eachLine(response, (lines) => view.add(lines));
    } catch (error) {
      if (!signal.aborted) redraw(problem, failure(error));
    }
    if (signal.aborted) return;
    view.end();
    // The kubelet may have restarted, and not the container.
    await pause(5000, signal);
    if (isLive && !previous && status()?.state?.running && !signal.aborted) read();
  };
  // A stream ends with its container, so the next container needs another.
  /** @type {string | undefined} */
  let followed;
  subject.subscribe(() => {
    const identity = `${status()?.containerID} ${Boolean(status()?.state?.running)}`;
    if (identity !== followed) read();
    followed = identity;
  });
  if (isLive) document.addEventListener("visibilitychange", read, { signal: subject.signal });
  connection.addEventListener("restored", read, { signal: subject.signal });

  const oninput = (/** @type {any} */ { target }) => {
    remember({ search: target.value });
    view.search(target.value);
  };
  const search = h("input", {
    type: "search",
    "aria-label": "Search the log",
    placeholder: "Show only lines with…",
    value: view.wanted,
    oninput,
  });
  const earlier = checkbox("Previous container", {
    checked: previous,
    onchange: () => go(changed({ previous: !previous })),
  });
  return [h("div.toolbar", {}, control, search, earlier, view.status), problem, view.element];
}

/** @param {Response} response @param {(lines: string[]) => void} take */
async function eachLine(response, take) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    if (rest.length > LONGEST_LINE) [lines[lines.length], rest] = [rest, ""];
    take(lines);
  }
  if (rest) take([rest]);
}

/** The newest lines. It stays at the end, unless the reader has scrolled up. */
class LogView {
  element = h("div.log", { tabindex: 0, role: "log", "aria-live": "off", "aria-label": "Log" });
  status = h("span.faint");
  /** @type {string[]} */
  #lines = [];
  /** How many of the last lines have not been drawn. */
  #fresh = 0;
  #isFollowing = false;

  /** @param {string} wanted */
  constructor(wanted) {
    this.wanted = wanted;
  }

  /** @param {boolean} isFollowing */
  begin(isFollowing) {
    [this.#lines, this.#isFollowing] = [[], isFollowing];
    this.search(this.wanted);
  }

  /** @param {string[]} lines */
  add(lines) {
    this.#lines = this.#lines
      .concat(lines.slice(-MOST_LINES).map((line) => line.replace(COLOURS, "")))
      .slice(-MOST_LINES);
    this.#fresh = Math.min(this.#lines.length, this.#fresh + lines.length);
    this.#draw();
  }

  end() {
    this.#isFollowing = false;
    this.#draw();
  }

  /** @param {string} wanted */
  search(wanted) {
    [this.wanted, this.#fresh] = [wanted, this.#lines.length];
    this.element.replaceChildren();
    this.#draw();
  }

  #draw = coalesced(80, () => {
    const { element, wanted } = this;
    const isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 30;
    const matches = (/** @type {string} */ line) => line.toLowerCase().includes(wanted.toLowerCase());
    const fresh = this.#lines.slice(this.#lines.length - this.#fresh).filter(matches);
    this.#fresh = 0;
    element.append(...fresh.map((line) => h("div", {}, marked(line, wanted))));
    const shown = this.#lines.filter(matches).length;
    while (element.childElementCount > shown) element.firstElementChild?.remove();
    if (isAtEnd) element.scrollTop = element.scrollHeight;
    const kept =
      this.#lines.length === MOST_LINES ? `the last ${count(MOST_LINES, "line")}` : count(this.#lines.length, "line");
    redraw(this.status, wanted && `${shown} of `, kept, this.#isFollowing && ", following");
  });
}
