/** Installs llama-server and Ollama from conda-forge, and runs servers.real.ts where loopback is the only network. */
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const PACKAGES = { "llama-server": "llama.cpp=9222=cpu*", ollama: "ollama=0.24.0=cpu*" };

const run = (command: string[], env = process.env) =>
  Bun.spawn(command, { env, stdio: ["ignore", "inherit", "inherit"] }).exited;

/** Each package gets its own prefix, which later runs reuse. Returns the folder that holds the program. */
async function install(program: string, specification: string) {
  const prefix = join(tmpdir(), `openprogram-${process.getuid()}-${specification.replace(/\W+/g, "-")}conda`);
  const create = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
  if (!existsSync(join(prefix, "bin", program)) && (await run([...create, "--prefix", prefix, specification])) !== 0)
    throw new Error(`micromamba could not install ${specification}.`);
  return join(prefix, "bin");
}

if (process.platform !== "linux" || !Bun.which("micromamba")) {
  console.log("Skipped the tests against llama-server and Ollama: they need Linux and micromamba.");
  process.exit(0);
}

const folders = [];
for (const [program, specification] of Object.entries(PACKAGES)) folders.push(await install(program, specification));

const home = mkdtempSync(join(tmpdir(), "openprogram-models-"));
// When the first process of a PID namespace ends, so do the others. No server can outlive the tests.
const isolate = [
  "unshare",
  "--net",
  "--pid",
  "--kill-child",
  "--mount-proc",
  ...(process.getuid() ? ["--map-root-user"] : []),
];
const tests = [
  process.execPath,
  "test",
  "--timeout",
  "90000",
  join(import.meta.dir, "servers.real.ts"),
  ...Bun.argv.slice(2),
];
process.exitCode = await run([...isolate, "sh", "-c", 'ip link set lo up && "$@"', "sh", ...tests], {
  HOME: home,
  TMPDIR: home,
  PATH: "/usr/bin:/bin:/usr/sbin:/sbin",
  SERVER_PATH: folders.join(":"),
});
rmSync(home, { recursive: true, force: true });
