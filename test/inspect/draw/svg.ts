import type { Edge } from "../../../src/inspect/chart.ts";
import { BOXES, type Box, ROUTES, type Route, SHEET } from "./layout.ts";
import type { State } from "./states.ts";

type Point = { x: number; y: number };

// Helvetica, Arial and Liberation Sans have the same widths, so the labels fit wherever the chart is read.
const STYLE = `
.chart { --paper: #fff; --group: #f6f7f9; --box: #fff; --rule: #c4cad4; --ink: #1b2230; --soft: #596274; --wire: #848d9e;
  --denied: #a05500; --denied-wash: #fff4e0; --cancel: #c22a5b; --cancel-wash: #fff2f5;
  font: 13px Helvetica, Arial, "Liberation Sans", sans-serif; }
@media (prefers-color-scheme: dark) {
  .chart { --paper: #141821; --group: #1a1f2a; --box: #222938; --rule: #434d61; --ink: #e8ecf3; --soft: #a0aabc; --wire: #758096;
    --denied: #f5b04c; --denied-wash: #302512; --cancel: #ff85a9; --cancel-wash: #281922; }
}
.chart .paper { fill: var(--paper); }
.chart text { fill: var(--soft); }
.chart .state > rect { fill: var(--box); stroke: var(--rule); stroke-width: 1.25; }
.chart .group > rect { fill: var(--group); }
.chart .name { fill: var(--ink); font-size: 15px; font-weight: 700; }
.chart .description { font-size: 12px; }
.chart [data-state="awaiting-denied"] > rect { fill: var(--denied-wash); stroke: var(--denied); }
.chart [data-state="awaiting-denied"] > .name { fill: var(--denied); }
.chart [data-state="cancelling"] > rect { fill: var(--cancel-wash); stroke: var(--cancel); }
.chart [data-state="cancelling"] > .name { fill: var(--cancel); }
.chart .edge { color: var(--wire); }
.chart .wire { fill: none; stroke: currentColor; stroke-width: 1.25; }
.chart .tip { fill: currentColor; }
.chart .event { fill: var(--ink); }
`;

const LINE_HEIGHT = 15;
const CORNER_RADIUS = 10;
const TIP_LENGTH = 9;

const round = (value: number): number => Math.round(value * 10) / 10;
const formatPoint = ({ x, y }: Point): string => `${round(x)} ${round(y)}`;
const getDistance = (from: Point, to: Point): number => Math.hypot(to.x - from.x, to.y - from.y);
const getMiddle = ({ x, y, width, height }: Box): Point => ({ x: x + width / 2, y: y + height / 2 });

function moveToward(from: Point, to: Point, length: number): Point {
  const share = length / getDistance(from, to);
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function getBox(id: string): Box {
  if (BOXES[id]) return BOXES[id];
  throw new Error(`The state ${id} has no place on the chart. Add it to BOXES in test/inspect/draw/layout.ts.`);
}

function getPoint(points: Point[], index: number): Point {
  const point = points.at(index);
  if (!point) throw new Error("A route in test/inspect/draw/layout.ts has too few points.");
  return point;
}

export function parsePath(path: string): Point[] {
  const points: Point[] = [];
  for (const [, move, first, second] of path.matchAll(/([MLHV])([\d.]+)(?: ([\d.]+))?/g)) {
    if (move === "H") points.push({ ...getPoint(points, -1), x: Number(first) });
    else if (move === "V") points.push({ ...getPoint(points, -1), y: Number(first) });
    else points.push({ x: Number(first), y: Number(second) });
  }
  return points;
}

/** Where the line from the middle of `box` to `target` leaves the box. */
function findExit(box: Box, target: Point): Point {
  const middle = getMiddle(box);
  const share = Math.min(box.width / Math.abs(target.x - middle.x), box.height / Math.abs(target.y - middle.y)) / 2;
  return moveToward(middle, target, share * getDistance(middle, target));
}

function getRoute(id: string): Route {
  if (ROUTES[id]) return ROUTES[id];
  const [from, to = ""] = id.split("/");
  if (!from || from === to) throw new Error(`The arrow ${id} needs one of the ROUTES in test/inspect/draw/layout.ts.`);
  const [start, end] = [findExit(getBox(from), getMiddle(getBox(to))), findExit(getBox(to), getMiddle(getBox(from)))];
  return {
    path: `M${formatPoint(start)} L${formatPoint(end)}`,
    label: [round((start.x + end.x) / 2), round((start.y + end.y) / 2)],
  };
}

function drawWire(points: Point[]): string {
  const end = getPoint(points, -1);
  const base = moveToward(end, getPoint(points, -2), TIP_LENGTH);
  const corners = points.slice(1, -1).map((corner, at) => {
    const [before, after] = [at, at + 2].map((side) =>
      formatPoint(moveToward(corner, getPoint(points, side), CORNER_RADIUS)),
    );
    return `L${before}Q${formatPoint(corner)} ${after}`;
  });
  const wing = (side: number) =>
    formatPoint({ x: base.x + (end.y - base.y) * side, y: base.y - (end.x - base.x) * side });
  const wire = `<path class="wire" d="M${formatPoint(getPoint(points, 0))}${corners.join("")}L${formatPoint(base)}"/>`;
  return `${wire}<path class="tip" d="M${formatPoint(end)}L${wing(0.5)}L${wing(-0.5)}Z"/>`;
}

/** Transitions between the same two states share an arrow. */
function drawArrow([id, edges]: [string, Edge[]]): string {
  const { path, label = [0, 0], anchor = "middle", lines: wrapping } = getRoute(id);
  const labels = edges.map((edge, index) => (index < edges.length - 1 ? `${edge.label},` : edge.label));
  const lines =
    wrapping === "single" ? [labels.join(" ")] : wrapping === "words" ? labels.join(" ").split(" ") : labels;
  const words = lines.map((line, at) => {
    const y = label[1] + 4 + LINE_HEIGHT * (at - (lines.length - 1) / 2);
    const marked = line.replace(/^[^[]+/, '<tspan class="event">$&</tspan>');
    return `<text x="${label[0]}" y="${y}" text-anchor="${anchor}">${marked}</text>`;
  });
  return `<g class="edge" data-edge="${id}">${drawWire(parsePath(path))}${words.join("")}</g>`;
}

function drawStart(id: string): string {
  const points = parsePath(getRoute(`/${id}`).path);
  const dot = `<circle class="tip" cx="${getPoint(points, 0).x}" cy="${getPoint(points, 0).y}" r="4.5"/>`;
  return `<g class="edge" data-edge="/${id}">${dot}${drawWire(points)}</g>`;
}

function drawState({ id, name, description, initial, final, states }: State): string[] {
  const { x, y, width, height } = getBox(id);
  const frame = (inset: number) =>
    `<rect x="${x + inset}" y="${y + inset}" width="${width - 2 * inset}" height="${height - 2 * inset}" rx="${10 - inset}"/>`;
  const centred = (kind: string, down: number, words = "") =>
    words && `<text class="${kind}" x="${x + width / 2}" y="${y + down}" text-anchor="middle">${words}</text>`;
  const own =
    states.length > 0
      ? `<g class="state group" data-state="${id}">${frame(0)}<text class="name" x="${x + 14}" y="${y + 25}">${name}</text></g>`
      : `<g class="state" data-state="${id}">${frame(0)}${final ? frame(4) : ""}${centred("name", description ? 21 : 29, name)}${centred("description", 38, description)}</g>`;
  return [own, ...states.flatMap(drawState), ...(initial ? [drawStart(id)] : [])];
}

/** The chart on a sheet of its own, legible on any background. The replay page lights it by its `data-` attributes. */
export function drawSvg(states: State[], edges: Edge[]): string {
  const size = `width="${SHEET.width}" height="${SHEET.height}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" class="chart" ${size} viewBox="0 0 ${SHEET.width} ${SHEET.height}" role="img" aria-label="The turn machine">`,
    `<style>${STYLE}</style>`,
    `<rect class="paper" ${size} rx="12"/>`,
    ...states.flatMap(drawState),
    ...[...Map.groupBy(edges, ({ id }) => id)].map(drawArrow),
    "</svg>\n",
  ].join("\n");
}
