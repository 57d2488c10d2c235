import { byteLength } from "../base/clip.ts";
import type { Config } from "../config/schema.ts";
import { isAllowed } from "../policy/gate.ts";
import type { BuiltInTool } from "../tools/built-in.ts";
import type { Services } from "../tools/tool.ts";
import type { ProjectSource } from "./project.ts";
import { listBuiltInTools } from "./services.ts";

/** What a connection offers, as far as that can be told without loading a module or starting a mount. */
export type Exposure = {
  config: Config;
  /** The exposed built-in tools, in configured order. */
  builtIns: BuiltInTool[];
  /** Those of them that the gate would run. */
  allowed: string[];
  /** Whether a module's or a mount's tool is exposed too. */
  hasOwnerTools: boolean;
  projectSource: ProjectSource;
  waitSeconds: number;
};

/** Claude Code cuts instructions and descriptions at 2 KB. */
export const MAX_TEXT_BYTES = 2000;

const MAX_DESCRIPTION_LENGTH = 200;

export function findExposure(
  { config, policy }: Pick<Services, "config" | "policy">,
  projectSource: ProjectSource,
  waitSeconds: number,
): Exposure {
  const names = [...new Set(config.mcp_server.exposed_tools)];
  const available = listBuiltInTools(config);
  const builtIns = names.flatMap((name) => available.find((tool) => tool.name === name) ?? []);
  const allowed = builtIns.filter((tool) => isAllowed(policy, tool)).map(({ name }) => name);
  return { config, builtIns, allowed, hasOwnerTools: builtIns.length < names.length, projectSource, waitSeconds };
}

/** Returns those of `names` that are exposed built-in tools. */
export const filterExposed = ({ builtIns }: Exposure, names: string[]): string[] =>
  names.filter((name) => builtIns.some((tool) => tool.name === name));

export const isExposed = (exposure: Exposure, ...names: string[]): boolean => filterExposed(exposure, names).length > 0;

export const joinLines = (...lines: (string | false)[]): string => lines.filter(Boolean).join("\n");

/** Lists as many whole items as fit in `bytes`, and counts the rest. It is empty if not even that fits. */
function formatList(title: string, items: string[], bytes: number): string {
  const whole = [title, ...items].join("\n- ");
  if (byteLength(whole) <= bytes) return whole;
  const formatRest = (count: number): string => `\n- and ${count} more`;
  let list = title;
  let omitted = 0;
  for (const item of items) {
    const longer = `${list}\n- ${item}`;
    if (byteLength(longer + formatRest(items.length)) <= bytes) list = longer;
    else omitted++;
  }
  return byteLength(list + formatRest(omitted)) <= bytes ? list + formatRest(omitted) : "";
}

/** A name is of more use than a description, so the descriptions are dropped before any agent is. */
function describeAgents(exposure: Exposure, bytes: number): string {
  if (!isExposed(exposure, "agent_ask")) return "";
  const agents = Object.entries(exposure.config.agents).filter(([, { model }]) => model);
  if (agents.length === 0) return "No agent has a model yet.";
  const title = "Agents for agent_ask:";
  const names = agents.map(([name, { model }]) => `${name} (${model})`);
  const described = agents.map(([, { description = "" }], at) => {
    const summary = description.replace(/\s+/g, " ").trim().slice(0, MAX_DESCRIPTION_LENGTH).toWellFormed();
    return `${names[at]}${summary && `: ${summary}`}`;
  });
  const whole = formatList(title, described, Infinity);
  return byteLength(whole) <= bytes ? whole : formatList(title, names, bytes);
}

function describeFolders(exposure: Exposure, bytes: number): string {
  if (!isExposed(exposure, "agent_ask", "file_read", "file_search", "git_diff")) return "";
  const folders = exposure.config.shared_dirs;
  if (folders.length === 0) return "No folder is shared, so put a file's text in the prompt instead of its path.";
  const paths = exposure.projectSource.kind === "auto" ? "absolute, or relative to your git repository" : "absolute";
  return formatList(`Files must lie in a shared folder. Paths are ${paths}. The folders:`, folders, bytes);
}

export function describeProject({ builtIns, projectSource }: Exposure): string {
  if (!builtIns.some(({ name }) => name.startsWith("memory_"))) return "";
  if (projectSource.kind === "none")
    return 'A note\'s scope is its project or topic. Without one, notes go to "global" and all scopes are read.';
  const project =
    projectSource.kind === "named" ? `"${projectSource.name}"` : "of your git repository, if there is one";
  return `For notes, omit scope to use the project ${project}. Scope "global" is for notes that hold everywhere, and "*" reads all projects.`;
}

/** As many agents and shared folders as fit in `bytes`. */
export function listAgentsAndFolders(exposure: Exposure, bytes: number): string {
  const room = bytes - "\n".length;
  // The folders get up to half of the room, and also whatever the agents leave.
  const folderBytes = Math.min(byteLength(describeFolders(exposure, Infinity)), room / 2);
  const agents = describeAgents(exposure, room - folderBytes);
  return joinLines(agents, describeFolders(exposure, room - byteLength(agents)));
}

/** Appends the values that the tools' arguments can take: the project, and as many agents and folders as fit. */
export function appendArgumentValues(text: string, exposure: Exposure): string {
  const start = joinLines(text, describeProject(exposure));
  return joinLines(start, listAgentsAndFolders(exposure, MAX_TEXT_BYTES - byteLength(start) - 1));
}
