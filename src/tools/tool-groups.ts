/** The one built-in tool that starts turns. `tool_call` runs it itself, and no model may. */
export const AGENT_ASK = "agent_ask";

const memory = ["memory_append", "memory_search", "memory_get", "memory_browse"];
const agents = [AGENT_ASK, "session_read", "session_search"];
const files = ["file_read", "file_search"];

/**
 * The names that stand for several built-in tools in `tools expose`, `tools hide` and `init --expose`. `git_diff` is
 * not among `files`, because it also shows lines that were removed.
 */
export const TOOL_GROUPS = { memory, agents, files, all: [...memory, ...agents, ...files, "git_diff"] };

export type ToolGroup = keyof typeof TOOL_GROUPS;

export const isToolGroup = (name: string): name is ToolGroup => Object.hasOwn(TOOL_GROUPS, name);

export const expandToolGroups = (names: string[]): string[] => [
  ...new Set(names.flatMap((name) => (isToolGroup(name) ? TOOL_GROUPS[name] : name))),
];
