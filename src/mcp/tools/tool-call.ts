import { unlessAborted } from "../../base/abort.ts";
import type { JsonObject } from "../../base/json.ts";
import { auditAnyway, type Origin } from "../../store/audit.ts";
import { admit, executeTool, refusalResult } from "../../tools/execute.ts";
import type { Runtime } from "../../tools/services.ts";
import type { ToolResult } from "../../tools/tool.ts";
import { ProtocolError } from "../errors.ts";
import { createProgress } from "../progress.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND } from "../stdio/frames.ts";
import type { Request } from "../stdio/transport.ts";

/** One call through the gate. It needs no machine: a cancel simply ends the wait. */
export async function toolCall(
  runtime: Runtime,
  request: Request,
  origin: Origin,
  name: string,
  args: JsonObject,
): Promise<ToolResult> {
  const { signal } = request;
  signal.throwIfAborted();
  const decision = await admit(runtime, name, args, { origin, signal });
  if (decision.kind === "deny") {
    if (decision.reason === "UNKNOWN_TOOL") throw new ProtocolError(METHOD_NOT_FOUND, decision.explanation);
    if (decision.reason === "INVALID_ARGUMENTS") throw new ProtocolError(INVALID_PARAMS, decision.explanation);
    return refusalResult(decision);
  }

  using progress = createProgress(request);
  const question = (): void => auditAnyway(runtime.store, { ...origin, event: "question.declined", tool: name });
  const caller = { origin, signal, question, progress: progress.say, resultBytes: runtime.resultBytes };
  const result = await unlessAborted(signal, executeTool(runtime, decision, caller));
  await progress.flush();
  signal.throwIfAborted();
  return result;
}
