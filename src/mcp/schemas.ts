import * as v from "valibot";
import { isObject, type JsonObject, parseJson } from "../base/json.ts";
import { anyObject, describeIssues, strictObject, text } from "../base/validation.ts";
import { toInputSchema, withDescription } from "../tools/built-in.ts";
import { ProtocolError } from "./errors.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND } from "./stdio/frames.ts";

export const INSTRUCTIONS = `A durable agent to consult, and the tools and memory that the owner shares among their clients.
Start: call prompt_send with only a prompt. The result holds the answer and a session_id. The agent sees none of your conversation or files, so put what it needs in the prompt.
Continue: call prompt_send with that session_id, at any later time and from any client. A session runs one turn at a time.
Cancel: call prompt_cancel with the session_id while your prompt_send is running.
If a call timed out or you lost an id, sessions_list and session_get show what was said.
Call tools_list to see what else the owner exposes, such as memory_search and memory_append, and run those with tool_call. Nothing here asks for approval: what would need it is refused at once.`;

const READER = { readOnlyHint: true, openWorldHint: false };
const sessionId = withDescription(text, "A session's id, from prompt_send or sessions_list.");

/** The six tools, in the order in which they are listed. Names and schemas are frozen. */
const SIX = {
  sessions_list: {
    description:
      "List up to 100 sessions as {id, title, updated_at}, most recently updated first. Use it to find a session to read or continue.",
    input: strictObject({}),
    annotations: READER,
  },
  session_get: {
    description:
      "Read a session's messages as {id, role, content, timestamp}, oldest first. " +
      "If they do not all fit, you get the newest, behind a system row that says how to reach the rest.",
    input: strictObject({ session_id: sessionId }),
    annotations: READER,
  },
  prompt_send: {
    description:
      "Ask the owner's agent and wait for its answer. Omit session_id to start a session; pass the one you got back to continue it. " +
      "Returns {session_id, text, assistant_msg_id, failed}. If failed is true, text gives the cause and the fix, and the session is still usable. " +
      "prompt_cancel stops it.",
    input: strictObject({
      prompt: withDescription(text, "What to ask, with all the context that the agent needs."),
      session_id: v.optional(withDescription(text, "The session to continue. Omit it to start a new one.")),
    }),
    // It may run any tool that the owner has allowed, so neither hint can be ruled out.
    annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  },
  prompt_cancel: {
    description:
      "Stop the turn that your own prompt_send is running in a session. Returns {session_id, cancelled}; " +
      "cancelled is false if this connection has no live turn there. The session can be continued afterwards.",
    input: strictObject({ session_id: sessionId }),
    annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  },
  tools_list: {
    description:
      "List the runtime tools that the owner exposes, such as the shared memory, as {name, description, inputSchema}. Run one with tool_call.",
    input: strictObject({}),
    annotations: READER,
  },
  tool_call: {
    description:
      "Run one of the tools that tools_list shows, and return its result. A refusal starts with [denied] and says why.",
    input: strictObject({
      name: withDescription(text, "The tool's name, from tools_list."),
      arguments: v.nullish(withDescription(anyObject, "The tool's arguments, as an object that fits its inputSchema.")),
    }),
    annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  },
};

type Name = keyof typeof SIX;

export type Invocation = { [Tool in Name]: { name: Tool; args: v.InferOutput<(typeof SIX)[Tool]["input"]> } }[Name];

export function listSix(): JsonObject[] {
  return Object.entries(SIX).map(([name, { description, input, annotations }]) => ({
    name,
    description,
    inputSchema: toInputSchema(input),
    annotations,
  }));
}

const decoded = (value: unknown): unknown => (typeof value === "string" ? (parseJson(value) ?? value) : value);

/** Undoes three known habits of clients, on a copy. */
function normalizeArguments(name: Name, given: unknown): unknown {
  const value = decoded(given);
  if (!isObject(value)) return value;
  const { wait_for_previous: _, ...args } = value;
  if (name === "prompt_send" && (args.session_id === "" || args.session_id === null)) delete args.session_id;
  if (name === "tool_call" && "arguments" in args) args.arguments = decoded(args.arguments);
  return args;
}

/** Checks the params of a `tools/call`, and leaves them untouched. */
export function parseInvocation({ name, arguments: given = {} }: JsonObject, lenient: boolean): Invocation {
  const names = Object.keys(SIX).join(", ");
  if (typeof name !== "string")
    throw new ProtocolError(INVALID_PARAMS, `name is required, and must be one of ${names}.`);
  if (!Object.hasOwn(SIX, name))
    throw new ProtocolError(METHOD_NOT_FOUND, `There is no such tool. The tools are ${names}.`);
  const { input } = SIX[name as Name];
  const forgiven = (): unknown => normalizeArguments(name as Name, given);
  const parsed = v.safeParse(input, lenient ? forgiven() : given);
  if (parsed.success) return { name, args: parsed.output } as Invocation;
  const problem = describeIssues(parsed.issues, "arguments");
  const omit =
    name === "prompt_send" && problem.startsWith("session_id ") ? "; to start a session, omit session_id" : "";
  const habit = v.is(input, forgiven()) ? " If the client does this itself, add --lenient to its entry." : "";
  throw new ProtocolError(INVALID_PARAMS, `Invalid arguments for ${name}: ${problem}${omit}.${habit}`);
}
