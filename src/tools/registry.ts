import { existsSync } from "node:fs";
import { log } from "../base/log.ts";
import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import { isPairedCapability } from "../policy/authority.ts";
import { getCapability } from "../policy/gate.ts";
import { OVERRIDABLE_NAMES } from "./modules/files.ts";
import type { Mount } from "./mounts/mount.ts";
import { isToolName, type Tool } from "./tool.ts";

/** Built-in tools, mounts and the owner's modules. Nothing loads or starts before it is needed. */
export type Registry = {
  /** The tool of that name, if it is exposed and registered. */
  find(name: string): Promise<Tool | undefined>;
  /**
   * What `tools_list` and the model are shown: exposed ∩ registered ∩ paired, in configured order.
   * `onSlowMount` is told of each mount that the listing went on without, because it is still starting or failed to.
   */
  listOffered(onSlowMount?: (server: string) => void): Promise<Tool[]>;
  /** Every tool, exposed or not. For the owner's commands. */
  listAll(): Promise<Tool[]>;
};

/** How long after its start a listing still waits for a mount. A call to the mount itself waits on. */
const LISTING_TIMEOUT_MS = 10_000;

function once<Result>(make: () => Result): () => Result {
  let made: Result | undefined;
  return () => (made ??= make());
}

export function createRegistry(home: Home, config: Config, builtIns: Tool[], onQuestion: () => void): Registry {
  const exposed = new Set(config.mcp_server.exposed_tools);

  // A name has one source. Built-ins come first, then grants, so no module can pose as either.
  const sources = new Map<string, Tool | (() => Promise<Mount>)>(builtIns.map((tool) => [tool.name, tool]));
  for (const [server, mountConfig] of Object.entries(config.mcp_servers)) {
    const mount = once(async () =>
      (await import("./mounts/mount.ts")).createMount(server, mountConfig, config.limits.tool_seconds, onQuestion),
    );
    for (const name of Object.keys(mountConfig.tools).map((remoteName) => `${server}__${remoteName}`)) {
      if (server.includes("__")) log(`left out the tool ${name}: a server's name may not hold "__"`);
      else if (!isToolName(name)) log(`left out the tool ${name}: a name is 1 to 64 letters, digits, "_" or "-"`);
      else if (sources.has(name)) log(`left out the tool ${name} of ${server}: the name is taken`);
      else sources.set(name, mount);
    }
  }

  const modules = once(async (): Promise<Map<string, Tool>> => {
    if (!existsSync(home.tools)) return new Map();
    return (await import("./modules/load.ts")).loadModules(
      home.tools,
      new Set(sources.keys().filter((name) => !OVERRIDABLE_NAMES.includes(name))),
    );
  });

  async function lookUp(name: string, timeoutMs?: number): Promise<Tool | undefined> {
    const source = sources.get(name);
    if (typeof source === "function") return (await (await source()).tools(timeoutMs))?.get(name);
    return source && !OVERRIDABLE_NAMES.includes(name) ? source : ((await modules()).get(name) ?? source);
  }

  async function lookUpAll(names: Iterable<string>, timeoutMs?: number): Promise<Tool[]> {
    const tools = await Promise.all([...names].map((name) => lookUp(name, timeoutMs)));
    return tools.filter((tool) => tool !== undefined);
  }

  return {
    find: async (name) => (exposed.has(name) ? lookUp(name) : undefined),
    async listOffered(onSlowMount) {
      // Modules load even if none is exposed, so that one which lost its name to a built-in is reported.
      const [tools] = await Promise.all([lookUpAll(exposed, LISTING_TIMEOUT_MS), exposed.size > 0 && modules()]);
      for (const source of new Set([...exposed].map((name) => sources.get(name)))) {
        const mount = typeof source === "function" ? await source() : undefined;
        if (!mount || mount.isListed()) continue;
        log(`went on without the mount ${mount.server}, which has not started`);
        onSlowMount?.(mount.server);
      }
      return tools.filter((tool) => isPairedCapability(getCapability(tool)));
    },
    listAll: async () => lookUpAll(new Set([...sources.keys(), ...(await modules()).keys()])),
  };
}
