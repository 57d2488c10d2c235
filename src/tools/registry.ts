import { existsSync } from "node:fs";
import { log } from "../base/log.ts";
import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import { isPairedCapability } from "../policy/authority.ts";
import { getCapability } from "../policy/gate.ts";
import { listGrants } from "./mounts/grants.ts";
import type { Mount } from "./mounts/mount.ts";
import type { Tool } from "./tool.ts";
import { isToolGroup } from "./tool.ts";

/** A mistake in a module or a grant. An error leaves a tool out, and a warning does not. */
export type ToolProblem = { kind: "error" | "warning"; source: string; message: string };

export type ReportProblem = (problem: ToolProblem) => void;

/** Built-in tools, mounts and the owner's modules. Nothing loads or starts before it is needed. */
export type Registry = {
  /** The tool of that name, if it is exposed and registered. */
  find(name: string): Promise<Tool | undefined>;
  /**
   * What `tools_list` and the model are shown: exposed ∩ registered ∩ paired, in configured order.
   * `onSlowMount` is told of each mount that the listing went on without, because it is still starting or failed to.
   */
  listOffered(onSlowMount?: (server: string) => void): Promise<Tool[]>;
  /** Every tool, exposed or not, and the problems that loading them met. For the owner's commands. */
  listAll(): Promise<{ tools: Tool[]; problems: ToolProblem[] }>;
};

function once<Result>(make: () => Result): () => Result {
  let made: Result | undefined;
  return () => (made ??= make());
}

export function createRegistry(home: Home, config: Config, builtInTools: Tool[], onQuestion: () => void): Registry {
  const exposed = new Set(config.mcp_server.exposed_tools);
  const builtIns = new Map(builtInTools.map((tool) => [tool.name, tool]));

  // Keyed by message, because a mount that restarts meets the same problems again.
  const problems = new Map<string, ToolProblem>();
  const report: ReportProblem = (problem) => {
    if (!problems.has(problem.message)) log(problem.message);
    problems.set(problem.message, problem);
  };

  /** The mount of each granted name. */
  const mounts = new Map<string, { server: string; load(): Promise<Mount> }>();
  const allGrants = listGrants(config);
  for (const [server, mount] of Object.entries(config.mcp_servers)) {
    const grants = allGrants.filter((grant) => grant.server === server && !grant.problem);
    const options = { server, mount, grants, config, report, onQuestion };
    const entry = { server, load: once(async () => (await import("./mounts/mount.ts")).createMount(options)) };
    for (const { name } of grants) mounts.set(name, entry);
  }
  for (const { server, remoteName, problem } of allGrants.filter((grant) => grant.problem)) {
    const message = `left out the tool ${server}__${remoteName}: ${problem}`;
    report({ kind: "error", source: `mount ${server}`, message });
  }

  /** No module can pose as a granted tool, a built-in tool or a group. */
  const isReserved = (name: string): boolean => mounts.has(name) || builtIns.has(name) || isToolGroup(name);

  const loadModules = once(async (): Promise<Map<string, Tool> | undefined> => {
    if (!existsSync(home.tools)) return undefined;
    return (await import("./modules/load.ts")).loadModules(home.tools, isReserved, report);
  });

  async function lookUp(name: string): Promise<Tool | undefined> {
    const mount = mounts.get(name);
    if (mount) return (await (await mount.load()).waitForTools())?.get(name);
    return builtIns.get(name) ?? (await loadModules())?.get(name);
  }

  async function lookUpAll(names: Iterable<string>): Promise<Tool[]> {
    return (await Promise.all([...names].map(lookUp))).filter((tool) => tool !== undefined);
  }

  /** Starts the mounts of the exposed tools, and returns the servers that were not ready in time. */
  async function findSlowServers(): Promise<string[]> {
    const needed = new Set([...exposed].flatMap((name) => mounts.get(name) ?? []));
    const slow = [...needed].map(async ({ server, load }) => ((await (await load()).listTools()) ? [] : [server]));
    return (await Promise.all(slow)).flat();
  }

  return {
    find: async (name) => (exposed.has(name) ? lookUp(name) : undefined),

    async listOffered(onSlowMount) {
      // Modules load even if none is exposed, so that one which lost its name to a built-in is reported.
      const [slowServers] = await Promise.all([findSlowServers(), exposed.size > 0 && loadModules()]);
      for (const server of slowServers) {
        log(`going on without the mount ${server}, which has not started`);
        onSlowMount?.(server);
      }
      const ready = [...exposed].filter((name) => !slowServers.some((server) => server === mounts.get(name)?.server));
      return (await lookUpAll(ready)).filter((tool) => isPairedCapability(getCapability(tool)));
    },

    async listAll() {
      const moduleNames = (await loadModules())?.keys() ?? [];
      const tools = await lookUpAll(new Set([...builtIns.keys(), ...mounts.keys(), ...moduleNames]));
      return { tools, problems: [...problems.values()] };
    },
  };
}
