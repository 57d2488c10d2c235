import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { buildBundle } from "../../src/build/bundle.ts";
import { PEERS } from "./servers.ts";

/** Runs what follows it in a new network namespace, whose one interface is loopback. */
const ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };

function refuse(message: string): never {
  console.warn(message);
  process.exit(1);
}

const { rounds } = parseArgs({ options: { rounds: { type: "string", default: "9" } } }).values;
if (!/^[1-9]\d*$/.test(rounds)) refuse("--rounds takes a whole number, at least 1.");
if (!Bun.which("unshare") || !Bun.spawnSync([...ISOLATED, "true"], { env }).success) {
  refuse(
    "The peers run only in a network namespace, and none could be made. It takes Linux, user namespaces, `unshare` and `ip`.",
  );
}
const node = Bun.which("node");
if (!node || realpathSync(node) === realpathSync(process.execPath)) refuse("server-memory needs Node.js on PATH.");

const folder = realpathSync(mkdtempSync(join(tmpdir(), "openprogram-bench-")));
const run = (command: string[], options: object) =>
  Bun.spawn(command, { cwd: folder, stdio: ["ignore", "inherit", "inherit"], ...options }).exited;

// Ctrl-C ends the child too, and we stay to clear the folder away.
process.on("SIGINT", () => {});
try {
  await buildBundle();
  writeFileSync(join(folder, "package.json"), JSON.stringify({ dependencies: PEERS }));
  process.exitCode =
    (await run([process.execPath, "install", "--silent", "--ignore-scripts"], {})) ||
    (await run([...ISOLATED, process.execPath, join(import.meta.dir, "measure.ts"), folder, node, rounds], { env }));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
