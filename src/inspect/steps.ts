import { type RecordedTransition, WAIT_EVENTS } from "../store/transitions.ts";
import { describeEvent, type Edge, findEdges } from "./chart.ts";

/** What kind of thing happened, which decides its colour. */
export type Tone = "denied" | "error" | "cancel" | "plain";

/**
 * A recorded transition as the chart shows it. `edge` is missing if today's chart has no arrow for it, and `tone` is
 * there if it stands out.
 */
export type Move = { state: string; edge?: string; event: string; tool?: string; reason?: string; tone?: Tone };

/**
 * `at` counts milliseconds from the turn's request, and `ms` is the time spent in the state. If `isOpen`, the state's
 * end was not recorded, and `ms` is a lower bound. If `isWait`, that time went to waiting for the store's lock.
 */
export type Step = Move & { at: number; ms?: number; isOpen?: true; isWait?: true };

/**
 * A row of the timeline: all the time that a turn spent in one state, in one tool, or waiting for the store. `steps` are
 * indexes into the turn's steps. If `isOpen`, the end of one of them was not recorded, and `ms` is a lower bound.
 */
export type Lane = { name: string; tool?: string; steps: number[]; ms: number; isOpen?: true };

/** These states wait for nothing. */
const INSTANT_STATES = ["running.next", "running.recovering", "done"];

/** These states are left at once, so the way out is recorded with the event and the reason of the way in. */
const PASSING_STATES = ["running.next", "awaiting-denied"];

/** A turn that comes to `settling` from one of these states got its result earlier. */
const CLOSING_STATES = ["running.stopping", "running.locked", "running.committing"];

export const measureMs = (start: number, end: number): number => Math.max(0, Math.round((end - start) * 1e5) / 100);

/** Guards are not recorded, but the reason rules some out. In format 1, a failure took the arrow that an answer takes. */
function fitsReason({ event, guard }: Edge, reason: string | undefined): boolean {
  if (event === "commit" && guard !== "storeBusy") return (guard === "isSaved") === (reason !== "unsaved");
  return guard !== "hasAnswer" || reason === undefined;
}

function findTone(from: string, state: string, reason: string | undefined): Tone | undefined {
  if (state === "awaiting-denied") return "denied";
  if (reason === undefined) return undefined;
  if (state === "cancelling.draining") return "cancel";
  if (state === "running.next") return from === "running.gate" ? "denied" : "error";
  if (state === "running.stopping" || state === "running.settling")
    return CLOSING_STATES.includes(from) ? undefined : "error";
  return from === "running.summarising" || reason === "unsaved" ? "error" : undefined;
}

export function toMove({ from = "", fromTool, event, state, tool, ...record }: RecordedTransition): Move {
  if (Object.values(WAIT_EVENTS).includes(event)) return { state, event, tool };
  const isPassing = PASSING_STATES.includes(from);
  // The reason that such a transition inherits is about the call before it. A failure's reason is its own.
  const reason = isPassing && state !== "running.settling" ? undefined : record.reason;
  const edges = findEdges(from, event, state).filter((edge) => fitsReason(edge, reason));
  return {
    state,
    edge: edges[0]?.id,
    event: edges.map(({ label }) => label).join(" or ") || (isPassing ? "" : describeEvent(event)),
    // A refusal, an error or a cancel leaves the call behind, but is about it.
    tool: tool ?? (reason && fromTool),
    reason,
    tone: findTone(from, state, reason),
  };
}

/** Times a turn's transitions from `start`. `liveAt` is a moment at which the turn is known to be still running. */
export function toSteps(records: RecordedTransition[], start: number, liveAt?: number): Step[] {
  // A cancel or the time limit can end a wait first, and then the wait's own end is no step.
  const kept = records.filter(
    ({ event }, at) => event !== WAIT_EVENTS.end || records[at - 1]?.event === WAIT_EVENTS.begin,
  );
  return kept.map((record, index) => {
    const step: Step = { ...toMove(record), at: measureMs(start, record.time) };
    if (record.event === WAIT_EVENTS.begin || record.state === "running.locked") step.isWait = true;
    const next = kept[index + 1];
    if (next) return { ...step, ms: measureMs(record.time, next.time) };
    if (step.state === "done") return step;
    return { ...step, ms: liveAt === undefined ? undefined : measureMs(record.time, liveAt), isOpen: true };
  });
}

export function listLanes(steps: Step[]): Lane[] {
  const lanes = new Map<string, Lane>();
  for (const [index, { state, ms = 0, isOpen, isWait, ...step }] of steps.entries()) {
    if (INSTANT_STATES.includes(state)) continue;
    const name = isWait ? "waiting for the store" : state.replace(/^running\.|\..*/g, "");
    const tool = name === "tool" ? step.tool : undefined;
    const lane = lanes.getOrInsert(`${name} ${tool}`, { name, tool, steps: [], ms: 0 });
    lane.steps.push(index);
    lane.ms += ms;
    lane.isOpen ??= isOpen;
  }
  return [...lanes.values()];
}
