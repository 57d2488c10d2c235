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

/** Holds the database against what the clients were told. Gives the faults, and the number of turns by status. */
export function verify(path: string, { answers, cancels, notes }) {
  using database = new Database(path, { readonly: true });
  const rows = (sql: string) => database.query(sql).values();
  const faults = Object.entries(BREACHES).flatMap(([breach, sql]) => rows(sql).map((row) => `${breach}: ${row}`));
  const expectAll = (promised, stored, fault: string) => {
    for (const [key, value] of promised) if (stored.get(key) !== value) faults.push(`${fault}: ${key}`);
  };

  const ofTurns = "FROM messages JOIN turns ON turns.id = turn_id WHERE";
  const storedAnswers = new Map(rows(`SELECT 'msg_' || messages.id, text ${ofTurns} status = 'answered'`));
  const statuses = new Map(rows(`SELECT text, status ${ofTurns} role = 'user'`));
  expectAll(answers, storedAnswers, "an answer was lost");
  expectAll(cancels, statuses, "a cancelled turn is not stored as one");
  expectAll(notes, new Map(rows("SELECT 'note_' || id, text FROM notes")), "a note was lost");
  return { faults, turns: Object.fromEntries(rows("SELECT status, count(*) FROM turns GROUP BY status")) };
}
