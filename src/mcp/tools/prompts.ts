import * as v from "valibot";
import { fitJson } from "../../base/clip.ts";
import { strictObject, text } from "../../base/validation.ts";
import { createAnswerMark } from "../../sessions/transcript.ts";
import { withDescription } from "../../tools/built-in.ts";
import type { StartedTurn } from "../../turn/active-requests.ts";
import { findRecipients, runCancellably, startTurns, waitForTurns } from "../../turn/run-turns.ts";
import { createProgress } from "../progress.ts";
import { defineMcpTool, type McpTool, sessionIdSchema, toJsonResult, toUnsavedResult } from "./definition.ts";

export type Answer = { session_id: string; text: string; assistant_msg_id: string; failed: boolean; pending?: true };

const PENDING_TEXT =
  "The agent is still working. Call session_get with this session_id to wait for its answer. Do not send the prompt again.";

/** A turn's payload, for `prompt_send` and for each answer of `agent_ask`. */
export function toAnswer({ turn, output }: StartedTurn): Answer {
  const { session_id } = turn.origin;
  if (!output) return { session_id, text: PENDING_TEXT, assistant_msg_id: "", failed: false, pending: true };
  const { outcome, text, messageId = "", storeError } = output;
  if (!storeError) return { session_id, text, assistant_msg_id: messageId, failed: outcome !== "answered" };
  const unsaved = outcome === "answered" ? `\n\nThis answer was not saved:\n${text}` : "";
  return { session_id, text: storeError + unsaved, assistant_msg_id: "", failed: true };
}

export const promptSend: McpTool = defineMcpTool({
  name: "prompt_send",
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
  async handle({ prompt, session_id }, context) {
    using progress = createProgress(context.request);
    const sessionIds = session_id ? [session_id] : [];
    const turns = await runCancellably(context, { sessionIds }, async () => {
      using slots = context.requests.reserve(context.request, 1);
      const recipients = await findRecipients(context, ["main"], sessionIds);
      return await startTurns(context, { prompt, recipients, slots }, progress);
    });
    const [started] = (await waitForTurns(context, turns, progress)) as [StartedTurn];
    const { turn, output } = started;
    if (output?.storeError || output?.reason === "STORE_UNAVAILABLE")
      return toUnsavedResult(turn.origin.session_id, output, context.caller);
    const text = fitJson(toAnswer(started), context.caller.resultBytes, createAnswerMark(context.services.config));
    return { content: [{ type: "text", text }], isError: false };
  },
});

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
