import { raceAbort } from "../../base/async.ts";
import { fitJson } from "../../base/clip.ts";
import { strictObject } from "../../base/validation.ts";
import { createAnswerMark, readNewestRows } from "../../sessions/transcript.ts";
import { now } from "../../store/clock.ts";
import { readBranch, type TranscriptRow, toTranscriptRow } from "../../store/messages.ts";
import { findSession, type Session } from "../../store/sessions.ts";
import { findLatestTurn, recoverSession } from "../../store/turns.ts";
import { RequestCancelled } from "../../turn/run-turns.ts";
import { ToolFailure } from "../errors.ts";
import {
  defineMcpTool,
  type McpTool,
  READER_HINTS,
  type RequestContext,
  sessionIdSchema,
  toJsonResult,
} from "./definition.ts";

/** The turn may run in another process, and only the store tells when it ends. */
const POLL_MS = 50;

const STILL_RUNNING =
  "The agent is still working. Call session_get again to go on waiting, or prompt_cancel to stop it.";
const ANSWER_FOLLOWS = "The pending turn has ended. Call session_get again for the whole session.";

/** Returns false if the session still has a live turn when the caller's waiting time is over. */
async function waitForTurn(
  { services: { store }, caller, requests, request }: RequestContext,
  id: string,
): Promise<boolean> {
  for (;;) {
    await recoverSession(store, id);
    if (caller.waitSeconds === 0 || (await store.read(() => findLatestTurn(store, id)))?.status !== "running")
      return true;
    const leftMs = (request.receivedAt + caller.waitSeconds - now()) * 1000;
    if (leftMs <= 0 || requests.closing.aborted) return false;
    await raceAbort(request.signal, Bun.sleep(Math.min(leftMs, POLL_MS))).catch(() =>
      Promise.reject(new RequestCancelled()),
    );
  }
}

/** The closing row of a turn that this connection was told is pending, unless the session has moved on since. */
function findUncollectedRow(
  { services: { store }, requests }: RequestContext,
  { id, head }: Session,
): TranscriptRow | undefined {
  const turnId = requests.uncollected.get(id);
  if (turnId === undefined || findLatestTurn(store, id)?.id !== turnId) return undefined;
  const [closing] = readBranch(store, head);
  return closing?.turnId === turnId && closing.role === "assistant" ? toTranscriptRow(closing) : undefined;
}

function readRows(context: RequestContext, session_id: string): TranscriptRow[] {
  const {
    services: { store, config },
    caller: { resultBytes },
  } = context;
  const session = findSession(store, session_id);
  if (!session) {
    const error = "No session has that id. Take one from sessions_list.";
    throw new ToolFailure({ error, reason_code: "SESSION_NOT_FOUND", session_id });
  }
  const closing = findUncollectedRow(context, session);
  if (!closing) return readNewestRows(store, session, resultBytes, config);
  const notice = { id: "notice", role: "system", content: ANSWER_FOLLOWS, timestamp: closing.timestamp };
  return JSON.parse(fitJson([notice, closing], resultBytes, createAnswerMark(config)));
}

export const sessionGet: McpTool = defineMcpTool({
  name: "session_get",
  description:
    "Read a session's messages as {id, role, content, timestamp}, oldest first. " +
    "If they do not all fit, you get the newest, behind a system row that says how to reach the rest.",
  input: strictObject({ session_id: sessionIdSchema }),
  annotations: READER_HINTS,
  async handle({ session_id }, context) {
    const { services, caller, requests, request } = context;
    if (!(await waitForTurn(context, session_id)))
      return toJsonResult([{ id: "pending", role: "system", content: STILL_RUNNING, timestamp: now() }], caller);
    const rows = await services.store.read(() => readRows(context, session_id));
    // A read that was cancelled reaches nobody, so the next one is still the first.
    if (!request.signal.aborted) requests.uncollected.delete(session_id);
    return toJsonResult(rows, caller);
  },
});
