import type { ToolAnnotations } from "@modelcontextprotocol/sdk/types.js";
import type * as v from "valibot";
import type { TurnOutput } from "../../../machines/types.ts";
import { fitJson } from "../../base/clip.ts";
import { text } from "../../base/validation.ts";
import type { Caller } from "../../policy/authority.ts";
import { type StrictObjectSchema, withDescription } from "../../tools/built-in.ts";
import type { Content } from "../../tools/tool.ts";
import type { TurnRequest } from "../../turn/run-turns.ts";
import type { McpRequest } from "../stdio/transport.ts";

export type RequestContext = TurnRequest & { request: McpRequest; lenient: boolean };

/** What the requests of one connection share. */
export type ConnectionContext = Omit<RequestContext, "request" | "signal" | "origin">;

export type McpResult = { content: Content[]; isError: boolean };

/** One of the six tools. Their names and schemas are frozen. */
export type McpTool<Input extends StrictObjectSchema = StrictObjectSchema> = {
  name: string;
  description: string;
  input: Input;
  annotations: ToolAnnotations;
  /** Throws a `ProtocolError` or a `ToolError` to refuse. */
  handle(args: v.InferOutput<Input>, context: RequestContext): Promise<McpResult>;
};

export const defineMcpTool = <Input extends StrictObjectSchema>(tool: McpTool<Input>): McpTool => tool;

export const READER_HINTS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };

export const sessionIdSchema = withDescription(text, "A session's id, from prompt_send or sessions_list.");

/** A payload as JSON in one text block, fitted to the caller's result size. */
export function toJsonResult(payload: unknown, { resultBytes }: Caller, isError = false): McpResult {
  return { content: [{ type: "text", text: fitJson(payload, resultBytes) }], isError };
}

/** The result for a turn that the store has failed. An answer that could not be saved comes along, as it was paid for. */
export function toUnsavedResult(
  session_id: string,
  { outcome, text, storeError }: TurnOutput,
  caller: Caller,
): McpResult {
  const answer = outcome === "answered" ? text : undefined;
  return toJsonResult(
    { error: storeError ?? text, reason_code: "STORE_UNAVAILABLE", session_id, text: answer },
    caller,
    true,
  );
}
