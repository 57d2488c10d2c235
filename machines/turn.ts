import { assign, fromCallback, fromPromise, raise, setup } from "xstate";

export type CancelReason = "prompt_cancel" | "request_cancelled" | "connection_closed";

/** A tool call as the model sent it: `input` is its raw JSON text. */
export type ToolCall = { id: string; name: string; input: string };

/** `cause` tells the caller what happened and how to fix it; `reason` is a bare code, safe to record. */
export type Failure = { kind: "failure"; code: string; message: string };

export type TurnResult = { kind: "answer"; text: string } | Failure;

/** Why a model request gave no usable reply. Each kind has its own bound, and past it the turn fails with `message`. */
export type ModelProblem =
  | Failure
  /** The request may succeed if it is simply sent again, after `afterMs` if the provider said so. */
  | { kind: "retry"; code: string; message: string; afterMs?: number }
  /** The server is not ready yet, as when its model is loading. Waiting for it spends no retry. */
  | { kind: "not-ready"; code: string; message: string; afterMs: number }
  /** The server refused something that the next request will do without. That spends no retry either. */
  | { kind: "adapt"; code: string; message: string }
  /** The reply held no answer and no call. It is asked for once more. */
  | { kind: "empty"; code: string; message: string }
  | { kind: "too-long" };

export type ModelOutcome = { kind: "answer"; text: string } | { kind: "calls"; calls: ToolCall[] } | ModelProblem;

/** What the gate made of one call. A refusal is already stored as that call's result. */
export type GateOutcome = { kind: "allow" } | { kind: "deny" | "approval"; code: string } | Failure;

export type CommitOutcome = { kind: "saved"; messageId: string } | { kind: "busy" | "unsaved"; message: string };

export type TurnOutput =
  | { outcome: "answered"; text: string; messageId: string }
  | { outcome: "failed"; text: string; messageId: string; code: string }
  | { outcome: "unsaved"; ending: TurnResult; message: string }
  | { outcome: "cancelled"; reason: CancelReason };

export type TurnLimits = { steps: number; turnMs: number };

export type TurnEvent =
  | { type: "cancel"; reason: CancelReason }
  | { type: "kill" }
  | { type: "timeout" }
  | { type: "overdue" }
  | { type: "question" }
  | { type: "result"; failure?: Failure }
  | { type: "commit"; commit: CommitOutcome };

export type TurnContext = {
  limits: TurnLimits;
  steps: number;
  retries: number;
  retryMs: number;
  /** The calls of the last step that have no result yet. The first is the one at hand. */
  calls: ToolCall[];
  /** True from a tool's start to its result, through any detour. */
  toolRunning: boolean;
  /** True once the store has been busy for too long to keep the caller waiting. */
  overdue: boolean;
  ending?: TurnResult;
  output?: TurnOutput;
};

const MAX_RETRIES = 3;
const FIRST_RETRY_MS = 500;
const COMMIT_TIMEOUT_MS = 5000;
const GRACE_MS = 1000;

const failure = (code: string, message: string): Failure => ({ kind: "failure", code, message });

/** The ending of a turn whose last step gave this. */
function endingOf(step: ModelOutcome, { limits }: TurnContext): TurnResult {
  if (step.kind === "answer" || step.kind === "failure") return step;
  if ("code" in step) return failure(step.code, step.message);
  return failure(
    "STEP_LIMIT",
    `The model was still calling tools after ${limits.steps} steps. Send another prompt to go on, or raise limits.turn_steps.`,
  );
}

function outputOf(commit: CommitOutcome, ending: TurnResult): TurnOutput {
  if (commit.kind !== "saved") return { outcome: "unsaved", ending, message: commit.message };
  return ending.kind === "answer"
    ? { outcome: "answered", text: ending.text, messageId: commit.messageId }
    : { outcome: "failed", text: ending.message, messageId: commit.messageId, code: ending.code };
}

function provided(): never {
  throw new Error("The turn machine gets its effects through provide().");
}

/**
 * One prompt turn: the agent loop itself.
 *
 * Only the output of `done` reaches the wire, and only `committing` can make it an answer.
 * No path leads there from `cancelling`, so no result follows a cancellation.
 */
export const turnMachine = setup({
  types: {
    input: {} as TurnLimits,
    context: {} as TurnContext,
    events: {} as TurnEvent,
    output: {} as TurnOutput,
  },
  actors: {
    /** One model request. Calls are stored before it resolves. */
    model: fromPromise<ModelOutcome>(provided),
    gate: fromPromise<GateOutcome, ToolCall>(provided),
    /** Flushes progress and lets the event loop read a cancel that is already in the pipe. */
    settle: fromPromise<void>(provided),
    /** One synchronous transaction. It sends `commit` back before any other event can arrive. */
    commit: fromCallback<TurnEvent, TurnResult>(provided),
    /** Resolves once the aborted work has really stopped. */
    drain: fromPromise<void>(provided),
    record: fromPromise<void, CancelReason>(provided),
  },
  actions: {
    /** An action, not an invocation: the detour through `awaiting-denied` would stop that and run it again. */
    startTool: provided,
    decline: provided,
    abort: provided,
    end: assign((_, ending: TurnResult) => ({ ending })),
    takeCalls: assign(({ context }, step: ModelOutcome) => ({
      calls: step.kind === "calls" ? step.calls : [],
      steps: context.steps + 1,
      retries: 0,
    })),
    dropCall: assign(({ context }) => ({ calls: context.calls.slice(1), toolRunning: false })),
    planRetry: assign(({ context }, step: ModelOutcome) => ({
      retries: context.retries + 1,
      retryMs:
        ("afterMs" in step ? step.afterMs : step.kind === "retry" ? undefined : 0) ??
        FIRST_RETRY_MS * 2 ** context.retries,
    })),
  },
  guards: {
    calls: ({ context }, step: ModelOutcome) => step.kind === "calls" && context.steps + 1 < context.limits.steps,
    retry: ({ context }, step: ModelOutcome) =>
      "code" in step && step.kind !== "failure" && context.retries < MAX_RETRIES,
    tooLong: (_, step: ModelOutcome) => step.kind === "too-long",
    allowed: (_, ruling: GateOutcome) => ruling.kind === "allow",
    approval: (_, ruling: GateOutcome) => ruling.kind === "approval",
    denied: (_, ruling: GateOutcome) => ruling.kind === "deny",
    callsLeft: ({ context }) => context.calls.length > 0,
    toolRunning: ({ context }) => context.toolRunning,
    stored: ({ event }) => event.type === "result" && !event.failure,
    busy: ({ context, event }) => event.type === "commit" && event.commit.kind === "busy" && !context.overdue,
  },
  delays: {
    turnLimit: ({ context }) => context.limits.turnMs,
    retryDelay: ({ context }) => context.retryMs,
    commitPatience: COMMIT_TIMEOUT_MS,
    grace: GRACE_MS,
  },
}).createMachine({
  id: "turn",
  context: ({ input }) => ({
    limits: input,
    steps: 0,
    retries: 0,
    retryMs: 0,
    calls: [],
    toolRunning: false,
    overdue: false,
  }),
  // Raised here, as an `after` on `running` would start over with every detour.
  entry: raise({ type: "timeout" }, { delay: "turnLimit" }),
  initial: "running",
  states: {
    running: {
      initial: "model",
      on: {
        cancel: {
          target: "cancelling",
          actions: assign(({ event }) => ({ output: { outcome: "cancelled", reason: event.reason } as const })),
        },
        timeout: {
          target: ".settling",
          actions: {
            type: "end",
            params: ({ context }) =>
              failure(
                "TIME_LIMIT",
                `The turn took more than ${context.limits.turnMs / 1000} seconds. Ask for less at once, or raise limits.turn_seconds.`,
              ),
          },
        },
      },
      states: {
        model: {
          invoke: {
            id: "model",
            src: "model",
            onDone: [
              {
                guard: { type: "calls", params: ({ event }) => event.output },
                actions: { type: "takeCalls", params: ({ event }) => event.output },
                target: "next",
              },
              {
                guard: { type: "retry", params: ({ event }) => event.output },
                actions: { type: "planRetry", params: ({ event }) => event.output },
                target: "backoff",
              },
              { guard: { type: "tooLong", params: ({ event }) => event.output }, target: "model", reenter: true },
              {
                actions: { type: "end", params: ({ context, event }) => endingOf(event.output, context) },
                target: "settling",
              },
            ],
          },
        },
        backoff: { after: { retryDelay: "model" } },
        next: { always: [{ guard: "callsLeft", target: "gate" }, { target: "model" }] },
        gate: {
          invoke: {
            id: "gate",
            src: "gate",
            input: ({ context }) => context.calls[0] as ToolCall,
            onDone: [
              {
                guard: { type: "allowed", params: ({ event }) => event.output },
                actions: [assign({ toolRunning: true }), "startTool"],
                target: "tool",
              },
              { guard: { type: "approval", params: ({ event }) => event.output }, target: "#turn.awaiting-denied" },
              { guard: { type: "denied", params: ({ event }) => event.output }, actions: "dropCall", target: "next" },
              { actions: { type: "end", params: ({ event }) => event.output as Failure }, target: "settling" },
            ],
          },
        },
        tool: {
          on: {
            question: "#turn.awaiting-denied",
            result: [
              { guard: "stored", actions: "dropCall", target: "next" },
              { actions: { type: "end", params: ({ event }) => event.failure as Failure }, target: "settling" },
            ],
          },
        },
        settling: {
          description: "The last moment at which a cancel wins.",
          entry: ["abort", raise({ type: "overdue" }, { delay: "commitPatience" })],
          invoke: { id: "settle", src: "settle", onDone: "committing" },
          on: { timeout: {}, overdue: { actions: assign({ overdue: true }) } },
        },
        committing: {
          description: "Takes no time. Whatever arrives from here on is too late.",
          invoke: { id: "commit", src: "commit", input: ({ context }) => context.ending as TurnResult },
          on: {
            cancel: {},
            timeout: {},
            commit: [
              { guard: "busy", target: "settling" },
              {
                actions: assign(({ context, event }) => ({
                  output: outputOf(event.commit, context.ending as TurnResult),
                })),
                target: "#turn.done",
              },
            ],
          },
        },
      },
    },
    "awaiting-denied": {
      description: "Nobody is there to ask, so a question or an approval is declined at once.",
      entry: "decline",
      always: [
        { guard: "toolRunning", target: "running.tool" },
        { actions: "dropCall", target: "running.next" },
      ],
    },
    cancelling: {
      entry: "abort",
      initial: "draining",
      states: {
        draining: {
          invoke: { id: "drain", src: "drain", onDone: "recording" },
          after: { grace: "recording" },
          on: { kill: "recording" },
        },
        recording: {
          invoke: {
            id: "record",
            src: "record",
            input: ({ context }) => (context.output as { reason: CancelReason }).reason,
            onDone: "#turn.done",
          },
        },
      },
    },
    done: { type: "final" },
  },
  output: ({ context }) => context.output as TurnOutput,
});
