import * as v from "valibot";
import { INTERNAL_ERROR_MESSAGE, ProtocolError, RPC } from "../../base/errors.ts";
import { getAtPath, isObject, type JsonObject, parseJson } from "../../base/json.ts";
import { log, redact } from "../../base/log.ts";
import { describeIssues } from "../../base/validation.ts";
import { StoreError } from "../../store/errors.ts";
import { toInputSchema } from "../../tools/built-in.ts";
import { ToolError } from "../../tools/result.ts";
import { appendArgumentValues, type Exposure, isExposed, joinLines } from "../exposure.ts";
import { describeOnConnection } from "../instructions.ts";
import type { McpRequest } from "../stdio/transport.ts";
import { type ConnectionContext, type McpResult, type McpTool, toJsonResult } from "./definition.ts";
import { promptCancel, promptSend } from "./prompts.ts";
import { toolCall, toolsList } from "./runtime.ts";
import { sessionGet, sessionsList } from "./sessions.ts";

/** The six tools, in the order in which they are listed. */
const MCP_TOOLS: McpTool[] = [sessionsList, sessionGet, promptSend, promptCancel, toolsList, toolCall];

type Invocation = { tool: McpTool; args: unknown };

/** No built-in tool destroys anything, and only `agent_ask` reaches beyond this machine. */
function getToolCallHints(exposure: Exposure): McpTool["annotations"] {
  if (exposure.hasOwnerTools || exposure.builtIns.length === 0) return toolCall.annotations;
  return { ...toolCall.annotations, destructiveHint: false, openWorldHint: isExposed(exposure, "agent_ask") };
}

/** The agents and folders go into the description of `arguments`, as the tool's own has no room left for them. */
function buildToolCallSchema(exposure: Exposure): JsonObject {
  const schema = toInputSchema(toolCall.input);
  const args = getAtPath(schema, ["properties", "arguments"]);
  if (isObject(args)) args.description = appendArgumentValues(String(args.description), exposure);
  return schema;
}

/** The result of `tools/list`. Names and schemas are frozen, while descriptions and hints follow what is exposed. */
export function listMcpTools(exposure: Exposure): JsonObject[] {
  return MCP_TOOLS.map((tool) => ({
    name: tool.name,
    description: joinLines(tool.description, describeOnConnection(tool.name, exposure)),
    inputSchema: tool === toolCall ? buildToolCallSchema(exposure) : toInputSchema(tool.input),
    annotations: tool === toolCall ? getToolCallHints(exposure) : tool.annotations,
  }));
}

const decodeJsonString = (value: unknown): unknown => (typeof value === "string" ? (parseJson(value) ?? value) : value);

/** Corrects, on a copy, three mistakes that clients are known to make. */
function normalizeArguments(name: string, given: unknown): unknown {
  const value = decodeJsonString(given);
  if (!isObject(value)) return value;
  const { wait_for_previous: _, ...args } = value;
  if (name === "prompt_send" && (args.session_id === "" || args.session_id === null)) delete args.session_id;
  if (name === "tool_call" && "arguments" in args) args.arguments = decodeJsonString(args.arguments);
  return args;
}

/** Checks the params of a `tools/call`, and leaves them untouched. */
export function parseInvocation({ name, arguments: given = {} }: JsonObject, lenient: boolean): Invocation {
  const names = MCP_TOOLS.map((tool) => tool.name).join(", ");
  if (typeof name !== "string")
    throw new ProtocolError(RPC.INVALID_PARAMS, `name is required, and must be one of ${names}.`);
  const tool = MCP_TOOLS.find((each) => each.name === name);
  if (!tool) throw new ProtocolError(RPC.METHOD_NOT_FOUND, `There is no such tool. The tools are ${names}.`);
  const { input } = tool;
  const normalized = (): unknown => normalizeArguments(name, given);
  const parsed = v.safeParse(input, lenient ? normalized() : given);
  if (parsed.success) return { tool, args: parsed.output };
  const problem = describeIssues(parsed.issues, "arguments");
  const omit =
    name === "prompt_send" && problem.startsWith("session_id ") ? "; to start a session, omit session_id" : "";
  const habit = v.is(input, normalized()) ? " If the client does this itself, add --lenient to its entry." : "";
  throw new ProtocolError(RPC.INVALID_PARAMS, `Invalid arguments for ${name}: ${problem}${omit}.${habit}`);
}

/** Answers a `tools/call`. It throws nothing but a `ProtocolError`. */
export async function callMcpTool(
  connection: ConnectionContext,
  request: McpRequest,
  params: JsonObject,
): Promise<McpResult> {
  const { caller, lenient } = connection;
  const { tool, args } = parseInvocation(params, lenient);
  const request_id = typeof request.id === "string" ? request.id.slice(0, 128) : request.id;
  const origin = { client_id: caller.clientId, client: caller.clientName, request_id };
  try {
    return await tool.handle(args, { ...connection, request, signal: request.signal, origin });
  } catch (error) {
    if (error instanceof ProtocolError) throw error;
    if (error instanceof ToolError || error instanceof StoreError) {
      const reason_code = error instanceof ToolError ? error.code : "STORE_UNAVAILABLE";
      const session_id = isObject(args) && typeof args.session_id === "string" ? redact(args.session_id) : undefined;
      return toJsonResult({ error: error.message, reason_code, session_id }, caller, true);
    }
    // The transport drops or replaces the response to a cancelled request, so its error is of no interest.
    if (!request.signal.aborted) log("a request failed", error);
    // The SDK sends whatever is thrown as it is, so an unexpected error loses its text here.
    throw new ProtocolError(RPC.INTERNAL_ERROR, INTERNAL_ERROR_MESSAGE);
  }
}
