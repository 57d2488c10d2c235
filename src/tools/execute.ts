import { raceAbort } from "../base/abort.ts";
import { isObject, type JsonObject } from "../base/json.ts";
import { log } from "../base/log.ts";
import type { Caller } from "../policy/caller.ts";
import { evaluatePolicy, type PolicyDenyCode } from "../policy/gate.ts";
import { auditOrDefer, type Origin, writeAudit } from "../store/audit.ts";
import { StoreError } from "../store/errors.ts";
import { createSpawner } from "./processes/spawn.ts";
import { createErrorResult, toToolResult } from "./result.ts";
import type { Services } from "./services.ts";
import { isToolName, type Tool, type ToolContext, type ToolResult } from "./tool.ts";

/** A call that has passed the gate. Only `admit` makes one, and `executeTool` takes nothing else. */
export type AuthorizedCall = { kind: "allow"; tool: Tool; args: JsonObject };

export type DeniedCall = { kind: "deny"; code: "UNKNOWN_TOOL" | "INVALID_ARGUMENTS" | PolicyDenyCode; message: string };

/** The request or turn that a call belongs to. */
type CallOptions = {
  caller: Caller;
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

const deny = (code: DeniedCall["code"], message: string): DeniedCall => ({ kind: "deny", code, message });

export const toDeniedResult = ({ code, message }: DeniedCall): ToolResult =>
  createErrorResult(code, message, { denied: true });

function decide(services: Services, tool: Tool | undefined, args: unknown): AuthorizedCall | DeniedCall {
  // One answer for an unknown and an unexposed name, so that nobody can probe for what the owner keeps hidden.
  if (!tool) return deny("UNKNOWN_TOOL", "No such tool is exposed. Call only the tools that are listed.");
  if (!isObject(args))
    return deny("INVALID_ARGUMENTS", "The arguments are not a valid JSON object. Send them again as one.");
  const problem = tool.check(args);
  if (problem) return deny("INVALID_ARGUMENTS", `Invalid arguments for ${tool.name}: ${problem}.`);
  const decision = evaluatePolicy(services.policy, tool, args);
  return decision.kind === "allow" ? { kind: "allow", tool, args } : decision;
}

/** The gate, which every call passes: from `tool_call` and from a turn alike. A refusal is audited. */
export async function authorizeCall(
  services: Services,
  name: string,
  args: unknown,
  { origin, signal }: Pick<CallOptions, "origin" | "signal">,
): Promise<AuthorizedCall | DeniedCall> {
  const decision = decide(services, await raceAbort(signal, services.registry.find(name)), args);
  if (decision.kind === "deny") {
    // Whatever is no tool's name is the caller's free text.
    auditOrDefer(services.store, {
      ...origin,
      event: "tool.denied",
      tool: isToolName(name) ? name : undefined,
      reason: decision.code,
    });
  }
  return decision;
}

/**
 * Runs an admitted call, once. Rejects only if the store fails, or if the caller aborted: then not before the tool
 * has stopped, which a tool that ignores its signal never does.
 */
export async function executeTool(
  services: Services,
  { tool, args }: AuthorizedCall,
  options: CallOptions,
): Promise<ToolResult> {
  const { store, config } = services;
  await store.write(() => writeAudit(store, { ...options.origin, event: "tool.called", tool: tool.name }), {
    signal: options.signal,
  });
  options.signal.throwIfAborted();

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
    timedOut.resolve(
      createErrorResult("TOOL_TIMEOUT", `${tool.name} took more than ${seconds} seconds.`, { timeout: true }),
    );
    abort();
  }, seconds * 1000);
  options.signal.addEventListener("abort", abort);

  const context: ToolContext = {
    signal: controller.signal,
    spawn: processes.spawn,
    progress(message) {
      if (live) options.progress(String(message));
    },
    async ask() {
      if (live) options.question();
      return { status: "declined" };
    },
  };

  async function run(): Promise<ToolResult> {
    try {
      return toToolResult(
        await tool.execute(args, context, {
          services,
          caller: options.caller,
          origin: options.origin,
          resultBytes: options.resultBytes,
        }),
        options.resultBytes,
      );
    } catch (error) {
      if (error instanceof StoreError) throw error;
      if (live) log(`the tool ${tool.name} failed`, error);
      return createErrorResult("TOOL_FAILED", `${tool.name} failed. The owner can see why in the server's log.`);
    } finally {
      live = false;
      processes.stop("SIGKILL");
    }
  }

  try {
    const result = await Promise.race([run(), timedOut.promise]);
    options.signal.throwIfAborted();
    return result;
  } finally {
    clearTimeout(timer);
    options.signal.removeEventListener("abort", abort);
  }
}
