import { clipText } from "../base/clip.ts";
import { INTERNAL_ERROR_MESSAGE } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { auditToolError, type Origin, writeAudit } from "../store/audit.ts";
import type { Store } from "../store/database.ts";
import { StoreError } from "../store/errors.ts";
import type { AuthorizedCall } from "./authorize.ts";
import { createSpawner } from "./processes/spawn.ts";
import { createErrorResult, getReasonCode, ToolError, toToolResult } from "./result.ts";
import type { CallScope, Services, ToolContext, ToolResult } from "./tool.ts";

/** The request or turn that a call belongs to. */
type CallOptions = Omit<CallScope, "services"> & {
  signal: AbortSignal;
  /** It is called once the call is audited, just before the tool's own code begins. */
  onStart?(): void;
  onProgress(message: string): void;
  /** It is told of each question. The answer is always no. */
  onQuestion(): void;
};

/** How long an aborted tool has to clean up before its processes are killed. */
const GRACE_MS = 1000;

/** A tool whose record cannot be written does not run. Resolves to the record's id. */
export const auditCall = (store: Store, origin: Origin, tool: string, signal: AbortSignal): Promise<number> =>
  store.write(() => writeAudit(store, { ...origin, event: "tool.called", tool }), { signal });

/**
 * Runs an authorized call, once. It rejects if the store fails or if the caller aborts, and in that case not before the
 * tool has stopped, which a tool that ignores its signal never does.
 */
export async function executeTool(
  services: Services,
  { tool, args }: AuthorizedCall,
  options: CallOptions,
): Promise<ToolResult> {
  const { store, config } = services;
  const { signal, onStart, onProgress, onQuestion, ...scope } = options;
  const recordId = await auditCall(store, scope.origin, tool.name, signal);
  signal.throwIfAborted();

  const seconds = tool.timeoutSeconds ?? config.limits.tool_seconds;
  const controller = new AbortController();
  const processes = createSpawner();
  const timedOut = Promise.withResolvers<ToolResult>();
  let isLive = true;

  function abort(): void {
    isLive = false;
    clearTimeout(timer);
    processes.stop("SIGTERM");
    setTimeout(processes.stop, GRACE_MS, "SIGKILL").unref();
    controller.abort();
  }

  function timeOut(): void {
    timedOut.resolve(
      createErrorResult("TOOL_TIMEOUT", `${tool.name} took more than ${seconds} seconds.`, { timeout: true }),
    );
    abort();
  }

  const timer = setTimeout(timeOut, seconds * 1000);
  signal.addEventListener("abort", abort);

  const context: ToolContext = {
    signal: controller.signal,
    spawn: processes.spawn,
    progress(message) {
      if (isLive) onProgress(String(message));
    },
    async ask() {
      if (isLive) onQuestion();
      return { status: "declined" };
    },
  };

  async function run(): Promise<ToolResult> {
    try {
      onStart?.();
      const returned = await tool.execute(args, context, { ...scope, services });
      return toToolResult(returned, scope.resultBytes, scope.turn ? undefined : scope.caller.frameBytes);
    } catch (error) {
      if (error instanceof ToolError)
        return createErrorResult(error.code, clipText(error.message, scope.resultBytes - 50));
      if (error instanceof StoreError) throw error;
      if (isLive) log(`the tool ${tool.name} failed`, error);
      const advice = tool.source === "built-in" ? INTERNAL_ERROR_MESSAGE : "The owner can see why in the server's log.";
      return createErrorResult("TOOL_FAILED", `${tool.name} failed. ${advice}`);
    } finally {
      isLive = false;
      processes.stop("SIGKILL");
    }
  }

  try {
    const result = await Promise.race([run(), timedOut.promise]);
    signal.throwIfAborted();
    if (result.isError) auditToolError(store, recordId, getReasonCode(result));
    return result;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  }
}
