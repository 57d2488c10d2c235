import type { Caller } from "../policy/authority.ts";
import { now } from "../store/clock.ts";
import type { Turn } from "../store/turns.ts";
import { type LiveTurn, startTurn, toFailure } from "./actor.ts";
import { createEffects, type Reporter, type TurnServices } from "./effects.ts";

/** Runs the machine for a turn that the store has opened, on the real model, tools and store. */
export function startMachine(services: TurnServices, caller: Caller, turn: Turn, reporter: Reporter): LiveTurn {
  const { turn_steps, turn_seconds } = services.config.limits;
  const effects = createEffects(services, caller, turn, reporter);
  const live = startTurn(effects, {
    limits: { steps: turn_steps, turnMs: turn_seconds * 1000 },
    observe: (transition) => services.recordTransition({ ...transition, turnId: turn.id, time: now() }),
  });
  // Only a bug can crash the machine, and even then the session must be freed.
  live.done.catch((error: unknown) => effects.deferCommit({ result: toFailure(error), usage: {} }));
  return live;
}
