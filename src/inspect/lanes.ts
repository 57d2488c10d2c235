import type { Step } from "./steps.ts";

/**
 * A row of the timeline: all the time that a turn spent in one state, or in one tool. `steps` are indexes into the
 * turn's steps. If `isOpen`, the end of one of them was not recorded, and `ms` is a lower bound.
 */
export type Lane = { name: string; tool?: string; steps: number[]; ms: number; isOpen?: true };

/** These states wait for nothing. */
const INSTANT_STATES = ["running.next", "running.recovering", "done"];

export function listLanes(steps: Step[]): Lane[] {
  const lanes = new Map<string, Lane>();
  for (const [index, { state, ms = 0, isOpen, ...step }] of steps.entries()) {
    if (INSTANT_STATES.includes(state)) continue;
    const name = state.replace(/^running\.|\..*/g, "");
    const tool = state === "running.tool" ? step.tool : undefined;
    const lane = lanes.getOrInsert(`${name} ${tool}`, { name, tool, steps: [], ms: 0 });
    lane.steps.push(index);
    lane.ms += ms;
    lane.isOpen ??= isOpen;
  }
  return [...lanes.values()];
}
