import { raceAbort } from "../../base/abort.ts";
import type { JsonObject } from "../../base/json.ts";
import { auditOrDefer, type Origin } from "../../store/audit.ts";
import { authorizeCall, executeTool, toDeniedResult } from "../../tools/execute.ts";
import type { Services } from "../../tools/services.ts";
import type { ToolResult } from "../../tools/tool.ts";
import { ProtocolError } from "../errors.ts";
import { createProgress } from "../progress.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND } from "../stdio/frames.ts";
import type { McpRequest } from "../stdio/transport.ts";

/** One call through the gate. It needs no machine: a cancel simply ends the wait. */
export async function toolCall(
  services: Services,
  request: McpRequest,
  origin: Origin,
  name: string,
  args: JsonObject,
): Promise<ToolResult> {
  const { signal } = request;
  signal.throwIfAborted();
  const decision = await authorizeCall(services, name, args, { origin, signal });
  if (decision.kind === "deny") {
    if (decision.code === "UNKNOWN_TOOL") throw new ProtocolError(METHOD_NOT_FOUND, decision.message);
    if (decision.code === "INVALID_ARGUMENTS") throw new ProtocolError(INVALID_PARAMS, decision.message);
    return toDeniedResult(decision);
  }

  using progress = createProgress(request);
  const question = (): void => auditOrDefer(services.store, { ...origin, event: "question.declined", tool: name });
  const caller = { origin, signal, question, progress: progress.say, resultBytes: services.resultBytes };
  const result = await raceAbort(signal, executeTool(services, decision, caller));
  await progress.flush();
  signal.throwIfAborted();
  return result;
}
