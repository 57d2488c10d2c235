// Runs clients that we did not write, each from the entry that `init --client` installs.
// Usage: bun run test:clients [name…]. CLIENTS_FOLDER names a folder in which to keep the downloads between runs.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { OUTSIDERS } from "./outsiders.ts";

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(OUTSIDERS);
const unknown = names.find((name) => !(name in OUTSIDERS));
if (unknown) throw new Error(`There is no client ${unknown}. Name any of ${Object.keys(OUTSIDERS).join(", ")}.`);
// Left to themselves these programs contact their vendors, so they run only where there is nothing but loopback.
if (!["unshare", "ip", "npm"].every((program) => Bun.which(program)))
  throw new Error("This needs Linux, with unshare, ip and npm on the PATH.");

const run = (argv: string[]) => Bun.spawn(argv, { stdio: ["ignore", "inherit", "inherit"] }).exited;
const folder = process.env.CLIENTS_FOLDER ?? mkdtempSync(join(tmpdir(), "openprogram-clients-"));
const install = [
  "npm",
  "install",
  "--prefix",
  folder,
  "--ignore-scripts",
  "--no-audit",
  "--no-fund",
  "--loglevel=error",
];
const isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
try {
  process.exitCode =
    (await run([...install, ...names.map((name) => OUTSIDERS[name].package)])) ||
    (await run([...isolated, process.execPath, join(import.meta.dir, "drive.ts"), folder, ...names]));
} finally {
  if (!process.env.CLIENTS_FOLDER) rmSync(folder, { recursive: true });
}
