import type { TurnSummary } from "../store/transitions.ts";
import { explainReason } from "./reasons.ts";
import { measureMs, type Step, type Tone } from "./steps.ts";

/**
 * Something that stands out in a turn, with its reason code and the step at which it first happened. `tag` marks the
 * turn in the list, and is a filter there.
 */
export type Remark = { tone: Tone; text: string; tag?: string; code?: string; step?: number };

/** Turns often wait a moment. A wait this long means that something held the turn up. */
const NOTABLE_WAIT_MS = 500;

const describePlace = ({ state, tool }: Step): string => (tool ? `${state} (${tool})` : state);

/** Says what happened at a step, if that is worth a remark. */
function describeStep(
  { state, tool = "a tool", reason, tone }: Step,
  before?: Step,
): [string, tag?: string] | undefined {
  const from = before?.state;
  const where = before ? ` in ${describePlace(before)}` : "";
  if (tone === "denied")
    return [reason ? `A call to ${tool} was refused.` : `A question from ${tool} was declined.`, "refused"];
  if (tone === "cancel") return [`Cancelled${where}.`];
  if (tone === "error") {
    if (state === "running.next") return [`A call to ${tool} failed.`, "tool-error"];
    if (state === "running.fitting") return ["The summary failed, and the turn went on without it.", "summary-failed"];
    if (state === "running.stopping") return [`Stopped${where}.`];
    return [state === "done" ? "The client got STORE_UNAVAILABLE." : "Failed."];
  }
  if (state === "running.backoff") return ["A model request failed, and the turn waited to retry."];
  if (state !== "running.fitting") return undefined;
  if (from === "running.summarising")
    return ["Older turns no longer fit the window, and were summarised.", "summarised"];
  return from === "running.recovering" ? ["A model request was made again at once."] : undefined;
}

/** One remark stands for all the steps that would read alike. */
function listStepRemarks(steps: Step[]): Remark[] {
  const remarks = new Map<string, Remark & { times: number }>();
  for (const [index, step] of steps.entries()) {
    const { tone = "plain", reason: code } = step;
    const [what, tag] = describeStep(step, steps[index - 1]) ?? [];
    if (!what) continue;
    const text = code ? `${what} ${explainReason(code)}` : what;
    remarks.getOrInsert(text, { tone, text, tag, code, step: index, times: 0 }).times++;
  }
  return [...remarks.values()].map(({ times, ...remark }) =>
    times > 1 ? { ...remark, text: `${remark.text} (${times} times)` } : remark,
  );
}

function listOpeningRemarks({ requestedAt, startedAt }: TurnSummary, [first]: Step[]): Remark[] {
  const texts = [
    measureMs(requestedAt ?? startedAt, startedAt) >= NOTABLE_WAIT_MS &&
      "It waited to start: for the store's lock, for a cancelled turn of its session, or for its files.",
    first && first.event !== "prompt" && "Its first transitions are gone: the store keeps only the newest.",
  ];
  return texts.flatMap((text) => (text ? { tone: "plain", text } : []));
}

function findWaitRemark(steps: Step[]): Remark | undefined {
  const ms = steps.reduce((sum, step) => sum + ((step.isWait && step.ms) || 0), 0);
  if (ms < NOTABLE_WAIT_MS) return undefined;
  const text = `It waited ${(ms / 1000).toFixed(1)} s for the store, which another process had locked.`;
  return { tone: "plain", text, tag: "store-wait", step: steps.findIndex(({ isWait }) => isWait) };
}

/** Says so if the record does not reach `done`, or if the turn's row tells of what came after it. */
function findClosingRemark({ status }: TurnSummary, steps: Step[]): Remark | undefined {
  const last = steps.at(-1);
  const step = last && steps.length - 1;
  if (last?.state === "done") {
    if (last.reason !== "unsaved" || status === "running") return undefined;
    const text = status === "interrupted" ? "Its ending was never stored." : `It was stored later, as ${status}.`;
    return { tone: "plain", text };
  }
  const where = last ? ` Its last recorded state is ${describePlace(last)}.` : "";
  if (status === "interrupted") return { tone: "error", text: `Its server process died.${where}`, step };
  if (status === "running") return { tone: "plain", text: `It was running when this page was written.${where}`, step };
  if (last) return { tone: "plain", text: "Its last transitions were not recorded.", step };
  return { tone: "plain", text: "Its transitions are gone: the store keeps only the newest." };
}

export function listRemarks(turn: TurnSummary, steps: Step[]): Remark[] {
  const remarks = [...listOpeningRemarks(turn, steps), ...listStepRemarks(steps)];
  return [...remarks, findWaitRemark(steps), findClosingRemark(turn, steps)].filter((remark) => remark !== undefined);
}
