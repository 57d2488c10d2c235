import type { AnyStateNode } from "xstate";
import { turnMachine } from "../../../machines/turn.ts";
import { getStateId } from "../../../src/inspect/chart.ts";

export type State = {
  id: string;
  name: string;
  description?: string;
  initial: boolean;
  final: boolean;
  states: State[];
};

function toState(node: AnyStateNode): State {
  return {
    id: getStateId(node),
    name: node.key,
    description: node.description,
    initial: node.parent?.initial.target.includes(node) ?? false,
    final: node.type === "final",
    states: Object.values(node.states).map(toState),
  };
}

export const STATES: State[] = toState(turnMachine.root).states;
