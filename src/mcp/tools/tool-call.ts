import * as v from "valibot";
import { raceAbort } from "../../base/async.ts";
import type { JsonObject } from "../../base/json.ts";
import { anyObject, strictObject, text } from "../../base/validation.ts";
import { auditOrDefer } from "../../store/audit.ts";
import { authorizeCall, toDeniedResult } from "../../tools/authorize.ts";
import { withDescription } from "../../tools/built-in.ts";
import { coerceArguments } from "../../tools/coerce.ts";
import { executeTool } from "../../tools/execute.ts";
import { isToolName, type Tool, type ToolResult } from "../../tools/tool.ts";
import { AGENT_ASK } from "../../turn/agent-ask.ts";
import { recordIfCancelled, runTurns } from "../../turn/run-turns.ts";
import { ProtocolError } from "../errors.ts";
import { createProgress } from "../progress.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND } from "../stdio/frames.ts";
import { defineMcpTool, type McpTool, type RequestContext } from "./definition.ts";

/** What `--lenient` takes in a tool's arguments. Models send an empty session_id to a built-in tool to mean none. */
async function normalizeLeniently(tool: Tool, given: JsonObject): Promise<JsonObject> {
  const args = tool.check(given) ? await coerceArguments(tool.inputSchema, given) : given;
  return tool.source === "built-in" && args.session_id === "" ? { ...args, session_id: null } : args;
}

async function passGateAndRun(context: RequestContext, name: string, args: JsonObject): Promise<ToolResult> {
  const { services, caller, request, origin, lenient } = context;
  const { signal } = request;
  const decision = await authorizeCall(services, name, args, {
    origin,
    signal,
    normalize: lenient ? normalizeLeniently : undefined,
  });
  if (decision.kind === "deny") {
    if (decision.code === "UNKNOWN_TOOL") throw new ProtocolError(METHOD_NOT_FOUND, decision.message);
    if (decision.code === "INVALID_ARGUMENTS") throw new ProtocolError(INVALID_PARAMS, decision.message);
    return toDeniedResult(decision);
  }

  using progress = createProgress(request);
  const running = executeTool(services, decision, {
    caller,
    origin,
    signal,
    resultBytes: caller.resultBytes,
    runTurns: (order) => runTurns(context, order, progress),
    onProgress: progress.say,
    onQuestion: () => auditOrDefer(services.store, { ...origin, event: "question.declined", tool: name }),
  });
  // Turns always stop when they are cancelled. Another tool may ignore its signal, so a cancel simply ends the wait.
  if (decision.tool.startsTurns) return await running;
  const result = await raceAbort(signal, running);
  await progress.flush();
  signal.throwIfAborted();
  return result;
}

/** A call takes a slot from the moment it is read, but for `agent_ask`, whose turns take one each. */
async function runInSlot(context: RequestContext, name: string, args: JsonObject): Promise<ToolResult> {
  const { services, requests, request } = context;
  const startsTurns =
    name === AGENT_ASK && (await raceAbort(request.signal, services.registry.find(name)))?.startsTurns;
  const [slot] = requests.reserve(request, startsTurns ? 0 : 1);
  return passGateAndRun(context, name, args).finally(slot?.release);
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
    const { content, isError } = await recordIfCancelled(context, { tool }, () => runInSlot(context, name, args ?? {}));
    return { content, isError };
  },
});
