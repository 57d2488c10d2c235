import { now } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { listRecentTurns, type RecordedTransition, readTransitions, type TurnSummary } from "../store/transitions.ts";
import { recoverSession } from "../store/turns.ts";
import { edgeBetween, eventInWords } from "./chart.ts";
import { explainReason } from "./reasons.ts";

/** A transition in the chart's words. */
export type Move = { state: string; edge?: string; event: string; tool?: string; reason?: string };

/** `at` counts from the turn's start, and `ms` is the time spent in the state. It is missing where nobody knows. */
export type Step = Move & { at: number; ms?: number };

/** Something that stands out in a turn, and the step at which it first happened. */
export type Remark = { tone: "denied" | "cancel" | "fault" | "plain"; text: string; step?: number };

export type Replay = Omit<TurnSummary, "finishedAt"> & {
  /** For an interrupted turn, up to the last sign of life. */
  ms: number;
  steps: Step[];
  remarks: Remark[];
};

export type Replays = { writtenAt: number; total: number; turns: Replay[]; reasons: Record<string, string> };

export const MAX_TURNS = 1000;

const between = (start: number, end: number): number => Math.max(0, Math.round((end - start) * 1e5) / 100);

export function toMove({ from, fromTool, event, state, tool, reason }: RecordedTransition): Move {
  const edge = from === undefined ? undefined : edgeBetween(from, event, state);
  // Its recorded event and reason are those of the transition before it, and may be about another call.
  if (edge?.event === "") return { state, edge: edge.id, event: edge.label, tool };
  // A refusal or a cancel leaves the call behind, but is about it.
  return {
    state,
    edge: edge?.id,
    event: edge?.label ?? eventInWords(event),
    tool: tool ?? (reason && fromTool),
    reason,
  };
}

function findRemark({ state, edge, tool, reason }: Step, before?: Step): Remark | undefined {
  const why = reason ? explainReason(reason) : "";
  const call = tool ?? "a tool";
  if (before?.state === "running.gate" && reason && (state === "running.next" || state === "awaiting-denied")) {
    return { tone: "denied", text: `A call to ${call} was refused. ${why}` };
  }
  if (state === "awaiting-denied") return { tone: "denied", text: `A question from ${call} was declined.` };
  if (state === "running.backoff") return { tone: "plain", text: `A model request had to be retried. ${why}` };
  if (edge === "running.model/running.model") {
    return { tone: "plain", text: "A model request was too long, and was sent again with less history." };
  }
  if (edge === "running.committing/running.settling") return { tone: "plain", text: "The store was busy." };
  if (state === "running.settling" && reason) return { tone: "fault", text: `Failed. ${why}` };
  if (edge === "running/cancelling") return { tone: "cancel", text: `Cancelled in ${describePlace(before)}. ${why}` };
  return reason === "unsaved" ? { tone: "fault", text: why } : undefined;
}

function describePlace(step?: Step): string {
  return step?.tool ? `${step.state} (${step.tool})` : (step?.state ?? "");
}

/** Says so where the record does not reach from the prompt to `done`. */
function findGaps(status: Replay["status"], steps: Step[]): Remark[] {
  const last = steps.at(-1);
  const step = last && steps.length - 1;
  const where = last ? ` Its last recorded state is ${describePlace(last)}.` : "";
  const gaps: Remark[] = [];
  if (status === "interrupted") gaps.push({ tone: "fault", text: `Its server process died.${where}`, step });
  else if (status === "running") gaps.push({ tone: "plain", text: `It ran when this page was written.${where}`, step });
  else if (!last) gaps.push({ tone: "plain", text: "Its transitions are gone: the store keeps only the newest." });
  else if (last.state !== "done") gaps.push({ tone: "plain", text: "Its last transitions were not recorded.", step });
  if (last && steps[0]?.event !== "prompt") {
    gaps.push({ tone: "plain", text: "Its first transitions are gone: the store keeps only the newest." });
  }
  return gaps;
}

function listRemarks(steps: Step[]): Remark[] {
  const remarks = steps.flatMap((step, at) => {
    const remark = findRemark(step, steps[at - 1]);
    return remark ? { ...remark, step: at } : [];
  });
  return [...Map.groupBy(remarks, ({ text }) => text)].map(([text, same]) => ({
    ...(same[0] as Remark),
    text: same.length > 1 ? `${text} (${same.length} times)` : text,
  }));
}

function toReplay({ finishedAt, ...turn }: TurnSummary, records: RecordedTransition[], writtenAt: number): Replay {
  const { status, startedAt } = turn;
  const stillAt = status === "running" ? writtenAt : undefined;
  const steps = records.map((record, at): Step => {
    const left = records[at + 1]?.time ?? stillAt;
    const ms = left === undefined ? undefined : between(record.time, left);
    return { ...toMove(record), at: between(startedAt, record.time), ms };
  });
  const end = status === "interrupted" ? startedAt : (finishedAt ?? writtenAt);
  const ms = Math.max(between(startedAt, end), steps.at(-1)?.at ?? 0);
  return { ...turn, ms, steps, remarks: [...listRemarks(steps), ...findGaps(status, steps)] };
}

/** The recent turns, newest first. Those whose process has died are closed on the way. */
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
      turns: turns.map((turn) => toReplay(turn, byTurn.get(turn.id) ?? [], writtenAt)),
      reasons: Object.fromEntries([...codes].map((code) => [code, explainReason(code)])),
    };
  });
}
