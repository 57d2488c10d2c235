export type CancelReason = "prompt_cancel" | "request_cancelled" | "connection_closed";

/** A tool call as the model sent it: `input` is its raw JSON text. */
export type ToolCall = { id: string; name: string; input: string };

/** What model requests took, as far as the provider reported it. `estimated` says that `cost` comes from a price list. */
export type Usage = {
  input_tokens?: number;
  output_tokens?: number;
  cached_tokens?: number;
  cost?: number;
  estimated?: true;
};

/** Why a turn failed. A code holds no content, and so is safe to record. */
export type FailureCode =
  | `HTTP_${number}`
  | "BAD_ADDRESS"
  | "CONNECTION_LOST"
  | "CONTENT_FILTER"
  | "DAILY_LIMIT"
  | "EMPTY_REPLY"
  | "IMAGE_REFUSED"
  | "INTERNAL_ERROR"
  | "MODEL_IDLE"
  | "NO_MODEL"
  | "OUTPUT_LIMIT"
  | "PROVIDER_ERROR"
  | "REPLY_TOO_LARGE"
  | "STEP_LIMIT"
  | "STORE_UNAVAILABLE"
  | "SUMMARY_TIMEOUT"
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

/** How a turn ends. `text` is the answer or the cause of the failure, and only an answer has a `message`. */
export type TurnResult<Data extends Payloads = Payloads> = {
  outcome: "answered" | "failed" | "cancelled";
  text: string;
  reason?: FailureCode | CancelReason;
  message?: Data["message"];
};

/** All that is stored when a turn ends. `startedCallId` names a call whose tool began and has no result. */
export type FinalRecord<Data extends Payloads = Payloads> = TurnResult<Data> & { usage: Usage; startedCallId?: string };

/** The final record, with the id of its stored message or else the reason why it could not be stored. */
export type TurnOutput = FinalRecord & { messageId?: string; storeError?: string };

/** What an effect tells the machine while it is at work. */
export type EffectEvent =
  | { type: "usage"; usage: Usage }
  | { type: "toolStarted" }
  | { type: "question" }
  | { type: "result"; output: ToolOutcome };

/** What any effect can come back with. The `kind` tells them all apart. */
export type Outcome = FitOutcome | ModelOutcome | GateOutcome | ToolOutcome | CommitOutcome;

export type TurnEvent =
  | EffectEvent
  | { type: "cancel"; reason: CancelReason }
  | { type: "kill" }
  | { type: "timeout" }
  | { type: "commit"; output: CommitOutcome }
  | { type: `xstate.done.actor.${"fit" | "model" | "gate"}`; output: Outcome };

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
  fit(step: { isFirst: boolean; isLast: boolean }, task: Task): Promise<FitOutcome<Data>>;
  /** Has the model condense the overflow, and stores the summary. It returns a problem if none came in `maxMs`. */
  summarise(overflow: Data["overflow"], maxMs: number, task: Task): Promise<ModelProblem | undefined>;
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
  commit(record: FinalRecord<Data>): CommitOutcome;
  /** Queues the record, to be written as soon as the store can take it. */
  deferCommit(record: FinalRecord<Data>): void;
  /** Tries the queued writes until they are through, or until the signal aborts. It never rejects. */
  flushDeferred(signal: AbortSignal): Promise<void>;
};

export type TurnLimits = { steps: number; turnMs: number };

export type TurnInput = { effects: TurnEffects; tasks: TaskGroup; limits: TurnLimits; now(): number };

/** What the current step has spent on getting a reply. */
export type Attempts = { retries: number; adaptations: number; emptyReplies: number; notReadyMs: number };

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
