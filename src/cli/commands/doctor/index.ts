import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { OwnerError } from "../../../base/errors.ts";
import { findFreshBundle, ROOT } from "../../../build/stamp.ts";
import { CLIENTS } from "../../../clients/catalogue.ts";
import { buildLaunch } from "../../../clients/entry.ts";
import { launchServer } from "../../../clients/launch.ts";
import { findHome, type Home } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import { readToken } from "../../../policy/tokens.ts";
import { assertIntact, openStore, type Store } from "../../../store/database.ts";
import { listHiddenSessions } from "../../../store/sessions.ts";
import { DEFAULT_TOKEN_NAME, getTokenPath, listTokenNames } from "../../../store/token-files.ts";
import { type Command, defineCommand } from "../../command.ts";
import { type Finding, formatCount, print, report, withProgress } from "../../output.ts";
import { checkAgent } from "./agents.ts";
import { checkEntry, checkPrivacy } from "./installation.ts";
import { checkMemory } from "./memory.ts";
import { checkSharedFolders } from "./shared-folders.ts";
import { checkMount, checkTools } from "./tools.ts";

const STALE_BUNDLE = `It is missing or stale, so starts are slower. Run \`bun run build\` in ${resolve(ROOT)}.`;
const UNFINISHED_DELETION =
  "A deletion of sessions was interrupted. Run `openprogram memory index` to erase their text.";

/** Runs every check whose prerequisites passed, and returns the number of problems. */
async function runChecks(home: Home): Promise<number> {
  let failures = 0;

  async function show(finding: Finding): Promise<undefined> {
    if (finding[0] === "failed") failures++;
    await report(...finding);
  }

  /** Reports the findings that `work` returns, or the error that it throws. */
  async function run(subject: string, work: () => Promise<Finding[]>): Promise<void> {
    for (const finding of (await obtain(subject, work)) ?? []) await show(finding);
  }

  /** Returns the result of a check, or reports why there is none. `good` is what to say if it passes. */
  async function obtain<Result>(
    subject: string,
    work: () => Result,
    good?: string,
  ): Promise<Awaited<Result> | undefined> {
    try {
      const result = await withProgress(`Checking the ${subject}…`, async () => work());
      if (good) await report("ok", subject, good);
      return result;
    } catch (error) {
      if (!(error instanceof OwnerError)) throw error;
      return show(["failed", subject, error.message]);
    }
  }

  const tokens: (string | undefined)[] = [];
  const tokenNames = listTokenNames(home);
  for (const name of tokenNames.length > 0 ? tokenNames : [DEFAULT_TOKEN_NAME])
    tokens.push(await obtain("token", () => readToken(home, name), getTokenPath(home, name)));
  const token = tokens.find(Boolean);
  const configPath = existsSync(home.config) ? home.config : "There is none, so the defaults hold.";
  const config = await obtain("config", () => loadConfig(home), configPath);
  await run("privacy", async () => checkPrivacy(home));
  const store = await obtain("database", () => openChecked(home), home.database);
  using _ = { [Symbol.dispose]: () => store?.close() };
  if (await store?.read(() => listHiddenSessions(store).length)) await report("note", "database", UNFINISHED_DELETION);
  if (!token || !config || !store) return failures;
  await run("memory", () => checkMemory(home, config, store));
  await run("shared", async () => checkSharedFolders(home, config));

  const launch = buildLaunch(home, token);
  await using server = await obtain("server", () => launchServer(launch), "It starts in a client's environment.");
  if (!server) return failures;
  if (!Bun.isStandaloneExecutable && !findFreshBundle()) await report("note", "bundle", STALE_BUNDLE);
  for (const name of Object.keys(config.mcp_servers)) await run("mount", async () => [await checkMount(config, name)]);
  await run("tools", () => checkTools(config, launch, server));
  for (const name of new Set(["main", ...Object.keys(config.agents)]))
    await run("agent", async () => [await checkAgent(config, store, server, name)]);
  for (const client of CLIENTS) await run("client", () => checkEntry(home, config, token, client));
  return failures;
}

/** The empty write finds a file that is locked or read-only. */
async function openChecked(home: Home): Promise<Store> {
  const store = await openStore(home);
  try {
    await store.read(() => assertIntact(store));
    await store.write(() => {});
    return store;
  } catch (error) {
    store.close();
    throw error;
  }
}

export const commands: Command[] = [
  defineCommand({
    name: "doctor",
    summary: "Start the real server as a client would, try it, and name each fix.",
    details: "Each agent's model gets one short prompt, whose session is deleted again.",
    async run() {
      const home = findHome();
      if (!existsSync(home.directory))
        throw new OwnerError(
          `There is no token or state at ${home.directory}. Run \`openprogram init\`, or correct OPENPROGRAM_HOME.`,
        );
      const failures = await runChecks(home);
      await print(failures > 0 ? `\n${formatCount(failures, "problem")} to fix.` : "\nNo problems to fix.");
      return failures > 0 ? 1 : 0;
    },
  }),
];
