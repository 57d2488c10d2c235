import type { JsonObject } from "../base/json.ts";
import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import type { Caller } from "../policy/authority.ts";
import type { Policy, ToolLabels } from "../policy/gate.ts";
import type { Attachment } from "../store/attachments.ts";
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

/** A prompt for a new session of each of `agents`, or for the session `sessionId`. */
export type TurnOrder = { prompt: string; attachments?: Attachment[]; agents: string[]; sessionId?: string };

/** How one turn ended, or that it goes on. All but `storeError` is in the form in which it reaches the wire. */
export type TurnAnswer = {
  agent: string;
  model: string | null;
  session_id: string;
  text: string;
  assistant_msg_id: string;
  failed: boolean;
  pending?: true;
  /** It is set if the store failed the turn. `text` is an answer that could not be saved. */
  storeError?: { error: string; text?: string };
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
  /** Only a client's own call has this. A model's call inside a turn does not. */
  runTurns?(order: TurnOrder): Promise<TurnAnswer[]>;
};

export type Tool = ToolLabels & {
  description: string;
  inputSchema: JsonObject;
  /** Where it comes from: `built-in`, a module's file or a mount. */
  source: string;
  timeoutSeconds?: number;
  /** The tool runs turns, which bring their own slots, time limit and cancellation. Only `agent_ask` does. */
  startsTurns?: true;
  /** Returns what is wrong with the arguments, if anything. It never changes or quotes them. */
  check(args: JsonObject): string | undefined;
  /** It may throw, and may return anything, as `executeTool` makes a `ToolResult` of it. */
  execute(args: JsonObject, context: ToolContext, scope: CallScope): unknown;
};

export const isToolName = (name: string): boolean => /^[A-Za-z0-9_-]{1,64}$/.test(name);

/** What every request of one process shares, whoever the caller is. */
export type Services = { home: Home; config: Config; store: Store; policy: Policy; registry: Registry };
