import { startTurn } from "../../src/turn/actor.ts";

export const TURN_MS = 60_000;

/** Lets every promise that can settle do so. Far quicker than a turn of the event loop. */
export async function microtasks(count = 20) {
  while (count-- > 0) await null;
}

/** A clock that moves only when it is told to. */
export function createClock() {
  const timers = new Set<{ at: number; run(): void }>();
  const earliest = () => [...timers].sort((a, b) => a.at - b.at)[0];
  const clock = {
    now: 0,
    timers,
    setTimeout(run, delay) {
      const timer = { at: clock.now + delay, run };
      timers.add(timer);
      return timer;
    },
    clearTimeout: (timer) => timers.delete(timer),
    /** Goes to the next timer, and fires it alone. */
    skip() {
      const timer = earliest();
      if (!timers.delete(timer)) return;
      clock.now = timer.at;
      timer.run();
    },
    advance(ms: number) {
      const end = clock.now + ms;
      while (earliest()?.at <= end) clock.skip();
      clock.now = end;
    },
  };
  return clock;
}

/**
 * The real turn machine, on effects that end when, and as, the test says. Unless `manualFit` is set, every request
 * fits at once and that is not listed, so that most tests can leave it out.
 */
export function rigTurn({ steps = 25, turnMs = TURN_MS, manualFit = false, clock = createClock() } = {}) {
  /** Each effect as it starts, such as `tool a`. */
  const started: string[] = [];
  const pending = [];
  const transitions = [];
  const closings = [];

  function begin(effect: string, detail?: string, task = {}) {
    started.push(detail ? `${effect} ${detail}` : effect);
    return new Promise((resolve, reject) => pending.push({ effect, detail, resolve, reject, ...task }));
  }

  const effects = {
    fit: async (_, task) => (manualFit ? begin("fit", undefined, task) : FITTED),
    summarise: (_, maxMs, task) => begin("summarise", undefined, { ...task, maxMs }),
    requestModel: (_, task) => begin("model", undefined, task),
    authorize: (call, task) => begin("gate", call.id, task),
    runTool: (call, _authorized, _request, task) => begin("tool", call.id, task),
    decline: (call) => started.push(`decline ${call.id}`),
    settle: () => begin("settle"),
    commit(closing) {
      started.push(`commit ${rig.commit.kind}`);
      if (rig.commit.kind === "saved") closings.push(closing);
      return rig.commit;
    },
    deferCommit: (closing) => closings.push(closing),
    flushDeferred: () => begin("record", closings.at(-1).reason),
  };

  const observe = (transition) => transitions.push({ ...transition, time: clock.now });
  const rig = {
    started,
    pending,
    transitions,
    /** What was saved, or queued to be. */
    closings,
    clock,
    turn: startTurn(effects, { limits: { steps, turnMs }, observe, clock: { ...clock, now: () => clock.now } }),
    /** What the next commit comes to. */
    commit: { kind: "saved", messageId: "msg_1" },
    /** Ends the effect of this name: it rejects with an error, and resolves to anything else. */
    async end(effect: string, value?: unknown) {
      await microtasks();
      const at = pending.findIndex((work) => work.effect === effect);
      if (at < 0) throw new Error(`No ${effect} is running, after: ${started.join(", ")}`);
      const [work] = pending.splice(at, 1);
      (value instanceof Error ? work.reject : work.resolve)(value);
      await microtasks();
    },
  };
  return rig;
}

export const FITTED = { kind: "fitted", request: {} };
export const OVERFLOW = { ...FITTED, overflow: {} };
export const ALLOW = { kind: "allow", authorized: {} };
export const STORED = { kind: "stored" };

export const calls = (...ids: string[]) => ({
  kind: "calls",
  calls: ids.map((id) => ({ id, name: "lookup", input: "{}" })),
});
