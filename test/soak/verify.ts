import { Database } from "bun:sqlite";
import { MAX_TRANSITIONS } from "../../src/store/transitions.ts";

/** Each finds the rows that break a promise. */
const BREACHES = {
  "a damaged page": "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'",
  "a dangling row": "SELECT * FROM pragma_foreign_key_check",
  "a turn left running": "SELECT id FROM turns WHERE status = 'running'",
  "two turns at once in a session": `
    SELECT a.id FROM turns a JOIN turns b ON a.session_id = b.session_id AND a.id < b.id
    WHERE b.started_at < a.finished_at - 0.1`,
  "a forked session": "SELECT parent_id FROM messages GROUP BY session_id, parent_id HAVING count(*) > 1",
  "a write after a turn's end": `
    SELECT child.id FROM messages child JOIN messages parent ON parent.id = child.parent_id
    WHERE child.turn_id < parent.turn_id`,
  "an audit log that misses or repeats a record": `
    SELECT 1 WHERE (SELECT count(*), count(*), total(status = 'cancelled') FROM turns) != (
      SELECT total(event = 'turn.started'), total(event = 'turn.finished'), total(event = 'mcp.request.cancelled')
      FROM audit)`,
  "transitions past their cap": `SELECT 1 WHERE (SELECT count(*) FROM transitions) > ${MAX_TRANSITIONS}`,
};

const ANSWERS = `
  SELECT 'msg_' || messages.id, text FROM messages JOIN turns ON turns.id = turn_id WHERE status = 'answered'`;
const STATUSES = `
  SELECT turns.session_id || ' ' || text, status FROM messages JOIN turns ON turns.id = turn_id WHERE role = 'user'`;

/** Lists what clients were told and the database at `path` does not hold. */
export function findLost(path: string, { answers, notes }): string[] {
  using database = new Database(path, { readonly: true });
  const compare = (promised, sql: string, problem: string) => {
    const stored = new Map(database.query(sql).values());
    return [...promised].filter(([key, value]) => stored.get(key) !== value).map(([key]) => `${problem}: ${key}`);
  };
  return [
    ...compare(answers, ANSWERS, "an answer was lost"),
    ...compare(notes, "SELECT 'note_' || id, text FROM notes", "a note was lost"),
  ];
}

/** Holds the database against what the clients were told. Returns the problems, and counts of what it holds. */
export function verify(path: string, told) {
  using database = new Database(path, { readonly: true });
  const rows = (sql: string) => database.query(sql).values();
  const breaches = Object.entries(BREACHES).flatMap(([breach, sql]) => rows(sql).map((row) => `${breach}: ${row}`));
  const statuses = new Map(rows(STATUSES));
  const unrecorded = [...told.cancels].filter(([key]) => statuses.get(key) !== "cancelled");
  // A kill loses a record that was still queued, and the turn is then closed like any other of a dead process.
  const wrongCancels = unrecorded
    .filter(([key, { mayBeQueued, server }]) => !(mayBeQueued && server.doomed && statuses.get(key) === "interrupted"))
    .map(([key]) => `a cancelled turn is not stored as one: ${key}`);
  return {
    problems: [...breaches, ...wrongCancels, ...findLost(path, told)],
    killedWhileQueued: unrecorded.length - wrongCancels.length,
    turns: Object.fromEntries(rows("SELECT status, count(*) FROM turns GROUP BY status")),
    summaries: rows("SELECT count(*) FROM summaries")[0][0],
  };
}
