import type { Edge, State } from "../chart.ts";

const nameOf = (id: string): string => id.replace(/\W/g, "_");
const indent = (line: string): string => `  ${line}`;

/** The deepest state that holds both ends of an arrow. Mermaid wants the arrow written there. */
function homeOf({ from, to }: Edge): string {
  const [left = [], right = []] = [from, to].map((id) => id.split(".").slice(0, -1));
  const parted = left.findIndex((key, at) => key !== right[at]);
  return (parted < 0 ? left : left.slice(0, parted)).join(".");
}

function linesOf(parent: string, states: State[], edges: Edge[]): string[] {
  return [
    ...states.flatMap(({ id, name, states }) => {
      const head = `state "${name}" as ${nameOf(id)}`;
      return states.length > 0 ? [`${head} {`, ...linesOf(id, states, edges), "}"] : head;
    }),
    ...states.filter(({ initial }) => initial).map(({ id }) => `[*] --> ${nameOf(id)}`),
    ...edges
      .filter((edge) => homeOf(edge) === parent)
      .map(({ from, to, label }) => `${nameOf(from)} --> ${nameOf(to)}: ${label}`),
    ...states.filter(({ final }) => final).map(({ id }) => `${nameOf(id)} --> [*]`),
  ].map(indent);
}

export const drawMermaid = (states: State[], edges: Edge[]): string =>
  ["stateDiagram-v2", ...linesOf("", states, edges), ""].join("\n");
