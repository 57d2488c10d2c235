// The limits, guards, actions and actors that the chart in turn.ts names.
import { assign, fromCallback, fromPromise, setup } from "xstate";
import type {
  Attempts,
  CancelReason,
  FailureCode,
  FinalRecord,
  FitOutcome,
  GateOutcome,
  ModelOutcome,
  ModelProblem,
  Outcome,
  TurnContext,
  TurnEvent,
  TurnInput,
  TurnOutput,
  TurnResult,
  Usage,
} from "./types.ts";

const MAX_RETRIES = 3;
const FIRST_RETRY_MS = 500;
const MAX_ADAPTATIONS = 16;
const MAX_EMPTY_REPLIES = 1;
const MAX_NOT_READY_MS = 60_000;
const MAX_STUCK_LOCK_MS = 5000;
const GRACE_MS = 1000;
export const NO_ATTEMPTS: Attempts = { retries: 0, adaptations: 0, emptyReplies: 0, notReadyMs: 0 };

/** Narrows what the chart has set by the time that it is read. */
function required<Value>(value: Value | undefined): Value {
  if (value === undefined) throw new Error("The turn machine read a value before it was set.");
  return value;
}

const getStatedDelay = ({ problem }: TurnContext): number | undefined =>
  problem && "afterMs" in problem ? problem.afterMs : undefined;

const hasTimeForDelay = (context: TurnContext): boolean => {
  const delay = getStatedDelay(context);
  return delay === undefined || context.now() + delay < context.deadline;
};

/**
 * Each wait is as long as all before it, so that many busy servers do not spend their time polling. It falls again
 * with the time in which others have got through, or newcomers, who try far more often, would starve this turn.
 */
const getLockDelay = ({ lockWait: { totalMs, stuckMs } }: TurnContext): number =>
  Math.min(5 + totalMs, 1000, Math.max(25, 200_000 / (totalMs - stuckMs)));

function addUsage(sum: Usage, usage: Usage): Usage {
  const total = { ...sum };
  for (const key of ["input_tokens", "output_tokens", "cached_tokens", "cost"] as const)
    if (usage[key] !== undefined) total[key] = (total[key] ?? 0) + usage[key];
  return usage.estimated ? { ...total, estimated: true } : total;
}

const failWith = (reason: FailureCode, text: string): { result: TurnResult } => ({
  result: { outcome: "failed", reason, text },
});

function toFinalRecord({ result, usage, toolStarted, calls }: TurnContext): FinalRecord {
  return { ...required(result), usage, startedCallId: toolStarted ? calls[0]?.id : undefined };
}

export function toOutput(context: TurnContext): TurnOutput {
  const { commit } = context;
  const record = toFinalRecord(context);
  if (record.outcome === "cancelled" || !commit) return record;
  return commit.kind === "saved"
    ? { ...record, messageId: commit.messageId }
    : { ...record, storeError: commit.message };
}

/** Every actor gets the whole context. */
export const input = ({ context }: { context: TurnContext }): TurnContext => context;

/** The outcome that an event brings, if it is of one of these kinds. */
function readOutcome<Kind extends Outcome["kind"]>(
  event: TurnEvent,
  ...kinds: Kind[]
): (Outcome & { kind: Kind }) | undefined {
  const isWanted = (outcome: Outcome): outcome is Outcome & { kind: Kind } => kinds.includes(outcome.kind as Kind);
  return "output" in event && isWanted(event.output) ? event.output : undefined;
}

const outcomeIs =
  (kind: Outcome["kind"]) =>
  ({ event }: { event: TurnEvent }): boolean =>
    readOutcome(event, kind) !== undefined;

export const turnSetup = setup({
  types: {} as { input: TurnInput; context: TurnContext; events: TurnEvent; output: TurnOutput },
  actors: {
    fit: fromPromise<FitOutcome, TurnContext>(({ input: { tasks, effects, steps, limits } }) =>
      tasks.run((task) => effects.fit({ isFirst: steps === 0, isLast: steps === limits.steps - 1 }, task)),
    ),
    // A summary gets a third of the time that is left, so that one which never comes does not cost the answer.
    summarise: fromPromise<ModelProblem | undefined, TurnContext>(
      ({ input: { tasks, effects, overflow, deadline, now } }) =>
        tasks.run((task) => effects.summarise(overflow, (deadline - now()) / 3, task)),
    ),
    model: fromPromise<ModelOutcome, TurnContext>(({ input: { tasks, effects, request } }) =>
      tasks.run((task) => effects.requestModel(request, task)),
    ),
    gate: fromPromise<GateOutcome, TurnContext>(({ input: { tasks, effects, calls } }) =>
      tasks.run((task) => effects.authorize(required(calls[0]), task)),
    ),
    drain: fromPromise<void, TurnContext>(({ input }) => input.tasks.drain()),
    settle: fromPromise<void, TurnContext>(({ input }) => input.effects.settle()),
    // A callback and not a promise, so that `commit` is sent back before any other event can arrive.
    commit: fromCallback<TurnEvent, TurnContext>(({ input, sendBack }) =>
      sendBack({ type: "commit", output: input.effects.commit(toFinalRecord(input)) }),
    ),
    record: fromPromise<void, TurnContext>(({ input, signal }) => input.effects.flushDeferred(signal)),
  },
  actions: {
    // An action and not an invocation, which the detour through `awaiting-denied` would stop and run again.
    startTool: ({ context: { tasks, effects, calls, authorized, request } }) =>
      void tasks
        .run((task) => effects.runTool(required(calls[0]), authorized, request, task))
        .then((output) => tasks.report({ type: "result", output })),
    decline: ({ context }) => context.effects.decline(required(context.calls[0])),
    abort: ({ context }) => context.tasks.abort(),
    deferCommit: ({ context }) => context.effects.deferCommit(toFinalRecord(context)),

    addUsage: assign(({ context }, usage: Usage) => ({ usage: addUsage(context.usage, usage) })),
    keepRequest: assign(({ event }) => {
      const { request, overflow } = required(readOutcome(event, "fitted"));
      return { request, overflow };
    }),
    keepProblem: assign({
      problem: ({ event }) => readOutcome(event, "failure", "retry", "not-ready", "adapt", "empty"),
    }),
    keepCalls: assign(({ context, event }) => ({
      calls: required(readOutcome(event, "calls")).calls,
      steps: context.steps + 1,
      attempts: NO_ATTEMPTS,
    })),
    keepAuthorized: assign({ authorized: ({ event }) => readOutcome(event, "allow")?.authorized }),
    keepCommit: assign({ commit: ({ event }) => readOutcome(event, "saved", "busy", "unsaved") }),
    markSummarised: assign({ hasSummarised: true }),
    markToolStarted: assign({ toolStarted: true }),
    dropCall: assign(({ context }) => ({ calls: context.calls.slice(1), authorized: undefined, toolStarted: false })),
    countAttempt: assign(({ context }, budget: keyof Attempts) => {
      // Count at least 100 ms for each wait, so that a delay of 0 cannot loop forever.
      const amount = budget === "notReadyMs" ? Math.max(getStatedDelay(context) ?? 0, 100) : 1;
      return { attempts: { ...context.attempts, [budget]: context.attempts[budget] + amount } };
    }),
    countLockWait: assign(({ context }) => {
      const { commit, lockWait } = context;
      const delayMs = getLockDelay(context);
      const stuckMs = commit?.kind === "busy" && commit.contended ? 0 : lockWait.stuckMs;
      return { lockWait: { totalMs: lockWait.totalMs + delayMs, stuckMs: stuckMs + delayMs } };
    }),

    endWithOutcome: assign(({ event }) => {
      const outcome = required(readOutcome(event, "answer", "failure"));
      if (outcome.kind === "failure") return failWith(outcome.code, outcome.message);
      return { result: { outcome: "answered", text: outcome.text, message: outcome.message } as const };
    }),
    endWithProblem: assign(({ context: { problem } }) => failWith(required(problem).code, required(problem).message)),
    endAtStepLimit: assign(({ context: { limits } }) =>
      failWith(
        "STEP_LIMIT",
        `The model was still calling tools after ${limits.steps} steps. Send another prompt to go on, or raise limits.turn_steps.`,
      ),
    ),
    endAtTimeLimit: assign(({ context: { limits } }) =>
      failWith(
        "TIME_LIMIT",
        `The turn took more than ${limits.turnMs / 1000} seconds. Ask for less at once, or raise limits.turn_seconds.`,
      ),
    ),
    endWithCancel: assign((_, reason: CancelReason) => ({
      result: { outcome: "cancelled", reason, text: "" } as const,
    })),
  },
  guards: {
    needsSummary: ({ context, event }) =>
      readOutcome(event, "fitted")?.overflow !== undefined && !context.hasSummarised,
    fitsWindow: outcomeIs("fitted"),
    hasAnswer: outcomeIs("answer"),
    hasToolCalls: outcomeIs("calls"),
    canRetry: ({ context }) =>
      context.problem?.kind === "retry" && context.attempts.retries < MAX_RETRIES && hasTimeForDelay(context),
    canWait: ({ context }) =>
      context.problem?.kind === "not-ready" &&
      context.attempts.notReadyMs < MAX_NOT_READY_MS &&
      hasTimeForDelay(context),
    canAdapt: ({ context }) => context.problem?.kind === "adapt" && context.attempts.adaptations < MAX_ADAPTATIONS,
    canAskAgain: ({ context }) =>
      context.problem?.kind === "empty" && context.attempts.emptyReplies < MAX_EMPTY_REPLIES,
    atStepLimit: ({ context }) => context.steps >= context.limits.steps,
    hasCallsLeft: ({ context }) => context.calls.length > 0,
    isAllowed: outcomeIs("allow"),
    needsApproval: outcomeIs("approval"),
    isDenied: outcomeIs("deny"),
    isToolRunning: ({ context }) => context.authorized !== undefined,
    resultStored: outcomeIs("stored"),
    isSaved: outcomeIs("saved"),
    storeBusy: ({ context, event }) =>
      readOutcome(event, "busy") !== undefined && context.lockWait.stuckMs < MAX_STUCK_LOCK_MS,
  },
  delays: {
    turnLimit: ({ context }) => context.limits.turnMs,
    retryDelay: ({ context }) => getStatedDelay(context) ?? FIRST_RETRY_MS * 2 ** (context.attempts.retries - 1),
    lockDelay: ({ context }) => getLockDelay(context),
    grace: GRACE_MS,
  },
});
