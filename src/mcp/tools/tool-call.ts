import * as v from "valibot";
import { raceAbort } from "../../base/abort.ts";
import type { JsonObject } from "../../base/json.ts";
import { anyObject, strictObject, text } from "../../base/validation.ts";
import { auditOrDefer } from "../../store/audit.ts";
import { withDescription } from "../../tools/built-in.ts";
import { authorizeCall, executeTool, toDeniedResult } from "../../tools/execute.ts";
import { isToolName, type ToolResult } from "../../tools/tool.ts";
import { ProtocolError } from "../errors.ts";
import { createProgress } from "../progress.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND } from "../stdio/frames.ts";
import { defineMcpTool, type McpTool, type RequestContext } from "./definition.ts";
import { runActive } from "./run-active.ts";

/** One call through the gate. It needs no machine: a cancel simply ends the wait. */
async function runCall(
  { services, caller, request, origin }: RequestContext,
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
  const options = { caller, origin, signal, question, progress: progress.say, resultBytes: caller.resultBytes };
  const result = await raceAbort(signal, executeTool(services, decision, options));
  await progress.flush();
  signal.throwIfAborted();
  return result;
}

export const toolCall: McpTool = defineMcpTool({
  name: "tool_call",
  description:
    "Run one of the tools that tools_list shows, and return its result. A refusal starts with [denied] and says why.",
  input: strictObject({
    name: withDescription(text, "The tool's name, from tools_list."),
    arguments: v.nullish(withDescription(anyObject, "The tool's arguments, as an object that fits its inputSchema.")),
  }),
  annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  async handle({ name, arguments: args }, context) {
    const tool = isToolName(name) ? name : undefined;
    const { content, isError } = await runActive(context, { tool }, () => runCall(context, name, args ?? {}));
    return { content, isError };
  },
});
