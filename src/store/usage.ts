import { now } from "./clock.ts";
import type { Store } from "./database.ts";
import { DEFAULT_TOKEN_NAME } from "./token-files.ts";

export const DAY_SECONDS = 86_400;

/** A clock that is set back leaves a few records out of order, so a scan by time starts this many records early. */
const CLOCK_SLACK_RECORDS = 1000;

export type UsageTotal = {
  key: string;
  turns: number;
  input_tokens: number;
  cached_tokens: number;
  output_tokens: number;
  /** Null if no provider reported a cost. */
  cost: number | null;
};

/** The SQL for each way to group turns. Records from format 1 name no agent or model. */
const GROUP_KEYS = {
  client: `coalesce(client, '${DEFAULT_TOKEN_NAME}')`,
  agent: "coalesce(agent, '(unknown)')",
  model: "coalesce(model, '(unknown)')",
  day: "date(time, 'unixepoch', 'localtime')",
};

export type Grouping = keyof typeof GROUP_KEYS;

export const isGrouping = (name: string): name is Grouping => Object.hasOwn(GROUP_KEYS, name);

/** Sums the turns that finished at `since` or later. It reads the audit log, which outlives deleted sessions. */
export function sumUsage(store: Store, since: number, grouping: Grouping): UsageTotal[] {
  return store.all<UsageTotal>(
    `SELECT ${GROUP_KEYS[grouping]} AS key, count(*) AS turns, total(input_tokens) AS input_tokens,
       total(cached_tokens) AS cached_tokens, total(output_tokens) AS output_tokens, round(sum(cost), 10) AS cost
     FROM audit LEFT JOIN audit_details USING (id)
     WHERE event = 'turn.finished' AND time >= ? GROUP BY key ORDER BY key`,
    since,
  );
}

/** The id at which the records from `time` on begin. Ids rise with time, so a binary search needs no index. */
function findFirstRecordId(store: Store, time: number): number {
  let low = 1;
  let high = (store.get<{ id: number | null }>("SELECT max(id) AS id FROM audit")?.id ?? 0) + 1;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const record = store.get<{ time: number }>("SELECT time FROM audit WHERE id >= ? ORDER BY id LIMIT 1", middle);
    if (record && record.time < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The input and output tokens of a client's turns in the last 24 hours. It reads little more than that day's records. */
export function sumRecentTokens(store: Store, clientId: string): number {
  const since = now() - DAY_SECONDS;
  const sum = store.get<{ tokens: number }>(
    `SELECT total(input_tokens) + total(output_tokens) AS tokens FROM audit
     WHERE id >= ? AND time >= ? AND event = 'turn.finished' AND client_id = ?`,
    findFirstRecordId(store, since) - CLOCK_SLACK_RECORDS,
    since,
    clientId,
  );
  return sum?.tokens ?? 0;
}

/** The time of a client's latest audit record, or null if it has none. */
export function findLastUse(store: Store, clientId: string): number | null {
  const sql = "SELECT time FROM audit WHERE client_id = ? ORDER BY id DESC LIMIT 1";
  return store.get<{ time: number }>(sql, clientId)?.time ?? null;
}
