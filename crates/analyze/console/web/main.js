// Signs in, and shows the page that the address names.

import { ROOT, startNavigation } from "./core/address.js";
import { h } from "./core/dom.js";
import { hasStatus, messageOf } from "./core/http.js";
import { isLive, redeem, reloadWithNewToken, signIn } from "./core/session.js";
import { loadViewer } from "./cluster/viewer.js";
import { alertsPage } from "./pages/alerts.js";
import { applyPage } from "./pages/apply.js";
import { historyPage } from "./pages/history.js";
import { kindsPage } from "./pages/kinds.js";
import { listPage } from "./pages/list.js";
import { logSearchPage } from "./pages/log-search.js";
import { metricsPage } from "./pages/metrics.js";
import { objectPage } from "./pages/object/page.js";
import { overviewPage } from "./pages/overview.js";
import { projectPage } from "./pages/project.js";
import { projectsPage } from "./pages/projects.js";
import { timelinePage } from "./pages/timeline.js";
import { frame } from "./widgets/frame.js";
import { empty, failure, heading, link, loading } from "./widgets/parts.js";

/** @import { Page, Visit } from "./core/address.js" */
/** @typedef {(visit: Visit) => Page | Promise<Page>} Maker */

/** By the first part of the address. @type {Map<string, Maker>} */
const PAGES = new Map(
  Object.entries({
    "": overviewPage,
    projects: (/** @type {Visit} */ visit) => (visit.parts.length ? projectPage(visit) : projectsPage(visit)),
    objects: (/** @type {Visit} */ visit) => (visit.parts.length > 1 ? objectPage(visit) : listPage(visit)),
    kinds: kindsPage,
    ...(isLive ? { apply: applyPage, alerts: alertsPage, metrics: metricsPage } : {}),
    ...(isLive ? {} : { timeline: timelinePage, logs: logSearchPage, history: historyPage }),
  }),
);

/** @param {AbortSignal} signal @returns {Promise<Page>} */
async function pageHere(signal) {
  try {
    const [name = "", ...parts] = location.pathname
      .slice(ROOT.length)
      .split("/")
      .filter(Boolean)
      .map(decodeURIComponent);
    const make = PAGES.get(name);
    if (make) return await make({ parts, query: new URLSearchParams(location.search), signal });
    return { title: "No such page", body: [heading("No such page"), empty("Try the ", link(ROOT, "overview"), ".")] };
  } catch (error) {
    return { title: "Error", body: [heading("This page cannot be shown"), failure(error)] };
  }
}

function start() {
  const { main, arrive } = frame();
  let visit = new AbortController();
  const show = async () => {
    visit.abort();
    const { signal } = (visit = new AbortController());
    arrive();
    main.replaceChildren(loading());
    const { title, body } = await pageHere(signal);
    if (signal.aborted) return;
    document.title = `${title} · Garboard`;
    main.replaceChildren(h("div", {}, ...body));
    scrollTo(0, 0);
    main.querySelector("h1")?.focus({ preventScroll: true });
  };
  addEventListener("arrived", show);
  addEventListener("keydown", focusSearch);
  startNavigation();
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const search = document.querySelector("main input[type=search]");
  const isTyping = document.activeElement?.matches("input, textarea, select");
  if (event.key !== "/" || isTyping || !(search instanceof HTMLElement)) return;
  event.preventDefault();
  search.focus();
}

/** @param {string} why */
function refuse(why) {
  const onclick = () => (location.pathname === `${ROOT}callback` ? signIn() : location.reload());
  const again = isLive && h("button.primary", { onclick }, "Try again");
  document.body.replaceChildren(
    h("main.gate", {}, h("h1", {}, "The console cannot open"), h("p", { role: "alert" }, why), again),
  );
}

reloadWithNewToken();
try {
  await redeem();
  await loadViewer();
  start();
} catch (error) {
  if (!hasStatus(error, 401)) refuse(messageOf(error));
  else if (isLive) await signIn();
  else
    refuse(
      "The link that garboard console prints works once. Use the browser that opened it, or run the command again.",
    );
}
