// Runs `garboard console`. GARBOARD names the binary.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

export async function startConsole(...words) {
  const server = spawn(process.env.GARBOARD, ["console", ...words], { stdio: ["ignore", "pipe", "inherit"] });
  for await (const link of createInterface(server.stdout))
    return { link, root: link.split("#")[0], stop: () => server.kill() };
  throw new Error("garboard console printed no link");
}
