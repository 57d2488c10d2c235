import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type DirectedGraphNode, toDirectedGraph } from "xstate/graph";
import { turnMachine } from "../../machines/turn.ts";
import { EDGES } from "../../src/inspect/chart.ts";
import { BOXES, ROUTES } from "./draw/layout.ts";
import { drawMermaid } from "./draw/mermaid.ts";
import { STATES } from "./draw/states.ts";
import { drawSvg, parsePath } from "./draw/svg.ts";

const ROOT = join(import.meta.dir, "../..");

test.each([
  ["docs/turn-machine.svg", drawSvg],
  ["docs/turn-machine.mmd", drawMermaid],
])("%s is the machine as it is defined (UPDATE_DOCS=1 redraws it)", (path, draw) => {
  const drawn = draw(STATES, EDGES);
  if (process.env.UPDATE_DOCS === "1") writeFileSync(join(ROOT, path), drawn);
  expect(readFileSync(join(ROOT, path), "utf8")).toBe(drawn);
});

test("the chart has every state and transition that XState's own graph has", () => {
  const flatten = (node: DirectedGraphNode) => node.children.flatMap((child) => [child, ...flatten(child)]);
  const nodes = flatten(toDirectedGraph(turnMachine));
  const idOf = (stateNode) => stateNode.path.join(".");
  // That graph leaves out the transitions that have no event.
  const arrows = nodes
    .flatMap(({ edges, stateNode }) => [...edges.map(({ transition }) => transition), ...(stateNode.always ?? [])])
    .flatMap(({ source, target = [] }) => target.map((each) => `${idOf(source)}/${idOf(each)}`));
  const svg = drawSvg(STATES, EDGES);
  const drawn = (pattern: RegExp) => new Set([...svg.matchAll(pattern)].map(([, id]) => id));
  expect(drawn(/data-state="([^"]+)"/g)).toEqual(new Set(nodes.map(({ stateNode }) => idOf(stateNode))));
  expect(drawn(/data-edge="([^/"][^"]*)"/g)).toEqual(new Set(arrows));
});

test("the chart shows each guard's name and each state's description as the machine has them", () => {
  const svg = drawSvg(STATES, EDGES);
  for (const guard of Object.keys(turnMachine.implementations.guards)) expect(svg).toContain(`[${guard}]`);
  expect(svg).toContain(`>${turnMachine.getStateNodeById("turn.running.summarising").description}<`);
});

test("every arrow runs from the border of its source to the border of its target", () => {
  const touches = ({ x, y }, box) =>
    Math.max(box.x - x, x - box.x - box.width, box.y - y, y - box.y - box.height) === 0;
  const astray = Object.entries(ROUTES).filter(([id, { path }]) => {
    const [from, to] = id.split("/");
    const points = parsePath(path);
    return (from && !touches(points[0], BOXES[from])) || !touches(points.at(-1), BOXES[to]);
  });
  expect(astray).toEqual([]);
});

test("a new transition is drawn with no change to the layout, and a new state asks for its place", () => {
  const edge = { id: "running.recovering/running.stopping", label: "give up [tired]" };
  expect(drawSvg(STATES, [edge])).toMatch(/d="M440 460L535 460".*give up.*\[tired\]/);
  expect(() => drawSvg([{ ...STATES[0], id: "paused" }], [])).toThrow("The state paused has no place");
});

test("the machine imports only XState, and uses nothing of the runtime", () => {
  const source = ["turn", "setup", "types"]
    .map((name) => readFileSync(join(ROOT, `machines/${name}.ts`), "utf8"))
    .join("");
  expect(
    new Set([...source.matchAll(/\b(?:from|import)\s*\(?"([^.][^"]+|\.\.[^"]+)"/g)].map(([, name]) => name)),
  ).toEqual(new Set(["xstate"]));
  expect(source).not.toMatch(/\b(?:Bun|process)\.\w/);
});
