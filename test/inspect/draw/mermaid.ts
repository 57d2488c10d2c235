import type { Edge } from "../../../src/inspect/chart.ts";
import type { State } from "./states.ts";

const toMermaidId = (id: string): string => id.replace(/\W/g, "_");
const indent = (line: string): string => `  ${line}`;

/** The deepest state that holds both ends of an arrow. Mermaid wants the arrow written there. */
function findCommonParent({ from, to }: Edge): string {
  const [left = [], right = []] = [from, to].map((id) => id.split(".").slice(0, -1));
  const split = left.findIndex((key, at) => key !== right[at]);
  return (split < 0 ? left : left.slice(0, split)).join(".");
}

function drawLines(parent: string, states: State[], edges: Edge[]): string[] {
  return [
    ...states.flatMap(({ id, name, description, states }) => {
      const head = `state "${name}" as ${toMermaidId(id)}`;
      if (states.length > 0) return [`${head} {`, ...drawLines(id, states, edges), "}"];
      return description ? [head, `${toMermaidId(id)}: ${description}`] : head;
    }),
    ...states.filter(({ initial }) => initial).map(({ id }) => `[*] --> ${toMermaidId(id)}`),
    ...edges
      .filter((edge) => findCommonParent(edge) === parent)
      .map(({ from, to, label }) => `${toMermaidId(from)} --> ${toMermaidId(to)}: ${label}`),
    ...states.filter(({ final }) => final).map(({ id }) => `${toMermaidId(id)} --> [*]`),
  ].map(indent);
}

export const drawMermaid = (states: State[], edges: Edge[]): string =>
  ["stateDiagram-v2", ...drawLines("", states, edges), ""].join("\n");
