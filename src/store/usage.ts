import { now } from "../base/async.ts";
import { readEstimated } from "./audit.ts";
import type { Store } from "./database.ts";
import { DEFAULT_TOKEN_NAME } from "./token-files.ts";

export const DAY_SECONDS = 86_400;

/** The clocks of two processes differ a little, so a turn that is dated less than this far ahead has just ended. */
const CLOCK_SLACK_SECONDS = 1;

export type UsageTotal = {
  key: string;
  turns: number;
  input_tokens: number;
  cached_tokens: number;
  output_tokens: number;
  /** Null if no turn's cost is known. */
  cost: number | null;
  /** Some of the cost comes from the catalogue's prices, and not from a provider. */
  estimated?: true;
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
  const totals = store.all<UsageTotal>(
    `SELECT ${GROUP_KEYS[grouping]} AS key, count(*) AS turns, total(input_tokens) AS input_tokens,
       total(cached_tokens) AS cached_tokens, total(output_tokens) AS output_tokens, round(sum(cost), 10) AS cost,
       max(estimated) AS estimated
     FROM audit WHERE event = 'turn.finished' AND time >= ? GROUP BY key ORDER BY key`,
    since,
  );
  return totals.map(readEstimated<UsageTotal>);
}

/**
 * The input and output tokens of a client's turns in the last 24 hours. A turn from a time when the clock was ahead is
 * left out, or it would block the client until that time had come.
 */
export function sumRecentTokens(store: Store, clientId: string): number {
  const sum = store.get<{ tokens: number }>(
    `SELECT total(input_tokens) + total(output_tokens) AS tokens FROM audit
     WHERE event = 'turn.finished' AND time BETWEEN ? AND ? AND client_id = ?`,
    now() - DAY_SECONDS,
    now() + CLOCK_SLACK_SECONDS,
    clientId,
  );
  return sum?.tokens ?? 0;
}

/** The time of a client's latest audit record, or null if it has none. */
export function findLastUse(store: Store, clientId: string): number | null {
  const sql = "SELECT time FROM audit WHERE client_id = ? ORDER BY id DESC LIMIT 1";
  return store.get<{ time: number }>(sql, clientId)?.time ?? null;
}
