import { now, raceAbort } from "../../base/async.ts";
import { fitJson } from "../../base/clip.ts";
import { strictObject } from "../../base/validation.ts";
import { createAnswerMark, readNewestRows } from "../../sessions/transcript.ts";
import { StoreError } from "../../store/errors.ts";
import { getToolCalls, readBranch, type TranscriptRow, toTranscriptRow } from "../../store/messages.ts";
import { findSession, listSessions, type Session } from "../../store/sessions.ts";
import { findLatestTurn, recoverSession } from "../../store/turns.ts";
import { ToolError } from "../../tools/result.ts";
import {
  defineMcpTool,
  type McpResult,
  type McpTool,
  READER_HINTS,
  type RequestContext,
  sessionIdSchema,
  toJsonResult,
  toUnsavedResult,
} from "./definition.ts";

const MAX_SESSIONS = 100;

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
    if (caller.waitSeconds === 0) return true;
    const turn = await store.read(() => findLatestTurn(store, id));
    if (turn?.status !== "running") return true;
    // A turn whose ending could not be stored looks as if it still ran.
    const pending = requests.uncollected.get(id);
    if (pending?.turn.id === turn.id && pending.output?.storeError) throw new StoreError(pending.output.storeError);
    const leftMs = request.receivedAt + caller.waitSeconds * 1000 - performance.now();
    if (leftMs <= 0 || requests.closing.aborted) return false;
    await raceAbort(request.signal, Bun.sleep(Math.min(leftMs, POLL_MS)));
  }
}

/** The closing row of a turn that this connection was told is pending, unless the session has moved on since. */
function findUncollectedRow(
  { services: { store }, requests }: RequestContext,
  { id, head }: Session,
): TranscriptRow | undefined {
  const turnId = requests.uncollected.get(id)?.turn.id;
  if (turnId === undefined || findLatestTurn(store, id)?.id !== turnId) return undefined;
  const [closing] = readBranch(store, head);
  // A rewind may have left the session at one of that turn's earlier messages.
  const isClosing = closing?.turnId === turnId && closing.role === "assistant" && getToolCalls(closing).length === 0;
  return isClosing ? toTranscriptRow(closing) : undefined;
}

function readRows(context: RequestContext, session_id: string): TranscriptRow[] {
  const {
    services: { store, config },
    caller: { resultBytes },
  } = context;
  const session = findSession(store, session_id);
  if (!session) throw new ToolError("SESSION_NOT_FOUND", "No session has that id. Take one from sessions_list.");
  const closing = findUncollectedRow(context, session);
  if (!closing) return readNewestRows(store, session, resultBytes, config);
  const notice = { id: "notice", role: "system", content: ANSWER_FOLLOWS, timestamp: closing.timestamp };
  return JSON.parse(fitJson([notice, closing], resultBytes, createAnswerMark(config)));
}

async function readSession(context: RequestContext, id: string): Promise<McpResult> {
  const { services, caller, requests, signal } = context;
  if (!(await waitForTurn(context, id)))
    return toJsonResult([{ id: "pending", role: "system", content: STILL_RUNNING, timestamp: now() }], caller);
  const rows = await services.store.read(() => readRows(context, id));
  // A read that was cancelled reaches nobody, so the next one is still the first.
  if (!signal.aborted) requests.uncollected.delete(id);
  return toJsonResult(rows, caller);
}

export const sessionGet: McpTool = defineMcpTool({
  name: "session_get",
  description:
    "Read a session's messages as {id, role, content, timestamp}, oldest first. " +
    "If they do not all fit, you get the newest, behind a system row that says how to reach the rest.",
  input: strictObject({ session_id: sessionIdSchema }),
  annotations: READER_HINTS,
  async handle({ session_id }, context) {
    try {
      return await readSession(context, session_id);
    } catch (error) {
      const output = context.requests.uncollected.get(session_id)?.output;
      if (error instanceof StoreError && output?.storeError) return toUnsavedResult(session_id, output, context.caller);
      throw error;
    }
  },
});

export const sessionsList: McpTool = defineMcpTool({
  name: "sessions_list",
  description:
    "List up to 100 sessions as {id, title, updated_at}, most recently updated first. Use it to find a session to read or continue.",
  input: strictObject({}),
  annotations: READER_HINTS,
  async handle(_, { services: { store }, caller }) {
    const sessions = await store.read(() => listSessions(store, MAX_SESSIONS));
    return toJsonResult(
      sessions.map(({ id, title, updated_at }) => ({ id, title, updated_at })),
      caller,
    );
  },
});
