import type { Home } from "../config/home.ts";
import { OVERRIDABLE_NAMES, readModuleSources } from "./modules/files.ts";

/** The names that stand for several built-in tools in `tools expose`, `tools hide` and `init --expose`. */
export const TOOL_GROUPS = {
  memory: ["memory_append", "memory_search", "memory_get", "memory_browse"],
  agents: ["agent_ask", "session_read", "session_search"],
  files: ["file_read", "file_search"],
};

export type ToolGroup = keyof typeof TOOL_GROUPS;

export const isToolGroup = (name: string): name is ToolGroup => Object.hasOwn(TOOL_GROUPS, name);

/**
 * The tool names that the modules spell out, as in `name: "files"`, for commands that run no module. A mere mention
 * is not enough here, because "files" and "agents" are everyday words.
 */
export function findDeclaredNames(home: Home): Set<string> {
  const declarations = readModuleSources(home).flatMap((source) => [
    ...source.matchAll(/name["']?\s*[:=]\s*["'`]([\w-]+)["'`]/gi),
  ]);
  return new Set(declarations.flatMap(([, name]) => name ?? []));
}

/** The built-in tools of a group. It leaves out a name that a module has taken, which the owner must name alone. */
export const listGroupMembers = (group: ToolGroup, moduleNames: ReadonlySet<string>): string[] =>
  TOOL_GROUPS[group].filter((name) => !(OVERRIDABLE_NAMES.includes(name) && moduleNames.has(name)));

/** Replaces each group by its tools. A module named `agents` or `files` keeps that name, but `memory` is reserved. */
export function expandToolGroups(names: string[], moduleNames: ReadonlySet<string>): string[] {
  const expand = (name: string): string[] =>
    isToolGroup(name) && (name === "memory" || !moduleNames.has(name)) ? listGroupMembers(name, moduleNames) : [name];
  return [...new Set(names.flatMap(expand))];
}
