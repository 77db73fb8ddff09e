// The browser's part of console.sh. Each time is the median of five.

import { launch, newPage, signIn } from "../tests/console/browser.js";
import { startConsole } from "../tests/console/dead-console.js";

const browser = await launch();
const times = new Map();

/** Notes how long after `start` the page met the condition. Playwright's own waits back off, and would add to it. */
async function note(name, page, start, condition) {
  await page.waitForFunction(condition, null, { polling: 10 });
  times.set(name, [...(times.get(name) ?? []), (performance.now() - start) / 1000]);
}

const live = await signIn(browser, `${process.env.CONSOLE}kinds`, "kubeadmin", process.env.PASSWORD);
for (let round = 0; round < 5; round++) {
  await live.goto("about:blank");
  let start = performance.now();
  await live.goto(`${process.env.CONSOLE}objects/Pod?project=crowd`, { waitUntil: "commit" });
  await note(
    "5,000 pods: the first 100 rows (target 1 s)",
    live,
    start,
    () => document.querySelectorAll("tbody tr").length === 100,
  );
  await note("5,000 pods: all are there to filter and sort", live, start, () =>
    document.querySelector(".toolbar").textContent.includes("5,000 in all"),
  );
  start = performance.now();
  await live.getByRole("searchbox").fill("pod-4-1249");
  await note("5,000 pods: a filter", live, start, () => document.querySelectorAll("tbody tr").length === 1);
}
await live.close();

for (let round = 0; round < 5; round++) {
  const page = await newPage(browser);
  const start = performance.now();
  const { link, stop } = await startConsole(process.argv[2]);
  await page.goto(link, { waitUntil: "commit" });
  await note(
    "A must-gather: from the command to its verdict and operators (target 2 s)",
    page,
    start,
    () => document.querySelector(".verdict") && document.querySelector(".card .badge"),
  );
  stop();
  await page.close();
}
await browser.close();
for (const [name, all] of times) console.log(`${all.sort((a, b) => a - b)[2].toFixed(2)} s  ${name}`);
