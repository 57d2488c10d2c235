import { redact } from "../base/log.ts";
import { omitNulls, type Store } from "./database.ts";
import type { Status } from "./turns.ts";

/** One step of a turn's machine: `event` took it to `state`, such as `running.gate`. */
export type Transition = { turnId: number; time: number; event: string; state: string; tool?: string; reason?: string };

/** A transition as it is read back. `from` and `fromTool` are those of the turn's transition before it, if that is kept. */
export type RecordedTransition = Transition & { sessionId: string; from?: string; fromTool?: string };

export type TurnSummary = {
  id: number;
  sessionId: string;
  title: string;
  /** It is the session's turn number `position`, counted from 1, out of `sessionTurns`. */
  position: number;
  sessionTurns: number;
  /** The first of the turns that the same request started, unless that is this one. */
  firstTurnId?: number;
  agent: string;
  model?: string;
  /** The name of the client's token. */
  client: string;
  status: Status;
  /** When its request was read. A turn from a database of format 1 has neither this nor `model`. */
  requestedAt?: number;
  startedAt: number;
  /** When its ending was stored, which is later than its end if the store was locked or its process died. */
  finishedAt?: number;
  inputTokens?: number;
  outputTokens?: number;
  cost?: number;
  /** It is 1 if the cost comes from the catalogue's price. */
  estimated?: 1;
};

/** The only thing that the store prunes. */
export const MAX_TRANSITIONS = 50_000;

/** A turn's wait for a lock is recorded as two transitions with these events, which leave it in the same state. */
export const WAIT_EVENTS = { begin: "store.locked", end: "store.free" };

/** A model may call a tool by any text at all. Up to three short words pass for a name, and a sentence does not. */
const NAME_SHAPE = /^(?=.{1,64}$)[\p{L}\p{N}_.:/-]+( [\p{L}\p{N}_.:/-]+){0,2}$/u;

/** Returns a function that records a transition off the turn's path, in batches. It never throws. */
export function createRecorder(store: Store): (transition: Transition) => void {
  let open: Transition[] | undefined;

  function startBatch(): Transition[] {
    const batch: Transition[] = [];
    function write(): void {
      if (open === batch) open = undefined;
      // A deferred write that fails is retried forever, so the batch is emptied first and fails only once.
      if (batch.length > 0) insertTransitions(store, batch.splice(0));
    }
    // If this write were dropped, the batch would stay open and nothing would be recorded again.
    store.deferWrite(write, { neverDrop: true, canWait: true });
    return batch;
  }

  return (transition) => {
    open ??= startBatch();
    if (open.length < MAX_TRANSITIONS) open.push(transition);
  };
}

function insertTransitions(store: Store, batch: Transition[]): void {
  for (const { turnId, time, event, state, tool, reason } of batch) {
    // Selecting from `turns` passes over a turn whose session has been deleted since.
    store.run(
      "INSERT INTO transitions (turn_id, time, event, state, tool, reason) SELECT id, ?, ?, ?, ?, ? FROM turns WHERE id = ?",
      time,
      event,
      state,
      tool && NAME_SHAPE.test(tool) ? redact(tool) : undefined,
      reason,
      turnId,
    );
  }
  store.run("DELETE FROM transitions WHERE id <= (SELECT max(id) FROM transitions) - ?", MAX_TRANSITIONS);
}

/** A cursor that is past every transition so far. */
export function readLastTransitionId(store: Store): number {
  return store.get<{ id: number | null }>("SELECT max(id) AS id FROM transitions")?.id ?? 0;
}

/** The transitions past the cursor `after`, of the turn `firstTurn` and later ones, in the order of their recording. */
export function readTransitions(
  store: Store,
  { after = 0, firstTurn = 0, sessionId }: { after?: number; firstTurn?: number; sessionId?: string } = {},
): RecordedTransition[] {
  const rows = store.all<object>(
    `SELECT this.turn_id AS turnId, session_id AS sessionId, this.time, this.event, this.state, this.tool, this.reason,
       prior.state AS "from", prior.tool AS fromTool
     FROM transitions AS this CROSS JOIN turns ON turns.id = this.turn_id
     LEFT JOIN transitions AS prior
       ON prior.id = (SELECT max(id) FROM transitions WHERE turn_id = this.turn_id AND id < this.id)
     WHERE this.id > ?1 AND turns.id >= ?2 AND (?3 IS NULL OR session_id = ?3) ORDER BY this.id`,
    after,
    firstTurn,
    sessionId,
  );
  return rows.map(omitNulls<RecordedTransition>);
}

const IS_LISTED = "(?1 IS NULL OR session_id = ?1) AND session_id NOT IN (SELECT id FROM sessions WHERE deleted)";

/** The newest `limit` turns, newest first, and how many there are in all. */
export function listRecentTurns(
  store: Store,
  limit: number,
  sessionId?: string,
): { turns: TurnSummary[]; total: number } {
  const rows = store.all<object>(
    `WITH recent AS (SELECT * FROM turns WHERE ${IS_LISTED} ORDER BY id DESC LIMIT ?2),
       numbered AS (
         SELECT id, row_number() OVER (PARTITION BY session_id ORDER BY id) AS position,
           count(*) OVER (PARTITION BY session_id) AS sessionTurns
         FROM turns WHERE session_id IN (SELECT session_id FROM recent))
     SELECT recent.id, session_id AS sessionId, title, position, sessionTurns, first_turn AS firstTurnId, agent, model,
       coalesce(client, 'default') AS client, status, requested_at AS requestedAt, started_at AS startedAt,
       finished_at AS finishedAt, input_tokens AS inputTokens, output_tokens AS outputTokens, cost, estimated
     FROM recent JOIN numbered USING (id) JOIN sessions ON sessions.id = session_id ORDER BY recent.id DESC`,
    sessionId,
    limit,
  );
  const all = store.get<{ total: number }>(`SELECT count(*) AS total FROM turns WHERE ${IS_LISTED}`, sessionId);
  return { turns: rows.map(omitNulls<TurnSummary>), total: all?.total ?? 0 };
}
