import type { AnyStateNode, AnyTransitionDefinition } from "xstate";
import { turnMachine } from "../../machines/turn.ts";

/** `id` is the state as a transition records it, such as `running.gate`. */
export type State = { id: string; name: string; caption: string; initial: boolean; final: boolean; states: State[] };

/** An arrow of the chart. `event` is empty for one that is taken at once, and `label` reads `event [guard]`. */
export type Edge = { id: string; from: string; to: string; event: string; label: string };

// The machine alone decides what is drawn. These only put its names into words; a name without any stands as it is.

const CAPTIONS: Record<string, string> = {
  "running.model": "one model request",
  "running.backoff": "waits to retry",
  "running.next": "picks the next call",
  "running.gate": "may this call run?",
  "running.tool": "runs the call",
  "running.settling": "last chance to cancel",
  "running.committing": "too late to cancel",
  "awaiting-denied": "nobody is there to ask",
  "cancelling.draining": "aborts the work",
  "cancelling.recording": "stores the cancel",
};

const EVENTS: Record<string, string> = {
  "xstate.done.actor.model": "reply",
  "xstate.done.actor.gate": "ruling",
  "xstate.done.actor.settle": "flushed",
  "xstate.done.actor.drain": "work stopped",
  "xstate.done.actor.record": "recorded",
  "xstate.after.retryDelay": "delay over",
  "xstate.after.grace": "grace over",
};

const GUARDS: Record<string, string> = {
  calls: "tool calls",
  retry: "worth a retry",
  tooLong: "too long",
  approval: "needs approval",
  callsLeft: "calls left",
  toolRunning: "tool running",
  busy: "store busy",
};

/** What it means, in each state, that no guard held. */
const OTHERWISE: Record<string, string> = {
  "running.model": "answer or failure",
  "running.next": "no calls left",
  "running.gate": "failure",
  "running.tool": "not stored",
  "running.committing": "saved or given up",
  "awaiting-denied": "call refused",
};

const getStateId = (node: AnyStateNode): string => node.path.join(".");
const getChildren = (node: AnyStateNode): AnyStateNode[] => Object.values(node.states);

/** A delay's event ends in its state's id, which says nothing new. */
export function eventInWords(event: string): string {
  const name = /^xstate\.after\.[^.]+/.exec(event)?.[0] ?? event;
  return EVENTS[name] ?? name.replace("xstate.", "");
}

function toState(node: AnyStateNode): State {
  return {
    id: getStateId(node),
    name: node.key,
    caption: CAPTIONS[getStateId(node)] ?? "",
    initial: node.parent?.initial.target.includes(node) ?? false,
    final: node.type === "final",
    states: getChildren(node).map(toState),
  };
}

function guardInWords({ guard, source }: AnyTransitionDefinition, hasRivals: boolean): string | undefined {
  if (!guard) return hasRivals ? (OTHERWISE[getStateId(source)] ?? "otherwise") : undefined;
  const name = typeof guard === "string" ? guard : "type" in guard ? guard.type : "guarded";
  return GUARDS[name] ?? name;
}

function listEdges(node: AnyStateNode): Edge[] {
  const own = [...node.transitions.values(), node.always ?? []].flatMap((rivals) =>
    rivals.flatMap((transition) => {
      const guard = guardInWords(transition, rivals.length > 1);
      const event = transition.eventType;
      const label = [eventInWords(event), guard && `[${guard}]`].filter(Boolean).join(" ");
      const from = getStateId(node);
      return (transition.target ?? []).map(getStateId).map((to) => ({ id: `${from}/${to}`, from, to, event, label }));
    }),
  );
  return [...own, ...getChildren(node).flatMap(listEdges)];
}

export const STATES: State[] = toState(turnMachine.root).states;
export const EDGES: Edge[] = listEdges(turnMachine.root);

const within = (state: string, outer: string): boolean => state === outer || state.startsWith(`${outer}.`);

/** The arrow that a recorded transition took. One that is taken at once is recorded with the event before it. */
export function edgeBetween(from: string, event: string, to: string): Edge | undefined {
  return EDGES.find((edge) => within(from, edge.from) && within(to, edge.to) && [event, ""].includes(edge.event));
}
