import { strictObject } from "../../base/validation.ts";
import { readNewestRows } from "../../sessions/transcript.ts";
import type { TranscriptRow } from "../../store/messages.ts";
import { findSession } from "../../store/sessions.ts";
import { recoverSession } from "../../store/turns.ts";
import { ToolFailure } from "../errors.ts";
import {
  defineMcpTool,
  type McpTool,
  READER_HINTS,
  type RequestContext,
  sessionIdSchema,
  toJsonResult,
} from "./definition.ts";

async function readRows(
  { services: { store, config }, caller: { resultBytes } }: RequestContext,
  session_id: string,
): Promise<TranscriptRow[]> {
  const rest = config.mcp_server.exposed_tools.includes("session_read")
    ? "The tool session_read, run with tool_call, gives all."
    : "The owner's `openprogram sessions export` gives all.";
  await recoverSession(store, session_id);
  return store.read(() => {
    const session = findSession(store, session_id);
    if (session) return readNewestRows(store, session, resultBytes, rest);
    throw new ToolFailure({
      error: "No session has that id. Take one from sessions_list.",
      reason_code: "SESSION_NOT_FOUND",
      session_id,
    });
  });
}

export const sessionGet: McpTool = defineMcpTool({
  name: "session_get",
  description:
    "Read a session's messages as {id, role, content, timestamp}, oldest first. " +
    "If they do not all fit, you get the newest, behind a system row that says how to reach the rest.",
  input: strictObject({ session_id: sessionIdSchema }),
  annotations: READER_HINTS,
  handle: async ({ session_id }, context) => toJsonResult(await readRows(context, session_id), context.caller),
});
