import { assign, fromCallback, fromPromise, raise, setup } from "xstate";

export type CancelReason = "prompt_cancel" | "request_cancelled" | "connection_closed";

/** A tool call as the model sent it: `input` is its raw JSON text. */
export type ToolCall = { id: string; name: string; input: string };

/** What model requests took, as far as the provider reported it. */
export type Usage = { input_tokens?: number; output_tokens?: number; cached_tokens?: number; cost?: number };

/** Why a turn failed. A code holds no content, and so is safe to record. */
export type FailureCode =
  | `HTTP_${number}`
  | "BAD_ADDRESS"
  | "CONNECTION_LOST"
  | "CONTENT_FILTER"
  | "DAILY_LIMIT"
  | "EMPTY_REPLY"
  | "INTERNAL_ERROR"
  | "MODEL_IDLE"
  | "NO_MODEL"
  | "OUTPUT_LIMIT"
  | "PROVIDER_ERROR"
  | "REPLY_TOO_LARGE"
  | "STEP_LIMIT"
  | "STORE_UNAVAILABLE"
  | "TIME_LIMIT"
  | "TOO_LONG";

/** `message` tells the caller what happened and how to fix it. */
export type Failure = { kind: "failure"; code: FailureCode; message: string };

/** Why a model request gave no usable reply. Each kind has its own bound, and past it the turn fails with `message`. */
export type ModelProblem =
  | Failure
  /** The request may succeed if it is simply sent again, after `afterMs` if the provider said so. */
  | { kind: "retry"; code: FailureCode; message: string; afterMs?: number }
  /** The server is not ready yet, as when its model is loading. Waiting for it spends no retry. */
  | { kind: "not-ready"; code: FailureCode; message: string; afterMs: number }
  /** The server refused something that the next request will do without. That spends no retry either. */
  | { kind: "adapt"; code: FailureCode; message: string }
  /** The reply held no answer and no call. It is asked for once more. */
  | { kind: "empty"; code: FailureCode; message: string };

/** Values that the machine carries from one effect to the next without looking inside them. */
export type Payloads = { request: unknown; overflow: unknown; authorized: unknown; message: unknown; code: string };

/** `overflow` is there if older turns no longer fit, and a summary could take their place. */
export type FitOutcome<Data extends Payloads = Payloads> =
  { kind: "fitted"; request: Data["request"]; overflow?: Data["overflow"] } | ModelProblem;

export type Answer<Data extends Payloads = Payloads> = { kind: "answer"; text: string; message: Data["message"] };

export type ModelOutcome<Data extends Payloads = Payloads> =
  Answer<Data> | { kind: "calls"; calls: ToolCall[] } | ModelProblem;

/** A refusal is already stored as the call's result when the gate returns. */
export type GateOutcome<Data extends Payloads = Payloads> =
  { kind: "allow"; authorized: Data["authorized"] } | { kind: "deny" | "approval"; code: Data["code"] } | Failure;

/** `code` is there if the stored result is an error. The turn goes on either way. */
export type ToolOutcome<Data extends Payloads = Payloads> = { kind: "stored"; code?: Data["code"] } | Failure;

/** `contended` says that others are getting their writes through, so the lock is busy rather than stuck. */
export type CommitOutcome =
  | { kind: "saved"; messageId: string }
  | { kind: "busy"; message: string; contended?: boolean }
  | { kind: "unsaved"; message: string };

export type TurnResult<Data extends Payloads = Payloads> =
  Answer<Data> | Failure | { kind: "cancel"; reason: CancelReason };

/** All that is stored when a turn ends. `startedCallId` names a call whose tool began and has no result. */
export type Closing<Data extends Payloads = Payloads> = {
  result: TurnResult<Data>;
  usage: Usage;
  startedCallId?: string;
};

export type TurnOutput =
  | { outcome: "answered"; text: string; messageId: string }
  | { outcome: "failed"; text: string; messageId: string; code: FailureCode }
  | { outcome: "unsaved"; message: string; text?: string }
  | { outcome: "cancelled"; reason: CancelReason };

/** What an effect tells the machine while it is at work. */
export type EffectEvent =
  | { type: "usage"; usage: Usage }
  | { type: "toolStarted" }
  | { type: "question" }
  | { type: "result"; output: ToolOutcome };

export type TurnEvent =
  | EffectEvent
  | { type: "cancel"; reason: CancelReason }
  | { type: "kill" }
  | { type: "timeout" }
  | { type: "commit"; output: CommitOutcome };

export type Task = { signal: AbortSignal; report(event: EffectEvent): void };

/** A turn's abortable work. XState forgets a promise when it leaves a state, and this group does not. */
export type TaskGroup = {
  /** Starts `work`. A rejection comes back as a failure. */
  run<Outcome>(work: (task: Task) => Promise<Outcome>): Promise<Outcome | Failure>;
  report: Task["report"];
  abort(): void;
  /** Resolves once the work has really stopped. */
  drain(): Promise<void>;
};

/** What a turn does to the world. Effects never retry and never choose what comes next. */
export type TurnEffects<Data extends Payloads = Payloads> = {
  /** Builds the next request from the stored history, so that it fits the model's context window. */
  fit(isFirstStep: boolean, task: Task): Promise<FitOutcome<Data>>;
  /** Has the model condense the overflow, and stores the summary. It returns a problem if none came. */
  summarise(overflow: Data["overflow"], task: Task): Promise<ModelProblem | undefined>;
  /** Sends one request. Tool calls are stored before it resolves. */
  requestModel(request: Data["request"], task: Task): Promise<ModelOutcome<Data>>;
  authorize(call: ToolCall, task: Task): Promise<GateOutcome<Data>>;
  /** Runs a call that the gate has allowed, and stores its result. */
  runTool(
    call: ToolCall,
    authorized: Data["authorized"],
    request: Data["request"],
    task: Task,
  ): Promise<ToolOutcome<Data>>;
  decline(call: ToolCall): void;
  /** Flushes progress, and lets the event loop read a cancel that is already in the pipe. */
  settle(): Promise<void>;
  /** One attempt at one synchronous transaction. */
  commit(closing: Closing<Data>): CommitOutcome;
  /** Queues the closing, to be written as soon as the store can take it. */
  deferClosing(closing: Closing<Data>): void;
  /** Tries the queued writes until they are through, or until the signal aborts. It never rejects. */
  flushDeferred(signal: AbortSignal): Promise<void>;
};

export type TurnLimits = { steps: number; turnMs: number };

export type TurnInput = { effects: TurnEffects; tasks: TaskGroup; limits: TurnLimits; now(): number };

/** What the current step has spent on getting a reply. */
type Attempts = { retries: number; adaptations: number; emptyReplies: number; notReadyMs: number };

export type TurnContext = TurnInput & {
  deadline: number;
  steps: number;
  usage: Usage;
  attempts: Attempts;
  hasSummarised: boolean;
  request?: unknown;
  overflow?: unknown;
  problem?: ModelProblem;
  /** The calls of the last step that have no result yet. The first is the one at hand. */
  calls: ToolCall[];
  /** It is set from the gate's yes to the call's result, through any question. */
  authorized?: unknown;
  toolStarted: boolean;
  /** How long the commit has waited for the store's lock: in all, and since anybody's last write. */
  lockWait: { totalMs: number; stuckMs: number };
  result?: TurnResult;
  commit?: CommitOutcome;
};

const MAX_RETRIES = 3;
const FIRST_RETRY_MS = 500;
const MAX_ADAPTATIONS = 16;
const MAX_EMPTY_REPLIES = 1;
const MAX_NOT_READY_MS = 60_000;
const MAX_STUCK_LOCK_MS = 5000;
const MAX_LOCK_WAIT_MS = 60_000;
const GRACE_MS = 1000;
const NO_ATTEMPTS: Attempts = { retries: 0, adaptations: 0, emptyReplies: 0, notReadyMs: 0 };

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

/** Each wait is as long as all before it, so that many busy servers do not spend their time polling. */
const getLockDelay = ({ lockWait }: TurnContext): number => Math.min(5 + lockWait.totalMs, 1000);

function addUsage(sum: Usage, usage: Usage): Usage {
  const total = { ...sum };
  for (const key of ["input_tokens", "output_tokens", "cached_tokens", "cost"] as const)
    if (usage[key] !== undefined) total[key] = (total[key] ?? 0) + usage[key];
  return total;
}

function toClosing({ result, usage, toolStarted, calls }: TurnContext): Closing {
  return { result: required(result), usage, startedCallId: toolStarted ? calls[0]?.id : undefined };
}

function toOutput(context: TurnContext): TurnOutput {
  const result = required(context.result);
  if (result.kind === "cancel") return { outcome: "cancelled", reason: result.reason };
  const commit = required(context.commit);
  if (commit.kind !== "saved")
    return { outcome: "unsaved", message: commit.message, text: result.kind === "answer" ? result.text : undefined };
  if (result.kind === "answer") return { outcome: "answered", text: result.text, messageId: commit.messageId };
  return { outcome: "failed", text: result.message, messageId: commit.messageId, code: result.code };
}

/** Every actor gets the whole context, and every guard or action on an outcome gets that outcome. */
const input = ({ context }: { context: TurnContext }): TurnContext => context;
const params = <Outcome>({ event }: { event: { output: Outcome } }): Outcome => event.output;

/**
 * One prompt turn: the agent loop itself. docs/agent-loop.md walks through it.
 *
 * Only the output of `done` reaches the wire, and only `committing` can make it an answer.
 * No path leads there from `cancelling`, so no result follows a cancellation.
 */
export const turnMachine = setup({
  types: {} as { input: TurnInput; context: TurnContext; events: TurnEvent; output: TurnOutput },
  actors: {
    fit: fromPromise<FitOutcome, TurnContext>(({ input: { tasks, effects, steps } }) =>
      tasks.run((task) => effects.fit(steps === 0, task)),
    ),
    summarise: fromPromise<ModelProblem | undefined, TurnContext>(({ input: { tasks, effects, overflow } }) =>
      tasks.run((task) => effects.summarise(overflow, task)),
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
      sendBack({ type: "commit", output: input.effects.commit(toClosing(input)) }),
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
    deferClosing: ({ context }) => context.effects.deferClosing(toClosing(context)),

    addUsage: assign(({ context }, usage: Usage) => ({ usage: addUsage(context.usage, usage) })),
    keepRequest: assign((_, fit: FitOutcome) =>
      fit.kind === "fitted" ? { request: fit.request, overflow: fit.overflow } : {},
    ),
    keepProblem: assign((_, problem: FitOutcome | ModelOutcome) => ("code" in problem ? { problem } : {})),
    keepCalls: assign(({ context }, reply: ModelOutcome) => ({
      calls: reply.kind === "calls" ? reply.calls : [],
      steps: context.steps + 1,
      attempts: NO_ATTEMPTS,
    })),
    keepAuthorized: assign((_, gate: GateOutcome) => (gate.kind === "allow" ? { authorized: gate.authorized } : {})),
    keepCommit: assign((_, commit: CommitOutcome) => ({ commit })),
    markSummarised: assign({ hasSummarised: true }),
    markToolStarted: assign({ toolStarted: true }),
    dropCall: assign(({ context }) => ({ calls: context.calls.slice(1), authorized: undefined, toolStarted: false })),
    spend: assign(({ context }, budget: keyof Attempts) => {
      // A server that asks for no wait at all must still use up the minute.
      const amount = budget === "notReadyMs" ? Math.max(getStatedDelay(context) ?? 0, 100) : 1;
      return { attempts: { ...context.attempts, [budget]: context.attempts[budget] + amount } };
    }),
    countLockWait: assign(({ context }) => {
      const { commit, lockWait } = context;
      const stuckMs = commit?.kind === "busy" && commit.contended ? 0 : lockWait.stuckMs;
      return {
        lockWait: { totalMs: lockWait.totalMs + getLockDelay(context), stuckMs: stuckMs + getLockDelay(context) },
      };
    }),

    endWithOutcome: assign((_, outcome: ModelOutcome | GateOutcome | ToolOutcome) => ({
      result: outcome.kind === "answer" || outcome.kind === "failure" ? outcome : undefined,
    })),
    endWithProblem: assign(({ context }) => {
      const { code, message } = required(context.problem);
      return { result: { kind: "failure", code, message } as const };
    }),
    endAtStepLimit: assign(({ context }) => {
      const message = `The model was still calling tools after ${context.limits.steps} steps. Send another prompt to go on, or raise limits.turn_steps.`;
      return { result: { kind: "failure", code: "STEP_LIMIT", message } as const };
    }),
    endAtTimeLimit: assign(({ context }) => {
      const message = `The turn took more than ${context.limits.turnMs / 1000} seconds. Ask for less at once, or raise limits.turn_seconds.`;
      return { result: { kind: "failure", code: "TIME_LIMIT", message } as const };
    }),
    endWithCancel: assign((_, reason: CancelReason) => ({ result: { kind: "cancel", reason } as const })),
  },
  guards: {
    needsSummary: ({ context }, fit: FitOutcome) =>
      fit.kind === "fitted" && fit.overflow !== undefined && !context.hasSummarised,
    fitsWindow: (_, fit: FitOutcome) => fit.kind === "fitted",
    hasAnswer: (_, reply: ModelOutcome) => reply.kind === "answer",
    hasToolCalls: (_, reply: ModelOutcome) => reply.kind === "calls",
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
    isAllowed: (_, gate: GateOutcome) => gate.kind === "allow",
    needsApproval: (_, gate: GateOutcome) => gate.kind === "approval",
    isDenied: (_, gate: GateOutcome) => gate.kind === "deny",
    isToolRunning: ({ context }) => context.authorized !== undefined,
    resultStored: (_, tool: ToolOutcome) => tool.kind === "stored",
    isSaved: (_, commit: CommitOutcome) => commit.kind === "saved",
    storeBusy: ({ context: { lockWait } }, commit: CommitOutcome) =>
      commit.kind === "busy" && lockWait.stuckMs < MAX_STUCK_LOCK_MS && lockWait.totalMs < MAX_LOCK_WAIT_MS,
  },
  delays: {
    turnLimit: ({ context }) => context.limits.turnMs,
    retryDelay: ({ context }) => getStatedDelay(context) ?? FIRST_RETRY_MS * 2 ** (context.attempts.retries - 1),
    lockDelay: ({ context }) => getLockDelay(context),
    grace: GRACE_MS,
  },
}).createMachine({
  id: "turn",
  context: ({ input }) => ({
    ...input,
    deadline: input.now() + input.limits.turnMs,
    steps: 0,
    usage: {},
    attempts: NO_ATTEMPTS,
    hasSummarised: false,
    calls: [],
    toolStarted: false,
    lockWait: { totalMs: 0, stuckMs: 0 },
  }),
  // The time limit is raised here, because an `after` on `running` would start over with every detour.
  entry: raise({ type: "timeout" }, { delay: "turnLimit" }),
  // Tokens are paid for however the turn ends, so they are counted in every state.
  on: { usage: { actions: { type: "addUsage", params: ({ event }) => event.usage } } },
  initial: "running",
  states: {
    running: {
      initial: "fitting",
      on: {
        cancel: { actions: { type: "endWithCancel", params: ({ event }) => event.reason }, target: "cancelling" },
        timeout: { actions: "endAtTimeLimit", target: ".stopping" },
      },
      states: {
        fitting: {
          description: "Fits the context window",
          invoke: {
            id: "fit",
            src: "fit",
            input,
            onDone: [
              {
                guard: { type: "needsSummary", params },
                actions: { type: "keepRequest", params },
                target: "summarising",
              },
              { guard: { type: "fitsWindow", params }, actions: { type: "keepRequest", params }, target: "model" },
              { actions: { type: "keepProblem", params }, target: "recovering" },
            ],
          },
        },
        // A summary is asked for at most once in a turn, and the turn goes on whether or not one came.
        summarising: {
          description: "Condenses old turns",
          entry: "markSummarised",
          invoke: { id: "summarise", src: "summarise", input, onDone: "fitting" },
        },
        model: {
          description: "Sends one request",
          invoke: {
            id: "model",
            src: "model",
            input,
            onDone: [
              { guard: { type: "hasAnswer", params }, actions: { type: "endWithOutcome", params }, target: "settling" },
              { guard: { type: "hasToolCalls", params }, actions: { type: "keepCalls", params }, target: "next" },
              { actions: { type: "keepProblem", params }, target: "recovering" },
            ],
          },
        },
        recovering: {
          description: "May it try again?",
          always: [
            { guard: "canRetry", actions: { type: "spend", params: "retries" }, target: "backoff" },
            { guard: "canWait", actions: { type: "spend", params: "notReadyMs" }, target: "backoff" },
            { guard: "canAdapt", actions: { type: "spend", params: "adaptations" }, target: "fitting" },
            { guard: "canAskAgain", actions: { type: "spend", params: "emptyReplies" }, target: "fitting" },
            { actions: "endWithProblem", target: "settling" },
          ],
        },
        backoff: { description: "Waits to try again", after: { retryDelay: "fitting" } },
        next: {
          description: "Picks the next call",
          always: [
            { guard: "atStepLimit", actions: "endAtStepLimit", target: "settling" },
            { guard: "hasCallsLeft", target: "gate" },
            { target: "fitting" },
          ],
        },
        gate: {
          description: "May this call run?",
          invoke: {
            id: "gate",
            src: "gate",
            input,
            onDone: [
              {
                guard: { type: "isAllowed", params },
                actions: [{ type: "keepAuthorized", params }, "startTool"],
                target: "tool",
              },
              { guard: { type: "needsApproval", params }, target: "#turn.awaiting-denied" },
              { guard: { type: "isDenied", params }, actions: "dropCall", target: "next" },
              { actions: { type: "endWithOutcome", params }, target: "settling" },
            ],
          },
        },
        tool: {
          description: "Runs the call",
          on: {
            toolStarted: { actions: "markToolStarted" },
            question: "#turn.awaiting-denied",
            result: [
              { guard: { type: "resultStored", params }, actions: "dropCall", target: "next" },
              { actions: { type: "endWithOutcome", params }, target: "settling" },
            ],
          },
        },
        // The session stays busy until the tool has stopped, or the next turn could run it a second time at once.
        stopping: {
          description: "Aborts at the time limit",
          entry: "abort",
          invoke: { id: "stop", src: "drain", input, onDone: "settling" },
          after: { grace: "settling" },
        },
        // From here on the turn has its result, and the time limit no longer takes it away.
        settling: {
          description: "Last chance to cancel",
          invoke: { id: "settle", src: "settle", input, onDone: "committing" },
          on: { timeout: {} },
        },
        committing: {
          description: "Too late to cancel",
          invoke: { id: "commit", src: "commit", input },
          on: {
            cancel: {},
            timeout: {},
            commit: [
              { guard: { type: "isSaved", params }, actions: { type: "keepCommit", params }, target: "#turn.done" },
              { guard: { type: "storeBusy", params }, actions: { type: "keepCommit", params }, target: "locked" },
              { actions: [{ type: "keepCommit", params }, "deferClosing"], target: "#turn.done" },
            ],
          },
        },
        locked: {
          description: "Waits for the store",
          after: { lockDelay: { actions: "countLockWait", target: "settling" } },
          on: { timeout: {} },
        },
      },
    },
    "awaiting-denied": {
      description: "Nobody is there to ask",
      entry: "decline",
      always: [
        { guard: "isToolRunning", target: "running.tool" },
        { actions: "dropCall", target: "running.next" },
      ],
    },
    cancelling: {
      entry: "abort",
      initial: "draining",
      states: {
        draining: {
          description: "Lets the work stop",
          invoke: { id: "drain", src: "drain", input, onDone: "recording" },
          after: { grace: "recording" },
          on: { kill: "recording" },
        },
        // The record is queued first, so that shutdown still writes it if the store is locked now.
        recording: {
          description: "Stores the cancel",
          entry: "deferClosing",
          invoke: { id: "record", src: "record", input, onDone: "#turn.done" },
          after: { grace: "#turn.done" },
        },
      },
    },
    done: { type: "final" },
  },
  output: ({ context }) => toOutput(context),
});
