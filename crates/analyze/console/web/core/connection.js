// Whether the server still answers. A socket can stay silent for minutes after its host has gone, so it is asked.

import { hasStatus, request } from "./http.js";
import { isLive } from "./session.js";
import { repeat } from "./time.js";

/** @typedef {"up" | "lost" | "signed-out"} State */

/** It fires `restored`, after which whatever is shown must be read again. */
export const connection = new EventTarget();

/** @param {(state: State) => void} show */
export function monitor(show) {
  /** @type {State} */
  let last = "up";
  repeat(3000, new AbortController().signal, async () => {
    const state = await probe();
    if (state === last) return;
    if (state === "up") connection.dispatchEvent(new Event("restored"));
    show((last = state));
  });
}

/** @returns {Promise<State>} */
async function probe() {
  try {
    await request(isLive ? "/version" : "/console/api/about", { signal: AbortSignal.timeout(8000) });
    return "up";
  } catch (error) {
    if (!hasStatus(error, 401)) return "lost";
  }
  // An API server that cannot check a token refuses it as it does a bad one. The console's own server tells them apart.
  return request("/console/api/about", { signal: AbortSignal.timeout(8000) }).then(
    () => "lost",
    (error) => (hasStatus(error, 401) && isLive ? "signed-out" : "lost"),
  );
}
