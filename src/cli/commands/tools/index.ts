import { OwnerError } from "../../../base/errors.ts";
import { log, toPrintable } from "../../../base/log.ts";
import { editConfig } from "../../../config/edit.ts";
import { findHome } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import type { Config } from "../../../config/schema.ts";
import { createServices } from "../../../mcp/services.ts";
import { exit, killAllGroups } from "../../../tools/processes/groups.ts";
import { TOOL_GROUPS } from "../../../tools/tool-groups.ts";
import { type Command, defineCommand } from "../../command.ts";
import { formatTable, JSON_FLAG, print, printJson, RESTART, withProgress } from "../../output.ts";
import { withStore } from "../../with-store.ts";
import { listGrantedNames, listToolStatuses, type ToolStatus } from "./status.ts";

const EXPOSED = ["mcp_server", "exposed_tools"];
const NOBODY = "0".repeat(16);

const expand = (names: string[]): string[] => names.flatMap((name) => (name === "memory" ? TOOL_GROUPS.memory : name));

/** Loads the modules and starts the mounts as a server would, and hands `report` what the gate makes of each tool. */
async function withToolStatuses(config: Config, report: (statuses: ToolStatus[]) => Promise<void>): Promise<void> {
  // A server outlives a module's stray error, and so must the listing of what that server would offer.
  for (const event of ["uncaughtException", "unhandledRejection"])
    process.on(event, (error) => log("a module failed", error));
  try {
    const statuses = await withStore(async (store) => {
      const services = createServices(findHome(), config, store, { client_id: NOBODY });
      return listToolStatuses(config, services.policy, await withProgress("Loading tools…", services.registry.listAll));
    });
    await report(statuses);
  } finally {
    killAllGroups();
    // Fires only if a module has left a timer or a socket, which would keep the process alive.
    setTimeout(() => exit(), 50).unref();
  }
}

function describe(statuses: ToolStatus[]): string {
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

export const commands: Command[] = [
  defineCommand({
    name: "tools list",
    summary: "List every runtime tool, the gate's verdict on it, and how to change that.",
    details: "It loads your modules and starts the mounts that have grants, but calls no tool.",
    flags: JSON_FLAG,
    run: (_, { json }) =>
      withToolStatuses(loadConfig(findHome()), (statuses) => (json ? printJson(statuses) : print(describe(statuses)))),
  }),
  defineCommand({
    name: "tools expose",
    summary: 'Offer tools to clients and their agents. "memory" stands for the four memory tools.',
    operands: ["<name…>"],
    run([given]) {
      const home = findHome();
      const config = loadConfig(home);
      const names = expand(given);
      const needed = Object.entries(config.mcp_servers).filter(([server]) =>
        names.some((name) => name.startsWith(`${server}__`)),
      );
      const trial = { ...config, mcp_server: { exposed_tools: names }, mcp_servers: Object.fromEntries(needed) };
      return withToolStatuses(trial, (statuses) => {
        const chosen = statuses.filter(({ name }) => names.includes(name));
        const known = [...chosen.filter(({ source }) => source).map(({ name }) => name), ...listGrantedNames(config)];
        const unknown = names.filter((name) => !known.includes(name));
        if (unknown.length > 0) {
          throw new OwnerError(
            `There is no tool ${unknown.join(", ")}, so nothing was exposed. \`openprogram tools list\` shows the names; a mount's tool needs \`openprogram mcp grant\` first.`,
          );
        }
        // Read again, as starting a mount can take long enough for somebody else to have changed the list.
        const value = [...new Set([...loadConfig(home).mcp_server.exposed_tools, ...names])];
        editConfig(home, () => [{ path: EXPOSED, value }]);
        return print(`${describe(chosen)}\n\n${RESTART}`);
      });
    },
  }),
  defineCommand({
    name: "tools hide",
    summary: 'Stop offering tools. "memory" stands for the four memory tools.',
    operands: ["<name…>"],
    run([given]) {
      const home = findHome();
      const before = loadConfig(home).mcp_server.exposed_tools;
      const value = before.filter((name) => ![...given, ...expand(given)].includes(name));
      const absent = given.filter((word) => ![word, ...expand([word])].some((name) => before.includes(name)));
      const lines = absent.map((word) => `${word} was not exposed.`);
      lines.push(value.length > 0 ? `Still exposed: ${value.join(", ")}.` : "No tool is exposed.");
      if (value.length < before.length) {
        editConfig(home, () => [{ path: EXPOSED, value }]);
        lines.push(RESTART);
      }
      return print(toPrintable(lines.join("\n")));
    },
  }),
];
