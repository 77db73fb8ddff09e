// The token that every request carries. It is in no cookie, so no other site, and no other port of this host, can
// have the browser send it.

const TOKEN = "garboard-token";
const SIGN_IN = "garboard-sign-in";
const CALLBACK = "/console/callback";

/** A running cluster, as against the files that one left. */
export const isLive = document.body.dataset.mode === "live";

export function token() {
  return localStorage.getItem(TOKEN) ?? "";
}

export function forget() {
  localStorage.removeItem(TOKEN);
}

/** A terminal or a watch that is open would outlive its user's signing out in another tab. */
export function reloadWithNewToken() {
  addEventListener("storage", ({ key }) => key === TOKEN && location.reload());
  addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
}

/** @param {Uint8Array} bytes */
export function base64url(bytes) {
  return btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
}

/** @param {string} text */
async function digest(text) {
  return base64url(new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text))));
}

/** The name of the token's object in the API. */
export async function tokenName() {
  return `sha256~${await digest(token().replace("sha256~", ""))}`;
}

/** Leaves for the OAuth server, which sends the browser back with a code. */
export async function signIn() {
  const [verifier, state] = [0, 1].map(() => base64url(crypto.getRandomValues(new Uint8Array(32))));
  const page = location.pathname === CALLBACK ? "/console/" : location.pathname + location.search;
  sessionStorage.setItem(SIGN_IN, JSON.stringify({ verifier, state, page }));
  const request = new URLSearchParams({
    client_id: "console",
    response_type: "code",
    state,
    code_challenge: await digest(verifier),
    code_challenge_method: "S256",
  });
  location.replace(`/oauth/authorize?${request}`);
}

/** Trades the code or the one-time token in the page's address, if there is one, and takes it out of the address. */
export async function redeem() {
  if (isLive && location.pathname === CALLBACK) await redeemCode();
  if (!isLive && location.hash.startsWith("#token=")) await redeemLink();
}

async function redeemCode() {
  const answer = new URLSearchParams(location.search);
  const begun = JSON.parse(sessionStorage.getItem(SIGN_IN) ?? "null");
  sessionStorage.removeItem(SIGN_IN);
  if (!begun || begun.state !== answer.get("state")) throw new Error("This sign-in began in another tab, or is over.");
  const fields = { grant_type: "authorization_code", code: answer.get("code") ?? "", code_verifier: begun.verifier };
  const response = await fetch("/oauth/token", { method: "POST", body: new URLSearchParams(fields) });
  if (!response.ok) throw new Error("This sign-in has expired.");
  localStorage.setItem(TOKEN, (await response.json()).access_token);
  history.replaceState(null, "", begun.page);
}

async function redeemLink() {
  const body = location.hash.slice("#token=".length);
  history.replaceState(null, "", location.pathname + location.search);
  const response = await fetch("/console/api/session", { method: "POST", body });
  if (response.ok) localStorage.setItem(TOKEN, await response.text());
}
