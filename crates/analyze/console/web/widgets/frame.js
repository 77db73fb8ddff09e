// What surrounds every page: the navigation, who is signed in, and the state of the connection.

import { address, listAddress } from "../core/address.js";
import { monitor } from "../core/connection.js";
import { h, redraw } from "../core/dom.js";
import { hasStatus, request } from "../core/http.js";
import { forget, isLive, signIn, tokenName } from "../core/session.js";
import { OPERATOR, POOL, ROUTE } from "../cluster/kinds.js";
import { viewer } from "../cluster/viewer.js";
import { ask } from "./dialog.js";

/** @returns {[title: string, entries: [text: string, href: string, isShown?: boolean][]][]} */
function menu() {
  const { seesCluster, hasMonitoring, hasHistory } = viewer;
  return [
    [
      "",
      [
        ["Overview", address([])],
        ["Projects", address(["projects"])],
      ],
    ],
    [
      "Evidence",
      [
        ["Timeline", address(["timeline"]), !isLive],
        ["Logs", address(["logs"]), !isLive],
        ["History", address(["history"]), hasHistory],
      ],
    ],
    [
      "Cluster",
      [
        ["Operators", listAddress(OPERATOR), seesCluster],
        ["Nodes", listAddress("Node"), seesCluster],
        ["Pools", listAddress(POOL), seesCluster],
      ],
    ],
    [
      "Objects",
      [
        ["Deployments", listAddress("Deployment.apps")],
        ["Pods", listAddress("Pod")],
        ["Routes", listAddress(ROUTE)],
        ["Events", listAddress("Event")],
        ["All kinds", address(["kinds"])],
        ["Apply YAML", address(["apply"]), isLive],
      ],
    ],
    [
      "Monitoring",
      [
        ["Alerts", address(["alerts"]), hasMonitoring],
        ["Metrics", address(["metrics"]), hasMonitoring],
      ],
    ],
  ];
}

function navigation() {
  const isHere = (/** @type {string} */ href) => location.pathname === href || location.pathname.startsWith(`${href}/`);
  return menu().map(([title, entries]) => {
    const shown = entries.filter(([, , isShown = true]) => isShown);
    const links = shown.map(([text, href]) => h("a", { href, "aria-current": isHere(href) && "page" }, text));
    return links.length > 0 && h("div", {}, title && h("p", {}, title), links);
  });
}

/** The token is revoked, and not only forgotten. */
function askToSignOut() {
  const run = async () => {
    await request(`/apis/oauth.openshift.io/v1/useroauthaccesstokens/${await tokenName()}`, { method: "DELETE" }).catch(
      (error) => {
        if (!hasStatus(error, 401)) throw error;
      },
    );
    forget();
    location.assign(address([]));
  };
  ask({
    title: `Sign ${viewer.user} out`,
    body: [h("p", {}, "This ends the session in every tab.")],
    action: "Sign out",
    run,
  });
}

/** @param {import("../core/connection.js").State} state */
function connectionNotice(state) {
  if (state === "up") return null;
  if (state === "signed-out")
    return h("p.notice.busy", {}, "Your session has ended. ", h("button", { onclick: signIn }, "Sign in again"));
  const advice = isLive
    ? "Trying again. If this lasts, `garboard status` says why."
    : "Is `garboard console` still running?";
  return h(
    "p.notice.bad",
    {},
    h("strong", {}, "The connection is lost, so this page may be out of date. "),
    advice.replaceAll("`", ""),
  );
}

export function frame() {
  const [nav, banner, main] = [h("nav", { "aria-label": "Pages" }), h("div.banner", { role: "status" }), h("main")];
  /** @param {boolean} isOpen */
  const setMenu = (isOpen) => opener.setAttribute("aria-expanded", String(nav.classList.toggle("open", isOpen)));
  const opener = h("button.menu", { onclick: () => setMenu(!nav.classList.contains("open")) }, "Menu");
  const who = isLive
    ? [h("span.user", {}, viewer.user), h("button", { onclick: askToSignOut }, "Sign out")]
    : h("span.chip", {}, "Read-only");
  const brand = h("a.brand", { href: address([]) }, h("img", { src: "/console/assets/logo.svg", alt: "" }), "Garboard");
  const skip = h("button.skip", { onclick: () => main.querySelector("h1")?.focus() }, "Skip to the page");
  document.body.replaceChildren(
    skip,
    h("header.top", {}, opener, brand, h("span.source", {}, viewer.source), who),
    nav,
    h("div.content", {}, banner, main),
  );
  monitor((state) => redraw(banner, connectionNotice(state)));
  const arrive = () => {
    redraw(nav, navigation());
    setMenu(false);
  };
  return { main, arrive };
}
