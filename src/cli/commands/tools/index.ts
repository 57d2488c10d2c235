import { OwnerError } from "../../../base/errors.ts";
import { log, toPrintable } from "../../../base/log.ts";
import { editConfig } from "../../../config/edit.ts";
import { findHome } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import type { Config } from "../../../config/schema.ts";
import { createServices } from "../../../mcp/services.ts";
import type { Policy } from "../../../policy/gate.ts";
import { listGrants } from "../../../tools/mounts/grants.ts";
import { exit, stopAllGroups } from "../../../tools/processes/groups.ts";
import type { ToolProblem } from "../../../tools/registry.ts";
import type { Tool } from "../../../tools/tool.ts";
import { expandToolGroups, TOOL_GROUPS } from "../../../tools/tool.ts";
import { type Command, defineCommand } from "../../command.ts";
import { formatTable, GIT_DIFF_WARNING, JSON_FLAG, print, printJson, RESTART, withProgress } from "../../output.ts";
import { withStore } from "../../with-store.ts";
import { listGrantedNames, listToolStatuses, type ToolStatus, toProblemStatus } from "./status.ts";

type LoadedTools = { tools: Tool[]; problems: ToolProblem[]; policy: Policy };

const EXPOSED_PATH = ["mcp_server", "exposed_tools"];
const NO_CLIENT_ID = "0".repeat(16);

const GROUPS_HELP = `A group stands for several built-in tools:\n\n${Object.entries(TOOL_GROUPS)
  .map(([group, names]) => `  ${group.padEnd(8)}${names.join(", ")}`)
  .join("\n")}`;

const union = (list: string[], names: string[]): string[] => [...new Set([...list, ...names])];

/** Loads the modules and starts the mounts as a server would, and stops them after `work`. */
async function withLoadedTools(config: Config, work: (loaded: LoadedTools) => Promise<void>): Promise<void> {
  // A server outlives a module's stray error, and so must the listing of what that server would offer.
  for (const event of ["uncaughtException", "unhandledRejection"])
    process.on(event, (error) => log("a module failed", error));
  try {
    const loaded = await withStore(async (store) => {
      const { registry, policy } = createServices(findHome(), config, store, { client_id: NO_CLIENT_ID });
      return { ...(await withProgress("Loading tools…", registry.listAll)), policy };
    });
    await work(loaded);
  } finally {
    await stopAllGroups();
    // This fires only if a module has left a timer or a socket, which would keep the process alive.
    setTimeout(() => exit(), 50).unref();
  }
}

function formatStatuses(statuses: ToolStatus[]): string {
  const rows = statuses.map(({ name, source, capability, exposed, verdict }) => [
    name,
    source ?? "-",
    capability ?? "-",
    exposed ? "yes" : "no",
    verdict,
  ]);
  const fixes = statuses.flatMap(({ name, fix }) => (fix ? [toPrintable(`${name}: ${fix}`)] : []));
  return [formatTable(["TOOL", "SOURCE", "CAPABILITY", "EXPOSED", "GATE"], rows, 0), fixes.join("\n")]
    .join("\n\n")
    .trimEnd();
}

/** Adds tools to a list in the config if they all exist, and prints the gate's verdicts on them after that change. */
function addTools(given: string[], path: string[], getList: (config: Config) => string[]): Promise<void> {
  const home = findHome();
  const config = loadConfig(home);
  // Only the mounts that the names belong to are started.
  const servers = listGrants(config).flatMap(({ name, server }) => (given.includes(name) ? [server] : []));
  const mcp_servers = Object.fromEntries(Object.entries(config.mcp_servers).filter(([name]) => servers.includes(name)));

  return withLoadedTools({ ...config, mcp_servers }, ({ tools, policy }) => {
    const names = expandToolGroups(given);
    const known = [...tools.map(({ name }) => name), ...listGrantedNames(config)];
    const unknown = names.filter((name) => !known.includes(name));
    if (unknown.length > 0) {
      throw new OwnerError(
        `There is no tool ${unknown.join(", ")}, so nothing was changed. \`openprogram tools list\` shows the names; a mount's tool needs \`openprogram mcp grant\` first.`,
      );
    }
    const saved = editConfig(home, (current) => [{ path, value: union(getList(current), names) }]);
    const statuses = listToolStatuses(saved, { ...policy, permissions: saved.permissions }, tools);
    const warning = path === EXPOSED_PATH && names.includes("git_diff") ? `${GIT_DIFF_WARNING}\n` : "";
    return print(`${formatStatuses(statuses.filter(({ name }) => names.includes(name)))}\n\n${warning}${RESTART}`);
  });
}

/** Hiding runs no module, so that it works however broken one is. */
function hideTools(given: string[]): Promise<void> {
  const home = findHome();
  // A group's own name is hidden too, as somebody may have written it into the list by hand.
  const expand = (word: string): string[] => [word, ...expandToolGroups([word])];
  let before: string[] = [];
  const after = editConfig(home, (current) => {
    before = current.mcp_server.exposed_tools;
    const value = before.filter((name) => !given.flatMap(expand).includes(name));
    return value.length < before.length ? [{ path: EXPOSED_PATH, value }] : [];
  }).mcp_server.exposed_tools;

  const absent = given.filter((word) => !expand(word).some((name) => before.includes(name)));
  const lines = absent.map((word) => `${word} was not exposed.`);
  lines.push(after.length > 0 ? `Still exposed: ${after.join(", ")}.` : "No tool is exposed.");
  if (after.length < before.length) lines.push(RESTART);
  return print(toPrintable(lines.join("\n")));
}

export const commands: Command[] = [
  defineCommand({
    name: "tools list",
    summary: "List every runtime tool, the gate's verdict on it, and how to change that.",
    details: "It loads your modules and starts the mounts that have grants, but calls no tool.",
    flags: { ...JSON_FLAG, problems: { help: "Add a row for each mistake in a module or a grant." } },
    run(_, flags) {
      const config = loadConfig(findHome());
      return withLoadedTools(config, ({ tools, problems, policy }) => {
        const rows = listToolStatuses(config, policy, tools);
        if (flags.problems) rows.push(...problems.map(toProblemStatus));
        return flags.json ? printJson(rows) : print(formatStatuses(rows));
      });
    },
  }),
  defineCommand({
    name: "tools expose",
    summary: "Offer tools, or the groups memory, agents, files and all, to clients and their agents.",
    details: GROUPS_HELP,
    operands: ["<name…>"],
    run: ([names]) => addTools(names, EXPOSED_PATH, (config) => config.mcp_server.exposed_tools),
  }),
  defineCommand({
    name: "tools hide",
    summary: "Stop offering tools, or the groups memory, agents, files and all.",
    operands: ["<name…>"],
    run: ([names]) => hideTools(names),
  }),
  defineCommand({
    name: "tools allow",
    summary: "Let tools that are not read-only run without approval, by adding them to permissions.allow.",
    operands: ["<name…>"],
    run: ([names]) => addTools(names, ["permissions", "allow"], (config) => config.permissions.allow),
  }),
];
