import * as v from "valibot";
import { raceAbort } from "../../base/abort.ts";
import { strictObject, text } from "../../base/validation.ts";
import type { Caller } from "../../policy/caller.ts";
import type { Origin } from "../../store/audit.ts";
import { createSession, findSession } from "../../store/sessions.ts";
import { openTurn, type Turn } from "../../store/turns.ts";
import { withDescription } from "../../tools/built-in.ts";
import type { Services } from "../../tools/services.ts";
import { runTurn } from "../../turn/effects.ts";
import type { Activity } from "../active-requests.ts";
import { createCancelledError, ProtocolError, ToolFailure } from "../errors.ts";
import { createProgress } from "../progress.ts";
import { INVALID_PARAMS } from "../stdio/frames.ts";
import { defineMcpTool, type McpTool, type RequestContext, toJsonResult } from "./definition.ts";
import { runActive } from "./run-active.ts";

type Prompt = { prompt: string; session_id?: string };

export type Answer = { session_id: string; text: string; assistant_msg_id: string; failed: boolean };

function takeLease(
  { store }: Services,
  { authority }: Caller,
  { prompt, session_id }: Prompt,
  origin: Origin,
): { turn: Turn; agent: string } {
  const session =
    session_id === undefined ? createSession(store, { agent: "main", source: "mcp" }) : findSession(store, session_id);
  if (!session)
    throw new ProtocolError(
      INVALID_PARAMS,
      "session_id names no session. Take one from sessions_list, or omit it to start one.",
    );
  const turn = openTurn(store, session, prompt, origin, authority);
  if (turn) return { turn, agent: session.agent };
  throw new ToolFailure({
    error: "The session has a live turn. Wait for it to end, or start another session.",
    reason_code: "SESSION_BUSY",
    session_id,
  });
}

/** One turn, from the lease to the machine's output. */
async function runPrompt(
  { services, caller, requests, request, origin }: RequestContext,
  activity: Activity,
  args: Prompt,
): Promise<Answer> {
  const { signal } = request;
  // Whoever has just cancelled a turn and tries again should not be told that the session is busy.
  const ending = args.session_id && requests.cancelling(args.session_id);
  if (ending) await raceAbort(signal, ending);
  const { turn, agent } = await services.store.write(() => takeLease(services, caller, args, origin), { signal });
  const { session_id } = turn.origin;

  using progress = createProgress(request);
  progress.say(`session ${session_id}`);
  progress.startHeartbeat();
  activity.sessionId = session_id;
  activity.turn = runTurn(services, caller, turn, agent, progress);
  if (signal.aborted) activity.turn.cancel(signal.reason);

  const output = await activity.turn.done;
  if (output.outcome === "cancelled") throw createCancelledError();
  if (output.outcome === "unsaved") {
    const text = output.ending.kind === "answer" ? output.ending.text : undefined;
    throw new ToolFailure({ error: output.message, reason_code: "STORE_UNAVAILABLE", session_id, text });
  }
  if (output.outcome === "failed" && output.code === "STORE_UNAVAILABLE")
    throw new ToolFailure({ error: output.text, reason_code: output.code, session_id });
  return { session_id, text: output.text, assistant_msg_id: output.messageId, failed: output.outcome === "failed" };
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
  handle: async (args, context) =>
    toJsonResult(
      await runActive(context, { sessionId: args.session_id }, (activity) => runPrompt(context, activity, args)),
      context.caller,
    ),
});
