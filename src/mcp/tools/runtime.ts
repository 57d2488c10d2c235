import { raceAbort } from "../../base/async.ts";
import { ProtocolError, RPC } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { anyObject, strictObject, text } from "../../base/validation.ts";
import { auditOrDefer, auditToolError } from "../../store/audit.ts";
import { authorizeCall, type GateDecision, toDeniedResult } from "../../tools/authorize.ts";
import { optionalArgument, withDescription } from "../../tools/built-in.ts";
import { auditCall, executeTool } from "../../tools/execute.ts";
import { createErrorResult, ToolError, toToolResult } from "../../tools/result.ts";
import { AGENT_ASK, isToolName, type Tool, type ToolResult } from "../../tools/tool.ts";
import { runCancellably, waitForTurns } from "../../turn/run-turns.ts";
import { createProgress } from "../progress.ts";
import type { AskArguments } from "./agent-ask.ts";
import { defineMcpTool, type McpTool, READER_HINTS, type RequestContext, toJsonResult } from "./definition.ts";

/** What `--lenient` takes in a tool's arguments. Models send an empty session_id to a built-in tool to mean none. */
async function normalizeLeniently(tool: Tool, given: JsonObject): Promise<JsonObject> {
  const args = tool.check(given)
    ? await (await import("../../tools/coerce.ts")).coerceArguments(tool.inputSchema, given)
    : given;
  return tool.source === "built-in" && args.session_id === "" ? { ...args, session_id: null } : args;
}

/** An unknown tool and bad arguments are errors of the protocol. Any other refusal is for the calling model to read. */
async function passGate(
  { services, origin, signal, lenient }: RequestContext,
  name: string,
  args: JsonObject,
): Promise<GateDecision> {
  const normalize = lenient ? normalizeLeniently : undefined;
  const decision = await authorizeCall(services, name, args, { origin, signal, normalize });
  if (decision.kind === "allow") return decision;
  if (decision.code === "UNKNOWN_TOOL") throw new ProtocolError(RPC.METHOD_NOT_FOUND, decision.message);
  if (decision.code === "INVALID_ARGUMENTS") throw new ProtocolError(RPC.INVALID_PARAMS, decision.message);
  return decision;
}

/** A call takes a slot from the moment it is read. */
async function runTool(context: RequestContext, name: string, args: JsonObject): Promise<ToolResult> {
  const { services, caller, requests, request, origin, signal } = context;
  using _slot = requests.reserve(request, 1);
  const decision = await passGate(context, name, args);
  if (decision.kind === "deny") return toDeniedResult(decision);
  using progress = createProgress(request);
  const running = executeTool(services, decision, {
    caller,
    origin,
    signal,
    resultBytes: caller.resultBytes,
    onProgress: progress.say,
    onQuestion: () => auditOrDefer(services.store, { ...origin, event: "question.declined", tool: name }),
  });
  // A tool may ignore its signal, so a cancel simply ends the wait.
  const result = await raceAbort(signal, running);
  await progress.flush();
  signal.throwIfAborted();
  return result;
}

/** `agent_ask` passes the same gate. After that it runs as `prompt_send` does: its turns bring their own slots and limits. */
async function askAgents(context: RequestContext, args: JsonObject): Promise<ToolResult> {
  const { services, caller, request, origin, signal } = context;
  using progress = createProgress(request);
  const sessionIds = [args.session_id, args.session_ids].flat();
  const started = await runCancellably(context, { tool: AGENT_ASK, sessionIds }, async () => {
    const decision = await passGate(context, AGENT_ASK, args);
    if (decision.kind === "deny") return toDeniedResult(decision);
    const recordId = await auditCall(services.store, origin, AGENT_ASK, signal);
    const { startConsultation } = await import("./consult.ts");
    return startConsultation(context, decision.args as AskArguments, progress).catch((error: unknown) => {
      if (!(error instanceof ToolError) || signal.aborted) throw error;
      auditToolError(services.store, recordId, error.code);
      return createErrorResult(error.code, error.message);
    });
  });
  if (!("turns" in started)) return toToolResult(started, caller.resultBytes);
  const turns = await waitForTurns(context, started.turns, progress);
  const { formatConsultation } = await import("./consult.ts");
  return toToolResult(formatConsultation(context, { ...started, turns }), caller.resultBytes);
}

export const toolsList: McpTool = defineMcpTool({
  name: "tools_list",
  description: "List the tools that tool_call can run, as {name, description, inputSchema}.",
  input: strictObject({}),
  annotations: READER_HINTS,
  async handle(_, { services, caller }) {
    const tools = await services.registry.listOffered();
    return toJsonResult(
      tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
      caller,
    );
  },
});

export const toolCall: McpTool = defineMcpTool({
  name: "tool_call",
  description:
    "Run one of the tools that tools_list shows, and return its result. A refusal starts with [denied] and says why.",
  input: strictObject({
    name: withDescription(text, "The tool's name, from tools_list."),
    arguments: optionalArgument(anyObject, "The tool's arguments, as an object that fits its inputSchema."),
  }),
  annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  async handle({ name, arguments: args }, context) {
    const tool = isToolName(name) ? name : undefined;
    const { content, isError } =
      name === AGENT_ASK
        ? await askAgents(context, args ?? {})
        : await runCancellably(context, { tool }, () => runTool(context, name, args ?? {}));
    return { content, isError };
  },
});
