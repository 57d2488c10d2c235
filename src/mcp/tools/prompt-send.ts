import * as v from "valibot";
import { fitJson } from "../../base/clip.ts";
import { strictObject, text } from "../../base/validation.ts";
import { createAnswerMark } from "../../sessions/transcript.ts";
import { withDescription } from "../../tools/built-in.ts";
import type { TurnAnswer } from "../../tools/tool.ts";
import { runTurns } from "../../turn/run-turns.ts";
import { ToolFailure } from "../errors.ts";
import { createProgress } from "../progress.ts";
import { defineMcpTool, type McpTool } from "./definition.ts";

export type Answer = Omit<TurnAnswer, "agent" | "model" | "storeError">;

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
    const [turn] = await runTurns(context, { prompt, agents: ["main"], sessionId: session_id }, progress);
    const { agent: _agent, model: _model, storeError, ...answer } = turn as TurnAnswer;
    if (storeError)
      throw new ToolFailure({
        error: storeError.error,
        reason_code: "STORE_UNAVAILABLE",
        session_id: answer.session_id,
        text: storeError.text,
      });
    const text = fitJson(answer, context.caller.resultBytes, createAnswerMark(context.services.config));
    return { content: [{ type: "text", text }], isError: false };
  },
});
