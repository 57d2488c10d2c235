import { type ActorOptions, createActor, type InspectionEvent, type SnapshotFrom } from "xstate";
import { turnMachine } from "../../machines/turn.ts";
import type { CancelReason, Failure, TaskGroup, TurnEffects, TurnLimits, TurnOutput } from "../../machines/types.ts";
import { type AwakeTimer, setAwakeTimeout } from "../base/async.ts";
import { INTERNAL_ERROR_MESSAGE } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { StoreError } from "../store/errors.ts";
import type { Transition } from "../store/transitions.ts";

export type LiveTurn = {
  /** Returns true if this cancel took the machine to `cancelling`. Then, and only then, there will be no answer. */
  cancel(reason: CancelReason): boolean;
  isCancelled(): boolean;
  /** Ends a cancelled turn's wait for its work to stop. */
  kill(): void;
  done: Promise<TurnOutput>;
};

type Clock = NonNullable<ActorOptions<typeof turnMachine>["clock"]> & { now(): number };
type Snapshot = SnapshotFrom<typeof turnMachine>;
export type ObservedTransition = Omit<Transition, "turnId" | "time">;

type TurnOptions = { limits: TurnLimits; observe(transition: ObservedTransition): void; clock?: Clock };

/** The store's messages are fit for the caller. Any other exception's text goes to the log alone. */
export function toFailure(error: unknown): Failure {
  if (error instanceof StoreError) return { kind: "failure", code: "STORE_UNAVAILABLE", message: error.message };
  log("a turn failed", error);
  return { kind: "failure", code: "INTERNAL_ERROR", message: INTERNAL_ERROR_MESSAGE };
}

/** Nobody reads this outcome, since the machine has left the state that waited for it. */
const ABORTED: Failure = { kind: "failure", code: "INTERNAL_ERROR", message: "The work was aborted." };

function createTaskGroup(report: TaskGroup["report"]): TaskGroup {
  const controller = new AbortController();
  const { signal } = controller;
  // A turn does one thing at a time, so its latest task is the only one that can still be running.
  let latest: Promise<unknown> | undefined;
  return {
    run(work) {
      const outcome = work({ signal, report }).catch((error: unknown) => (signal.aborted ? ABORTED : toFailure(error)));
      latest = outcome;
      return outcome;
    },
    report,
    abort: () => controller.abort(),
    drain: async () => void (await latest),
  };
}

/**
 * Time in which the process was paused does not count, or an answer that arrived meanwhile would be lost to the time
 * limit. A tool that blocks the event loop looks just like a pause, so while a tool runs, all time counts.
 */
function createAwakeClock(isToolRunning: () => boolean): Clock {
  return {
    now: () => performance.now(),
    setTimeout: (callback, ms) => setAwakeTimeout(callback, ms, isToolRunning),
    clearTimeout: (timer: AwakeTimer) => timer.clear(),
  };
}

/** A transition holds names and codes only, and never a prompt, an answer or an argument. */
function describeTransition(
  { value, context: { calls, result }, output }: Snapshot,
  event: { type: string; reason?: string; output?: { code?: string } },
): ObservedTransition {
  const state = typeof value === "string" ? value : Object.entries(value).flat().join(".");
  const name = /gate|tool|denied/.test(state) ? calls[0]?.name : undefined;
  const failure = /stopping|settling/.test(state) && result?.outcome === "failed" ? result.reason : undefined;
  return {
    event: event.type,
    state,
    tool: name,
    reason: (output?.storeError ? "unsaved" : output?.outcome) ?? failure ?? event.reason ?? event.output?.code,
  };
}

/** Starts a turn's machine on these effects. */
export function startTurn(effects: TurnEffects, { limits, observe, ...options }: TurnOptions): LiveTurn {
  const done = Promise.withResolvers<TurnOutput>();
  const clock = options.clock ?? createAwakeClock((): boolean => actor.getSnapshot().context.toolStarted);
  const tasks = createTaskGroup((event): void => {
    if (actor.getSnapshot().status === "active") actor.send(event);
  });

  // Microsteps show the states that are left within the step that enters them. One with no target changes no state.
  function inspect(inspection: InspectionEvent): void {
    if (inspection.type !== "@xstate.microstep" || !inspection._transitions.some(({ target }) => target)) return;
    observe(describeTransition(inspection.snapshot as Snapshot, inspection.event));
  }

  const actor = createActor(turnMachine, { input: { effects, tasks, limits, now: clock.now }, inspect, clock });
  actor.subscribe({ next: ({ output }) => output && done.resolve(output), error: done.reject });
  observe(describeTransition(actor.getSnapshot(), { type: "prompt" }));
  actor.start();

  const isCancelled = (): boolean => actor.getSnapshot().context.result?.outcome === "cancelled";
  return {
    done: done.promise,
    isCancelled,
    cancel(reason) {
      if (!actor.getSnapshot().matches("running")) return false;
      actor.send({ type: "cancel", reason });
      return isCancelled();
    },
    kill() {
      if (actor.getSnapshot().matches("cancelling")) actor.send({ type: "kill" });
    },
  };
}
