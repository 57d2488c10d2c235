import type { TurnEffects } from "../../machines/types.ts";
import { now } from "../base/async.ts";
import type { Caller } from "../policy/authority.ts";
import { waitListener } from "../store/retry.ts";
import { WAIT_EVENTS } from "../store/transitions.ts";
import type { Turn } from "../store/turns.ts";
import type { ObservedTransition } from "./actor.ts";
import { type LiveTurn, startTurn, toFailure } from "./actor.ts";
import { createEffects, type Reporter, type TurnServices } from "./effects.ts";

/** Runs the machine for a turn that the store has opened, on the real model, tools and store. */
export function startMachine(services: TurnServices, caller: Caller, turn: Turn, reporter: Reporter): LiveTurn {
  const { turn_steps, turn_seconds } = services.config.limits;
  const effects = createEffects(services, caller, turn, reporter);
  const limits = { steps: turn_steps, turnMs: turn_seconds * 1000 };
  let latest: ObservedTransition | undefined;

  function observe(transition: ObservedTransition): void {
    latest = transition;
    services.recordTransition({ ...transition, turnId: turn.id, time: now() });
  }

  /** A wait for the store's lock is recorded apart, so that the replay page does not charge it to the model or a tool. */
  function onWait(isWaiting: boolean): void {
    if (!latest || latest.state === "done") return;
    observe({ event: isWaiting ? WAIT_EVENTS.begin : WAIT_EVENTS.end, state: latest.state, tool: latest.tool });
  }

  const live = waitListener.run(onWait, () => startTurn(effects, { limits, observe }));
  // Only a bug can crash the machine, and even then the session must be freed.
  live.done.catch((error: unknown) => {
    const { code, message } = toFailure(error);
    effects.deferCommit({ outcome: "failed", reason: code, text: message, usage: {} });
  });
  return live;
}

/** Runs the chart once on effects that do nothing, as code that runs for the first time takes several times as long. */
export async function rehearse(): Promise<void> {
  const effects: Partial<TurnEffects> = {
    fit: async () => ({ kind: "fitted", request: undefined }),
    requestModel: async () => ({ kind: "answer", text: "", message: undefined }),
    settle: async () => {},
    commit: () => ({ kind: "saved", messageId: "" }),
  };
  await startTurn(effects as TurnEffects, { limits: { steps: 1, turnMs: 1000 }, observe() {} }).done;
}
