import { strictObject } from "../../base/validation.ts";
import { defineMcpTool, type McpTool, sessionIdSchema, toJsonResult } from "./definition.ts";

export const promptCancel: McpTool = defineMcpTool({
  name: "prompt_cancel",
  description:
    "Stop the turn that your own prompt_send is running in a session. Returns {session_id, cancelled}; " +
    "cancelled is false if this connection has no live turn there. The session can be continued afterwards.",
  input: strictObject({ session_id: sessionIdSchema }),
  annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false },
  handle: async ({ session_id }, { requests, caller }) =>
    toJsonResult({ session_id, cancelled: await requests.cancelSession(session_id) }, caller),
});
