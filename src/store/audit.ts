import type { Usage } from "../../machines/types.ts";
import { now } from "../base/async.ts";
import { redact } from "../base/log.ts";
import { omitNulls, type Store } from "./database.ts";

/** Whose request a record is about. */
export type Origin = {
  client_id: string;
  /** The name of the client's token, unless that is the default token. */
  client?: string;
  request_id?: string | number;
  session_id?: string;
};

/** Every field is an id, a name, a code or a count. There is no place for a prompt, an answer or an argument. */
export type AuditRecord = Origin &
  Usage & {
    time: number;
    event:
      | "mcp.connection.opened"
      | "mcp.request.cancelled"
      | "turn.started"
      | "turn.finished"
      | "tool.called"
      | "tool.denied"
      | "question.declined";
    tool?: string;
    reason?: string;
    outcome?: string;
    agent?: string;
    /** As it is configured: `<provider>/<model id>`. */
    model?: string;
  };

type Draft = Omit<AuditRecord, "time">;

const FIELDS = [
  "event",
  "client_id",
  "request_id",
  "session_id",
  "tool",
  "reason",
  "outcome",
  "input_tokens",
  "output_tokens",
  "client",
  "agent",
  "model",
  "cached_tokens",
  "cost",
  "estimated",
] as const;

const INSERT = `INSERT INTO audit (time, ${FIELDS}) VALUES (?${", ?".repeat(FIELDS.length)})`;

/** Returns the record's id. */
export function writeAudit(store: Store, record: Draft): number {
  // A request's id and a refused tool's name are chosen by the caller, so they may hold a secret.
  const values = FIELDS.map((field) => record[field]).map((value) =>
    typeof value === "string" ? redact(value) : value,
  );
  return store.run(INSERT, now(), ...values).id;
}

/** Records what has already happened: now if the store allows, or else later. Never throws. */
function writeOrDefer(store: Store, work: () => unknown): void {
  try {
    store.writeNow(work);
  } catch {
    store.deferWrite(work);
  }
}

export const auditOrDefer = (store: Store, record: Draft): void => writeOrDefer(store, () => writeAudit(store, record));

/** A call is recorded before it runs, so the code of its error is added to that record afterwards. */
export const auditToolError = (store: Store, recordId: number, code: string): void =>
  writeOrDefer(store, () => store.run("UPDATE audit SET reason = ? WHERE id = ?", code, recordId));

/** SQLite stores `estimated` as 1 or NULL, and whoever reads it gets true or nothing. */
export const readEstimated = <Row extends object>({ estimated, ...row }: { estimated?: unknown }): Row =>
  (estimated ? { ...row, estimated: true } : row) as Row;

/** Up to `limit` records that follow the cursor `after`, oldest first, and the cursor to go on from. */
export function readAudit(
  store: Store,
  { after = 0, sessionId, limit = 1000 }: { after?: number; sessionId?: string; limit?: number } = {},
): { records: AuditRecord[]; cursor: number } {
  const rows = store.all<{ id: number; estimated: number | null }>(
    `SELECT id, time, ${FIELDS} FROM audit
     WHERE id > ?1 AND (?2 IS NULL OR session_id = ?2) ORDER BY id LIMIT ?3`,
    after,
    sessionId,
    limit,
  );
  const records = rows.map(({ id: _, ...row }) => omitNulls<AuditRecord>(readEstimated(row)));
  // A short page has read to the end, and a follower need not pass over other sessions' records again.
  const last = rows.length === limit ? rows.at(-1) : store.get<{ id: number }>("SELECT max(id) AS id FROM audit");
  return { records, cursor: last?.id ?? after };
}
