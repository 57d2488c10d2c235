import {
  type ActorOptions,
  createActor,
  fromCallback,
  fromPromise,
  type InspectionEvent,
  type SnapshotFrom,
} from "xstate";
import {
  type Call,
  type CancelReason,
  type Commit,
  type Ending,
  type Failure,
  type Ruling,
  type Step,
  type TurnLimits,
  type TurnOutput,
  turnMachine,
} from "../../machines/turn.ts";
import { log } from "../config/log.ts";
import { StoreError } from "../store/database.ts";
import type { Transition } from "../store/transitions.ts";
import { isToolName } from "../tools/tool.ts";

/** What a turn does to the world. The first three may reject, which fails the turn; the others never throw. */
export type TurnEffects = {
  model(signal: AbortSignal): Promise<Step>;
  gate(call: Call, signal: AbortSignal): Promise<Ruling>;
  /** Runs the call that the gate has just allowed, and stores its result. */
  tool(call: Call, signal: AbortSignal, question: () => void): Promise<void>;
  decline(call: Call): void;
  settle(): Promise<void>;
  commit(ending: Ending): Commit;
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

export function failureOf(error: unknown): Failure {
  if (error instanceof StoreError) return { kind: "failure", reason: "STORE_UNAVAILABLE", cause: error.message };
  log("a turn failed", error);
  return {
    kind: "failure",
    reason: "INTERNAL_ERROR",
    cause: "The server met an error of its own. Its log has the details.",
  };
}

/** Names and codes only: a transition holds no prompt, answer or argument. */
function describe(
  { value, context }: Snapshot,
  event: { type: string; reason?: string; output?: { reason?: string } },
): Parameters<TurnEffects["observe"]>[0] {
  const state = typeof value === "string" ? value : Object.entries(value).flat().join(".");
  const name = /gate|tool|denied/.test(state) ? context.calls[0]?.name : undefined;
  const ending = state === "running.settling" && context.ending?.kind === "failure" ? context.ending.reason : undefined;
  return {
    event: event.type,
    state,
    tool: name !== undefined && isToolName(name) ? name : undefined,
    reason: state === "done" ? context.output?.outcome : (ending ?? event.reason ?? event.output?.reason),
  };
}

/** Gives the turn machine its effects and starts it. */
export function startTurn(effects: TurnEffects, limits: TurnLimits, clock?: Clock): LiveTurn {
  const controller = new AbortController();
  const { signal } = controller;
  const done = Promise.withResolvers<TurnOutput>();

  // XState forgets a promise when it leaves the state. `draining` has to wait for it.
  let work: Promise<unknown> = Promise.resolve();
  function track<Result>(effect: Promise<Result>): Promise<Result | Failure | undefined> {
    const tracked = effect.catch((error: unknown) => (signal.aborted ? undefined : failureOf(error)));
    work = tracked;
    return tracked;
  }

  const machine = turnMachine.provide({
    actors: {
      model: fromPromise(() => track(effects.model(signal)) as Promise<Step>),
      gate: fromPromise(({ input }) => track(effects.gate(input, signal)) as Promise<Ruling>),
      settle: fromPromise(() => effects.settle()),
      commit: fromCallback(({ input, sendBack }) => sendBack({ type: "commit", commit: effects.commit(input) })),
      drain: fromPromise<void>(async () => void (await work)),
      record: fromPromise(({ input }) => effects.record(input)),
    },
    actions: {
      startTool({ context, self }) {
        const tool = effects.tool(context.calls[0] as Call, signal, () => self.send({ type: "question" }));
        void track(tool).then(
          (failure) => signal.aborted || self.send({ type: "result", failure: failure ?? undefined }),
        );
      },
      decline: ({ context }) => effects.decline(context.calls[0] as Call),
      abort: () => controller.abort(),
    },
  });

  function inspect(inspection: InspectionEvent): void {
    // Microsteps, as `awaiting-denied` is left within the step that enters it. One with no target changes no state.
    if (inspection.type !== "@xstate.microstep" || !inspection._transitions.some(({ target }) => target)) return;
    effects.observe(describe(inspection.snapshot as Snapshot, inspection.event));
  }

  const actor = createActor(machine, { input: limits, inspect, ...(clock && { clock }) });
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
