import { unlessAborted } from "../base/abort.ts";
import { isObject, type JsonObject } from "../base/json.ts";
import { log } from "../base/log.ts";
import { type DenyReason, judge } from "../policy/gate.ts";
import { audit, auditAnyway, type Origin } from "../store/audit.ts";
import { StoreError } from "../store/errors.ts";
import { createSpawner } from "./processes/spawn.ts";
import { errorResult, toResult } from "./result.ts";
import type { Runtime } from "./services.ts";
import { isToolName, type Tool, type ToolContext, type ToolResult } from "./tool.ts";

/** A call that has passed the gate. Only `admit` makes one, and `executeTool` takes nothing else. */
export type Admitted = { kind: "allow"; tool: Tool; args: JsonObject };

export type Refusal = { kind: "deny"; reason: "UNKNOWN_TOOL" | "INVALID_ARGUMENTS" | DenyReason; explanation: string };

/** The request or turn that a call belongs to. */
type Caller = {
  origin: Origin;
  signal: AbortSignal;
  /** The size that the result's text must fit. */
  resultBytes: number;
  progress(message: string): void;
  /** Told of each question. The answer is always no. */
  question(): void;
};

/** How long an aborted tool has to clean up before its processes are killed. */
const GRACE_MS = 1000;

const refuse = (reason: Refusal["reason"], explanation: string): Refusal => ({ kind: "deny", reason, explanation });

export const refusalResult = ({ reason, explanation }: Refusal): ToolResult =>
  errorResult(reason, explanation, { denied: true });

function decide(runtime: Runtime, tool: Tool | undefined, args: unknown): Admitted | Refusal {
  // One answer for an unknown and an unexposed name, so that nobody can probe for what the owner keeps hidden.
  if (!tool) return refuse("UNKNOWN_TOOL", "No such tool is exposed. Call only the tools that are listed.");
  if (!isObject(args))
    return refuse("INVALID_ARGUMENTS", "The arguments are not a valid JSON object. Send them again as one.");
  const fault = tool.check(args);
  if (fault) return refuse("INVALID_ARGUMENTS", `Invalid arguments for ${tool.name}: ${fault}.`);
  const verdict = judge(runtime.policy, tool, args);
  return verdict.kind === "allow" ? { kind: "allow", tool, args } : verdict;
}

/** The gate, which every call passes: from `tool_call` and from a turn alike. A refusal is audited. */
export async function admit(
  runtime: Runtime,
  name: string,
  args: unknown,
  { origin, signal }: Pick<Caller, "origin" | "signal">,
): Promise<Admitted | Refusal> {
  const decision = decide(runtime, await unlessAborted(signal, runtime.registry.find(name)), args);
  if (decision.kind === "deny") {
    // Whatever is no tool's name is the caller's free text.
    auditAnyway(runtime.store, {
      ...origin,
      event: "tool.denied",
      tool: isToolName(name) ? name : undefined,
      reason: decision.reason,
    });
  }
  return decision;
}

/**
 * Runs an admitted call, once. Rejects only if the store fails, or if the caller aborted: then not before the tool
 * has stopped, which a tool that ignores its signal never does.
 */
export async function executeTool(runtime: Runtime, { tool, args }: Admitted, caller: Caller): Promise<ToolResult> {
  const { store, config } = runtime;
  await store.write(() => audit(store, { ...caller.origin, event: "tool.called", tool: tool.name }), {
    signal: caller.signal,
  });
  caller.signal.throwIfAborted();

  const seconds = tool.timeoutSeconds ?? config.limits.tool_seconds;
  const controller = new AbortController();
  const processes = createSpawner();
  const timedOut = Promise.withResolvers<ToolResult>();
  let live = true;

  function abort(): void {
    live = false;
    clearTimeout(timer);
    processes.stop("SIGTERM");
    setTimeout(processes.stop, GRACE_MS, "SIGKILL").unref();
    controller.abort();
  }

  const timer = setTimeout(() => {
    timedOut.resolve(errorResult("TOOL_TIMEOUT", `${tool.name} took more than ${seconds} seconds.`, { timeout: true }));
    abort();
  }, seconds * 1000);
  caller.signal.addEventListener("abort", abort);

  const context: ToolContext = {
    signal: controller.signal,
    spawn: processes.spawn,
    progress(message) {
      if (live) caller.progress(String(message));
    },
    async ask() {
      if (live) caller.question();
      return { status: "declined" };
    },
  };

  async function run(): Promise<ToolResult> {
    try {
      return toResult(await tool.execute(args, context), caller.resultBytes);
    } catch (error) {
      if (error instanceof StoreError) throw error;
      if (live) log(`the tool ${tool.name} failed`, error);
      return errorResult("TOOL_FAILED", `${tool.name} failed. The owner can see why in the server's log.`);
    } finally {
      live = false;
      processes.stop("SIGKILL");
    }
  }

  try {
    const result = await Promise.race([run(), timedOut.promise]);
    caller.signal.throwIfAborted();
    return result;
  } finally {
    clearTimeout(timer);
    caller.signal.removeEventListener("abort", abort);
  }
}
