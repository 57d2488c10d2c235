import type { Usage } from "../../machines/types.ts";
import { now } from "../base/async.ts";
import type { Attachment } from "./attachments.ts";
import { type Origin, writeAudit } from "./audit.ts";
import { omitNulls, type Store } from "./database.ts";
import { StoreError } from "./errors.ts";
import { type AssistantDraft, appendMessage, getToolCalls, type MessageDraft, readBranch } from "./messages.ts";
import { deriveTitle, findSession, type Session } from "./sessions.ts";

type Outcome = "answered" | "failed" | "cancelled" | "interrupted";

export type Status = Outcome | "running";

/** A running turn's row is its session's lease. `model` is the agent's model as it was configured then. */
export type Turn = { id: number; origin: Origin & { session_id: string }; agent: string; model?: string };

export type TurnClosing = {
  outcome: Outcome;
  message: AssistantDraft;
  reason?: string;
  usage?: Usage;
  /** The call whose tool had started. For an interrupted turn nobody knows, so it is the first without a result. */
  startedCallId?: string;
};

/** What is stored with a turn besides its prompt and its caller. */
type TurnDetails = {
  attachments?: Attachment[];
  model?: string;
  requestedAt?: number;
  /** The first of the turns that the same request started. */
  firstTurnId?: number;
};

type RunningTurn = Origin & Omit<Turn, "origin"> & { process: string };

function findRunningTurn(store: Store, sessionId: string): RunningTurn | undefined {
  const row = store.get<object>(
    `SELECT turns.id, process, client_id, client, request_id, agent, model
     FROM turns JOIN sessions ON sessions.id = session_id WHERE session_id = ? AND status = 'running'`,
    sessionId,
  );
  return row && omitNulls<RunningTurn>(row);
}

function assertRunning(store: Store, turn: Turn): void {
  if (readTurnStatus(store, turn.id) === "running") return;
  throw new StoreError("Another process closed this turn. Send the prompt again.");
}

/** Whether a live process has a turn in the session. A dead process's turn is closed on the way, so call it inside a write. */
export function hasLiveTurn(store: Store, sessionId: string): boolean {
  const running = findRunningTurn(store, sessionId);
  if (!running) return false;
  const { id, process, agent, model, ...caller } = running;
  if (store.liveness.isAlive(process)) return true;
  const turn = { id, agent, model, origin: { ...caller, session_id: sessionId } };
  finishTurn(store, turn, { outcome: "interrupted", message: { role: "assistant", text: "[interrupted]" } });
  return false;
}

/** Closes the session's turn if its process died. It is for readers, so a store that cannot be written is no error. */
export async function recoverSession(store: Store, sessionId: string): Promise<void> {
  const isDead = (turn?: RunningTurn): boolean => turn !== undefined && !store.liveness.isAlive(turn.process);
  if (!(await store.read(() => isDead(findRunningTurn(store, sessionId))))) return;
  await store
    .write(() => hasLiveTurn(store, sessionId))
    .catch((error: unknown) => {
      if (!(error instanceof StoreError)) throw error;
    });
}

/** Takes the session's lease and stores the prompt. It returns nothing when the lease is held. */
export function openTurn(
  store: Store,
  session: Session,
  prompt: string,
  caller: Origin,
  authority: object,
  { attachments, model, requestedAt, firstTurnId }: TurnDetails = {},
): Turn | undefined {
  if (hasLiveTurn(store, session.id)) return undefined;
  const origin = { ...caller, session_id: session.id };
  // A turn inherits its summary from the turn before it on its branch, so a rewind needs no bookkeeping.
  const { id } = store.run(
    `INSERT INTO turns (session_id, status, process, client_id, client, request_id, authority, model, first_turn,
       requested_at, started_at, summary_id)
     VALUES (?, 'running', ?, ?, ?, ?, ?, ?, ?, ?, ?,
       (SELECT summary_id FROM messages JOIN turns ON turns.id = turn_id WHERE messages.id = ?))`,
    session.id,
    store.liveness.claim(),
    origin.client_id,
    origin.client,
    origin.request_id,
    JSON.stringify(authority),
    model,
    firstTurnId,
    requestedAt,
    now(),
    session.head,
  );
  appendMessage(store, session.id, id, { role: "user", text: prompt, attachments });
  if (!session.title) store.run("UPDATE sessions SET title = ? WHERE id = ?", deriveTitle(prompt), session.id);
  writeAudit(store, { ...origin, event: "turn.started" });
  return { id, origin, agent: session.agent, model };
}

/** Stores a step's calls or a call's result, provided that the turn still runs. */
export function extendTurn(store: Store, turn: Turn, message: MessageDraft): void {
  assertRunning(store, turn);
  appendMessage(store, turn.origin.session_id, turn.id, message);
}

/** The calls of the turn's last step that have no result. */
function findOpenCalls(store: Store, turn: Turn): { id: string; name: string }[] {
  const answered = new Set<string>();
  for (const message of readBranch(store, findSession(store, turn.origin.session_id)?.head ?? null)) {
    if (message.role !== "tool") return getToolCalls(message).filter((call) => !answered.has(call.id));
    answered.add(message.callId);
  }
  return [];
}

/**
 * The one way a turn ends, be it by answer, failure, cancel or crash. Every open call gets a result, so that the next
 * request is valid and no tool runs again. It returns the id of the closing message.
 */
export function finishTurn(
  store: Store,
  turn: Turn,
  { outcome, message, reason, usage, startedCallId }: TurnClosing,
): number {
  assertRunning(store, turn);
  const sessionId = turn.origin.session_id;
  const openCalls = outcome === "answered" ? [] : findOpenCalls(store, turn);
  for (const [index, { id, name }] of openCalls.entries()) {
    const ran = outcome === "interrupted" ? index === 0 : id === startedCallId;
    const text = ran ? "[outcome unknown: the turn ended during this call]" : "[not run: the turn ended first]";
    appendMessage(store, sessionId, turn.id, { role: "tool", text, callId: id, name, isError: true, ran });
  }
  const messageId = appendMessage(store, sessionId, turn.id, message);
  store.run(
    `UPDATE turns SET status = ?, reason = ?, finished_at = ?, input_tokens = ?, output_tokens = ?, cost = ?,
       estimated = ? WHERE id = ?`,
    outcome,
    reason,
    now(),
    usage?.input_tokens,
    usage?.output_tokens,
    usage?.cost,
    usage?.estimated,
    turn.id,
  );
  if (outcome === "cancelled") writeAudit(store, { ...turn.origin, event: "mcp.request.cancelled", reason });
  writeAudit(store, {
    ...turn.origin,
    event: "turn.finished",
    outcome,
    reason,
    agent: turn.agent,
    model: turn.model,
    ...usage,
  });
  return messageId;
}

export function readTurnStatus(store: Store, turnId: number): Status | undefined {
  return store.get<{ status: Status }>("SELECT status FROM turns WHERE id = ?", turnId)?.status;
}

/** The session's newest turn, on whichever branch. */
export function findLatestTurn(store: Store, sessionId: string): { id: number; status: Status } | undefined {
  return store.get("SELECT id, status FROM turns WHERE session_id = ? ORDER BY id DESC LIMIT 1", sessionId);
}

/** The code that a turn failed with. Turns from before format 3 have none. */
export function readFailureCode(store: Store, turnId: number): string | undefined {
  const select = "SELECT reason FROM turns WHERE id = ? AND status = 'failed'";
  return store.get<{ reason: string | null }>(select, turnId)?.reason ?? undefined;
}

export function hasRunTool(store: Store, sessionId: string, turnId: number): boolean {
  const select = "SELECT 1 FROM messages WHERE session_id = ? AND turn_id = ? AND role = 'tool' AND detail ->> 'ran'";
  return store.get(select, sessionId, turnId) !== undefined;
}

/** A summary stands for the message `lastMessageId` and all before it on the branch. */
export type Summary = { text: string; lastMessageId: number };

/** The latest summary on the turn's branch. */
export function readSummary(store: Store, turn: Turn): Summary | undefined {
  return store.get<Summary>(
    `SELECT text, last_message_id AS lastMessageId FROM summaries
     WHERE id = (SELECT summary_id FROM turns WHERE id = ?)`,
    turn.id,
  );
}

export function saveSummary(store: Store, turn: Turn, { text, lastMessageId }: Summary): void {
  const { id } = store.run(
    "INSERT INTO summaries (session_id, last_message_id, text) VALUES (?, ?, ?)",
    turn.origin.session_id,
    lastMessageId,
    text,
  );
  store.run("UPDATE turns SET summary_id = ? WHERE id = ?", id, turn.id);
}
