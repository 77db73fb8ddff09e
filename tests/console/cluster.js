// The cluster of tests/scenarios/team/console.sh, which sets CONSOLE, CLUSTER and KUBECONFIG.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after } from "node:test";
import { launch, signIn } from "./browser.js";

export const root = process.env.CONSOLE;
const read = (name) => readFileSync(`${process.env.CLUSTER}/${name}`, "utf8").trim();

export const browser = await launch([
  `MAP *.apps.demo.example.test 127.0.0.1:${JSON.parse(read(".garboard/local/ports.json")).https}`,
]);
after(() => browser.close());

export function as(user, url = root) {
  return signIn(browser, url, user, user === "kubeadmin" ? read("auth/kubeadmin-password") : `${user}-password`);
}

/** As the administrator. */
export function oc(line, input) {
  return execFileSync("oc", line.split(" "), { encoding: "utf8", input }).trim();
}
