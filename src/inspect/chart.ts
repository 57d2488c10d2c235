import type { AnyStateNode } from "xstate";
import { turnMachine } from "../../machines/turn.ts";

/** A transition of the machine. `id` reads `from/to`, and `event` is empty if the transition is taken at once. */
export type Edge = { id: string; from: string; to: string; event: string; guard?: string; label: string };

/** A state as a transition records it, such as `running.gate`. */
export const getStateId = (node: AnyStateNode): string => node.path.join(".");

/** Shortens XState's own events: `xstate.done.actor.model` is `done`, and `xstate.after.grace.…` is `after grace`. */
export function describeEvent(event: string): string {
  return event.replace(/^xstate\.done\..*/, "done").replace(/^xstate\.after\.([^.]+).*/, "after $1");
}

/** As in UML, a guard alone stands for a choice that is made as soon as the state's work is done. */
function formatLabel(event: string, guard: string | undefined): string {
  const trigger = describeEvent(event);
  if (!guard) return trigger;
  return trigger === "" || trigger === "done" ? `[${guard}]` : `${trigger} [${guard}]`;
}

function listEdges(node: AnyStateNode): Edge[] {
  const from = getStateId(node);
  const own = [...node.transitions.values(), node.always ?? []].flatMap((choices) =>
    choices.flatMap((transition) => {
      const event = transition.eventType;
      const guard = (transition.guard as string | undefined) ?? (choices.length > 1 ? "else" : undefined);
      const label = formatLabel(event, guard);
      const targets = (transition.target ?? []).map(getStateId);
      return targets.map((to) => ({ id: `${from}/${to}`, from, to, event, guard, label }));
    }),
  );
  return [...own, ...Object.values(node.states).flatMap(listEdges)];
}

export const EDGES: Edge[] = listEdges(turnMachine.root);

const isWithin = (state: string, outer: string): boolean => state === outer || state.startsWith(`${outer}.`);

/** The edges that a recorded transition may have taken. One that is taken at once is recorded with the event before it. */
export function findEdges(from: string, event: string, to: string): Edge[] {
  return EDGES.filter(
    (edge) => isWithin(from, edge.from) && isWithin(to, edge.to) && (edge.event === event || edge.event === ""),
  );
}
