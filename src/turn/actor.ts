import {
  type ActorOptions,
  createActor,
  fromCallback,
  fromPromise,
  type InspectionEvent,
  type SnapshotFrom,
} from "xstate";
import {
  type CancelReason,
  type CommitOutcome,
  type Failure,
  type GateOutcome,
  type ModelOutcome,
  type ToolCall,
  type TurnEvent,
  type TurnLimits,
  type TurnOutput,
  type TurnResult,
  turnMachine,
} from "../../machines/turn.ts";
import { INTERNAL_ERROR_MESSAGE } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { StoreError } from "../store/errors.ts";
import type { Transition } from "../store/transitions.ts";
import { isToolName } from "../tools/tool.ts";

/** What a turn does to the world. The first three may reject, which fails the turn; the others never throw. */
export type TurnEffects = {
  model(signal: AbortSignal): Promise<ModelOutcome>;
  gate(call: ToolCall, signal: AbortSignal): Promise<GateOutcome>;
  /** Runs the call that the gate has just allowed, and stores its result. */
  tool(call: ToolCall, signal: AbortSignal, question: () => void): Promise<void>;
  decline(call: ToolCall): void;
  settle(): Promise<void>;
  commit(ending: TurnResult): CommitOutcome;
  record(reason: CancelReason): Promise<void>;
  observe(transition: Omit<Transition, "turnId" | "time">): void;
};

export type LiveTurn = {
  /** True if this cancel took the machine to `cancelling`: then, and only then, there will be no answer. */
  cancel(reason: CancelReason): boolean;
  /** Ends a cancelled turn's wait for its work to stop. */
  kill(): void;
  done: Promise<TurnOutput>;
};

type Clock = ActorOptions<typeof turnMachine>["clock"];
type Snapshot = SnapshotFrom<typeof turnMachine>;

export function toFailure(error: unknown): Failure {
  if (error instanceof StoreError) return { kind: "failure", code: "STORE_UNAVAILABLE", message: error.message };
  log("a turn failed", error);
  return {
    kind: "failure",
    code: "INTERNAL_ERROR",
    message: INTERNAL_ERROR_MESSAGE,
  };
}

/** Names and codes only: a transition holds no prompt, answer or argument. */
function describe(
  { value, context }: Snapshot,
  event: { type: string; reason?: string; output?: { code?: string } },
): Parameters<TurnEffects["observe"]>[0] {
  const state = typeof value === "string" ? value : Object.entries(value).flat().join(".");
  const name = /gate|tool|denied/.test(state) ? context.calls[0]?.name : undefined;
  const ending = state === "running.settling" && context.ending?.kind === "failure" ? context.ending.code : undefined;
  return {
    event: event.type,
    state,
    tool: name !== undefined && isToolName(name) ? name : undefined,
    reason: state === "done" ? context.output?.outcome : (ending ?? event.reason ?? event.output?.code),
  };
}

/** One turn's effects, tied to the signal that aborts them. A rejection becomes a failure, as the machine takes it. */
function tie(effects: TurnEffects) {
  const controller = new AbortController();
  const { signal } = controller;

  // XState forgets a promise when it leaves the state. `draining` has to wait for it.
  let work: Promise<unknown> | undefined;
  function track<Result>(effect: Promise<Result>): Promise<Result | Failure | undefined> {
    const tracked = effect.catch((error: unknown) => (signal.aborted ? undefined : toFailure(error)));
    work = tracked;
    return tracked;
  }

  return {
    ...effects,
    model: () => track(effects.model(signal)) as Promise<ModelOutcome>,
    gate: (call: ToolCall) => track(effects.gate(call, signal)) as Promise<GateOutcome>,
    async tool(call: ToolCall, send: (event: TurnEvent) => void): Promise<void> {
      const failure = await track(effects.tool(call, signal, () => send({ type: "question" })));
      if (!signal.aborted) send({ type: "result", failure: failure ?? undefined });
    },
    drain: async (): Promise<void> => void (await work),
    abort: () => controller.abort(),
  };
}

/** `provide` builds the whole chart anew, so it is called once, and each turn's actor system leads to its effects. */
const tied = new WeakMap<object, ReturnType<typeof tie>>();
const of = (system: object): ReturnType<typeof tie> => tied.get(system) as ReturnType<typeof tie>;

const machine = turnMachine.provide({
  actors: {
    model: fromPromise(({ system }) => of(system).model()),
    gate: fromPromise(({ system, input }) => of(system).gate(input)),
    settle: fromPromise(({ system }) => of(system).settle()),
    commit: fromCallback(({ system, input, sendBack }) =>
      sendBack({ type: "commit", commit: of(system).commit(input) }),
    ),
    drain: fromPromise(({ system }) => of(system).drain()),
    record: fromPromise(({ system, input }) => of(system).record(input)),
  },
  actions: {
    startTool: ({ system, context, self }) =>
      of(system).tool(context.calls[0] as ToolCall, (event) => self.send(event)),
    decline: ({ system, context }) => of(system).decline(context.calls[0] as ToolCall),
    abort: ({ system }) => of(system).abort(),
  },
});

/** Starts a turn's machine on these effects. */
export function startTurn(effects: TurnEffects, limits: TurnLimits, clock?: Clock): LiveTurn {
  const done = Promise.withResolvers<TurnOutput>();

  function inspect(inspection: InspectionEvent): void {
    // Microsteps, as `awaiting-denied` is left within the step that enters it. One with no target changes no state.
    if (inspection.type !== "@xstate.microstep" || !inspection._transitions.some(({ target }) => target)) return;
    effects.observe(describe(inspection.snapshot as Snapshot, inspection.event));
  }

  const actor = createActor(machine, { input: limits, inspect, ...(clock && { clock }) });
  tied.set(actor.system, tie(effects));
  actor.subscribe({ complete: () => done.resolve(actor.getSnapshot().output as TurnOutput), error: done.reject });
  effects.observe(describe(actor.getSnapshot(), { type: "prompt" }));
  actor.start();

  return {
    done: done.promise,
    cancel(reason) {
      if (!actor.getSnapshot().matches("running")) return false;
      actor.send({ type: "cancel", reason });
      return actor.getSnapshot().matches("cancelling");
    },
    kill() {
      if (actor.getSnapshot().matches("cancelling")) actor.send({ type: "kill" });
    },
  };
}
