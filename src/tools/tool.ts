import type { JsonObject } from "../base/json.ts";
import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import type { Caller } from "../policy/authority.ts";
import type { Policy, ToolLabels } from "../policy/gate.ts";
import type { Origin } from "../store/audit.ts";
import type { Store } from "../store/database.ts";
import type { Registry } from "./registry.ts";
import type { ReasonCode } from "./result.ts";

export type Content = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

/** `details` is for diagnostics, and reaches neither the wire nor the model. */
export type ToolResult = {
  content: Content[];
  isError: boolean;
  details: { reason_code?: ReasonCode; denied?: boolean; timeout?: boolean };
};

export type SpawnOptions = { cwd?: string; env?: Record<string, string> };

export type ToolContext = {
  signal: AbortSignal;
  progress(message: string): void;
  ask(question: string): Promise<{ status: "declined" }>;
  spawn(argv: string[], options?: SpawnOptions): Promise<{ exitCode: number; stdout: string; stderr: string }>;
};

/** What the server knows about one call. Built-in tools get it; the owner's modules and mounts must never. */
export type CallScope = {
  services: Services;
  caller: Caller;
  origin: Origin;
  /** The size that this call's result text must fit. */
  resultBytes: number;
  /** It is there if a model makes the call inside a turn. Any file that it reads can steer it, so it may do less. */
  turn?: { agent: string; sessionId: string };
};

export type Tool = ToolLabels & {
  description: string;
  inputSchema: JsonObject;
  /** Where it comes from: `built-in`, a module's file or a mount. */
  source: string;
  timeoutSeconds?: number;
  /** Returns what is wrong with the arguments, if anything. It never changes or quotes them. */
  check(args: JsonObject): string | undefined;
  /** It may throw, and may return anything, as `executeTool` makes a `ToolResult` of it. */
  execute(args: JsonObject, context: ToolContext, scope: CallScope): unknown;
};

export const isToolName = (name: string): boolean => /^[A-Za-z0-9_-]{1,64}$/.test(name);

/** What every request of one process shares, whoever the caller is. */
export type Services = { home: Home; config: Config; store: Store; policy: Policy; registry: Registry };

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
