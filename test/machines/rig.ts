import { startTurn } from "../../src/turn/actor.ts";

export const TURN_MS = 60_000;

/** Lets every promise that can settle do so. Far quicker than a turn of the event loop. */
export async function microtasks(count = 12) {
  while (count-- > 0) await null;
}

/** A clock that moves only when it is told to. */
function createClock() {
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

/** The real turn machine, on effects that end when, and as, the test says. */
export function rigTurn({ steps = 25 } = {}) {
  /** Each effect as it starts, such as `tool a`. */
  const started: string[] = [];
  const pending = [];
  const transitions = [];
  const clock = createClock();

  function begin(effect: string, detail?: string, extras = {}) {
    started.push(detail ? `${effect} ${detail}` : effect);
    return new Promise((resolve, reject) => pending.push({ effect, detail, resolve, reject, ...extras }));
  }

  const effects = {
    model: (signal) => begin("model", undefined, { signal }),
    gate: (call, signal) => begin("gate", call.id, { signal }),
    tool: (call, signal, question) => begin("tool", call.id, { signal, question }),
    decline: (call) => started.push(`decline ${call.id}`),
    settle: () => begin("settle"),
    commit() {
      started.push(`commit ${rig.commit.kind}`);
      return rig.commit;
    },
    record: (reason) => begin("record", reason),
    observe: (transition) => transitions.push(transition),
  };

  const rig = {
    started,
    pending,
    transitions,
    clock,
    turn: startTurn(effects, { steps, turnMs: TURN_MS }, clock),
    /** What the next commit comes to. */
    commit: { kind: "saved", messageId: "msg_1" },
    /** Ends the effect of this name: it rejects with an error, and resolves to anything else. */
    async end(effect: string, value?: unknown) {
      const at = pending.findIndex((work) => work.effect === effect);
      if (at < 0) throw new Error(`No ${effect} is running, after: ${started.join(", ")}`);
      const [work] = pending.splice(at, 1);
      (value instanceof Error ? work.reject : work.resolve)(value);
      await microtasks();
    },
  };
  return rig;
}

export const calls = (...ids: string[]) => ({
  kind: "calls",
  calls: ids.map((id) => ({ id, name: "lookup", input: "{}" })),
});
