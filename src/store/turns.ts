import { type Origin, writeAudit } from "./audit.ts";
import { now } from "./clock.ts";
import type { Store } from "./database.ts";
import { StoreError } from "./errors.ts";
import { type AssistantDraft, appendMessage, getToolCalls, type MessageDraft, readBranch } from "./messages.ts";
import { deriveTitle, findSession, type Session } from "./sessions.ts";

export type Outcome = "answered" | "failed" | "cancelled" | "interrupted";

/** A running turn's row is its session's lease. */
export type Turn = { id: number; origin: Origin & { session_id: string } };

export type TurnClosing = {
  outcome: Outcome;
  message: AssistantDraft;
  reason?: string;
  usage?: { input_tokens?: number; output_tokens?: number };
  /** The call whose tool had started. Unknown for an interrupted turn, where it may be the first without a result. */
  startedCall?: string;
};

type Running = { id: number; process: string; client_id: string; request_id: string | number | null };

function findRunningTurn(store: Store, sessionId: string): Running | undefined {
  return store.get(
    "SELECT id, process, client_id, request_id FROM turns WHERE session_id = ? AND status = 'running'",
    sessionId,
  );
}

function assertRunning(store: Store, turn: Turn): void {
  if (findRunningTurn(store, turn.origin.session_id)?.id === turn.id) return;
  throw new StoreError("Another process closed this turn. Send the prompt again.");
}

/** Whether a live process has a turn in the session. A dead process's turn is closed on the way. Needs a write. */
export function hasLiveTurn(store: Store, sessionId: string): boolean {
  const running = findRunningTurn(store, sessionId);
  if (!running) return false;
  if (store.liveness.isAlive(running.process)) return true;
  const origin = { client_id: running.client_id, request_id: running.request_id ?? undefined, session_id: sessionId };
  finishTurn(
    store,
    { id: running.id, origin },
    { outcome: "interrupted", message: { role: "assistant", text: "[interrupted]" } },
  );
  return false;
}

/** For readers: closes the session's turn if its process died. A store that cannot be written can still be read. */
export async function recoverSession(store: Store, sessionId: string): Promise<void> {
  const isDead = (turn?: Running): boolean => turn !== undefined && !store.liveness.isAlive(turn.process);
  if (!(await store.read(() => isDead(findRunningTurn(store, sessionId))))) return;
  await store
    .write(() => hasLiveTurn(store, sessionId))
    .catch((error: unknown) => {
      if (!(error instanceof StoreError)) throw error;
    });
}

/** Takes the session's lease and stores the prompt. Gives nothing when the lease is held. */
export function openTurn(
  store: Store,
  session: Session,
  prompt: string,
  caller: Origin,
  authority: object,
): Turn | undefined {
  if (hasLiveTurn(store, session.id)) return undefined;
  const origin = { ...caller, session_id: session.id };
  const { id } = store.run(
    `INSERT INTO turns (session_id, status, process, client_id, request_id, authority, started_at)
     VALUES (?, 'running', ?, ?, ?, ?, ?)`,
    session.id,
    store.liveness.claim(),
    origin.client_id,
    origin.request_id,
    JSON.stringify(authority),
    now(),
  );
  const messageId = appendMessage(store, session.id, id, { role: "user", text: prompt });
  if (!session.title) {
    // From the stored prompt, in which the token is already redacted: cutting first could leave half of it.
    const [stored] = readBranch(store, messageId);
    store.run("UPDATE sessions SET title = ? WHERE id = ?", deriveTitle(stored?.text ?? ""), session.id);
  }
  writeAudit(store, { ...origin, event: "turn.started" });
  return { id, origin };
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
 * request is valid and no tool runs again. Gives the id of the closing message.
 */
export function finishTurn(
  store: Store,
  turn: Turn,
  { outcome, message, reason, usage, startedCall }: TurnClosing,
): number {
  assertRunning(store, turn);
  const sessionId = turn.origin.session_id;
  for (const [index, { id, name }] of findOpenCalls(store, turn).entries()) {
    const ran = outcome === "interrupted" ? index === 0 : id === startedCall;
    const text = ran ? "[outcome unknown: the turn ended during this call]" : "[not run: the turn ended first]";
    appendMessage(store, sessionId, turn.id, { role: "tool", text, callId: id, name, isError: true, ran });
  }
  const messageId = appendMessage(store, sessionId, turn.id, message);
  store.run(
    "UPDATE turns SET status = ?, finished_at = ?, input_tokens = ?, output_tokens = ? WHERE id = ?",
    outcome,
    now(),
    usage?.input_tokens,
    usage?.output_tokens,
    turn.id,
  );
  if (outcome === "cancelled") writeAudit(store, { ...turn.origin, event: "mcp.request.cancelled", reason });
  writeAudit(store, { ...turn.origin, event: "turn.finished", outcome, reason, ...usage });
  return messageId;
}

export function readTurnStatus(store: Store, turnId: number): Outcome | "running" | undefined {
  return store.get<{ status: Outcome | "running" }>("SELECT status FROM turns WHERE id = ?", turnId)?.status;
}
