import type { TurnSummary } from "../store/transitions.ts";
import { explainReason } from "./reasons.ts";
import { measureMs, type Step, type Tone } from "./steps.ts";

/** Something that stands out in a turn, with its reason code and the step at which it first happened. */
export type Remark = { tone: Tone; text: string; code?: string; step?: number };

/** Every turn waits a moment to start. A wait this long means that something held it up. */
const NOTABLE_WAIT_MS = 500;

const describePlace = ({ state, tool }: Step): string => (tool ? `${state} (${tool})` : state);

/** Says what happened at a step, if that is worth a remark. */
function describeStep({ state, tool = "a tool", reason, tone }: Step, before?: Step): string | undefined {
  const from = before?.state;
  if (tone === "denied") return reason ? `A call to ${tool} was refused.` : `A question from ${tool} was declined.`;
  if (tone === "cancel") return before ? `Cancelled in ${describePlace(before)}.` : "Cancelled.";
  if (tone === "error") {
    if (state === "running.next") return `A call to ${tool} failed.`;
    if (state === "running.fitting") return "The summary failed, and the turn went on without it.";
    return state === "done" ? "The client got STORE_UNAVAILABLE." : "Failed.";
  }
  if (state === "running.summarising") return "Older turns no longer fit the window, so a summary was requested.";
  if (state === "running.backoff") return "A model request failed, and the turn waited to retry.";
  if (from === "running.recovering" && state === "running.fitting") return "A model request was made again at once.";
  // Format 1 went from `committing` straight back to `settling`, and from `model` to itself.
  if (from === "running.committing" && state !== "done") return "The commit found the store locked.";
  if (from === "running.model" && state === from)
    return "A model request was too long, and was sent with less history.";
  return undefined;
}

/** One remark stands for all the steps that would read alike. */
function listStepRemarks(steps: Step[]): Remark[] {
  const remarks = new Map<string, Remark & { times: number }>();
  for (const [index, step] of steps.entries()) {
    const { tone = "plain" } = step;
    // A failed turn's reason is repeated each time that it tries to commit, and says nothing about the lock.
    const code = step.state === "running.settling" && !step.tone ? undefined : step.reason;
    const what = describeStep(step, steps[index - 1]);
    if (!what) continue;
    const text = code ? `${what} ${explainReason(code)}` : what;
    const remark = remarks.getOrInsert(text, { tone, text, code, step: index, times: 0 });
    remark.times++;
  }
  return [...remarks.values()].map(({ times, ...remark }) =>
    times > 1 ? { ...remark, text: `${remark.text} (${times} times)` } : remark,
  );
}

function listOpeningRemarks({ requestedAt, startedAt }: TurnSummary, [first]: Step[]): Remark[] {
  const texts = [
    requestedAt === undefined &&
      first &&
      "Recorded by version 0.1, which did not record tool errors. A step that today's chart lacks lights no arrow.",
    measureMs(requestedAt ?? startedAt, startedAt) >= NOTABLE_WAIT_MS &&
      "It waited to start: for the store's lock, for a cancelled turn of its session, or for its files.",
    first && first.event !== "prompt" && "Its first transitions are gone: the store keeps only the newest.",
  ];
  return texts.flatMap((text) => (text ? { tone: "plain", text } : []));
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
  const closing = findClosingRemark(turn, steps);
  return [...listOpeningRemarks(turn, steps), ...listStepRemarks(steps), ...(closing ? [closing] : [])];
}
