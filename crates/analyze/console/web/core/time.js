// Waiting that ends when the page is left.

/** @param {number} milliseconds @param {AbortSignal} signal @returns {Promise<void>} */
export function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    const finish = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", finish);
      resolve();
    };
    const timer = setTimeout(finish, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", finish);
  });
}

/**
 * Runs `work` now, and again after each pause. A hidden tab asks nothing of the cluster.
 * @param {number} milliseconds @param {AbortSignal} signal @param {() => unknown} work
 */
export async function repeat(milliseconds, signal, work) {
  while (!signal.aborted) {
    await work();
    await pause(milliseconds, signal);
    while (document.hidden && !signal.aborted) await pause(500, signal);
  }
}

/**
 * Many calls in a row become one.
 * @param {number} milliseconds @param {() => void} work
 */
export function coalesced(milliseconds, work) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    setTimeout(() => {
      isDue = false;
      work();
    }, milliseconds);
  };
}
