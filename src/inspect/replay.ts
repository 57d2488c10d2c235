import { now } from "../base/async.ts";
import type { Store } from "../store/database.ts";
import { listRecentTurns, type RecordedTransition, readTransitions, type TurnSummary } from "../store/transitions.ts";
import { recoverSession } from "../store/turns.ts";
import { explainReason } from "./reasons.ts";
import { listRemarks, type Remark } from "./remarks.ts";
import { type Lane, listLanes, measureMs, type Step, toSteps } from "./steps.ts";

export type Replay = Omit<TurnSummary, "status" | "requestedAt" | "finishedAt"> & {
  /** How the turn ended for its client. */
  status: TurnSummary["status"] | "unsaved";
  /** The time from its request to its end, or to its last sign of life if it is interrupted or running. */
  ms: number;
  /** The part of `ms` that passed before the turn had its session's lease. */
  waitMs?: number;
  steps: Step[];
  lanes: Lane[];
  remarks: Remark[];
};

export type Replays = { writtenAt: number; total: number; turns: Replay[]; reasons: Record<string, string> };

export const MAX_TURNS = 1000;

const OUTCOMES = ["answered", "failed", "cancelled", "unsaved"] as const;

function toReplay(summary: TurnSummary, records: RecordedTransition[], writtenAt: number): Replay {
  const { requestedAt, finishedAt, ...turn } = summary;
  const start = requestedAt ?? turn.startedAt;
  const steps = toSteps(records, start, turn.status === "running" ? writtenAt : undefined);
  // A locked store delays the turn's row, so `done` is the better witness of when and how the turn ended.
  const done = steps.find(({ state }) => state === "done");
  const lastSignOfLife = turn.status === "interrupted" ? turn.startedAt : (finishedAt ?? writtenAt);
  return {
    ...turn,
    status: OUTCOMES.find((outcome) => outcome === done?.reason) ?? turn.status,
    ms: done?.at ?? Math.max(measureMs(start, lastSignOfLife), steps.at(-1)?.at ?? 0),
    waitMs: requestedAt === undefined ? undefined : measureMs(requestedAt, turn.startedAt),
    steps,
    lanes: listLanes(steps),
    remarks: listRemarks(summary, steps),
  };
}

/** Puts the newest request first, and the turns of one request in the order in which their agents were asked. */
const compareTurns = (a: TurnSummary, b: TurnSummary): number =>
  (b.firstTurnId ?? b.id) - (a.firstTurnId ?? a.id) || a.id - b.id;

/** Loads the recent turns. Those whose process has died are closed on the way. */
export async function loadReplays(store: Store, sessionId?: string): Promise<Replays> {
  for (const turn of (await store.read(() => listRecentTurns(store, MAX_TURNS, sessionId))).turns) {
    if (turn.status === "running") await recoverSession(store, turn.sessionId);
  }
  return store.read(() => {
    const { turns, total } = listRecentTurns(store, MAX_TURNS, sessionId);
    const records = readTransitions(store, { firstTurn: turns.at(-1)?.id, sessionId });
    const byTurn = Map.groupBy(records, ({ turnId }) => turnId);
    const codes = new Set(records.flatMap(({ reason }) => reason ?? []));
    const writtenAt = now();
    return {
      writtenAt,
      total,
      turns: turns.toSorted(compareTurns).map((turn) => toReplay(turn, byTurn.get(turn.id) ?? [], writtenAt)),
      reasons: Object.fromEntries([...codes].map((code) => [code, explainReason(code)])),
    };
  });
}
