import type { Step } from "../../steps.ts";
import { getElement } from "./dom.mts";

const shapes = getElement("stage").querySelectorAll<SVGElement>("[data-state], [data-edge]");

const getShapeId = ({ dataset }: SVGElement): string => dataset.state ?? dataset.edge ?? "";

/** The ids of the shapes that a step touches: its state, that state's parent, and the arrows that led there. */
function listShapeIds({ state, edge = "", event }: Step): string[] {
  const [parent = state] = state.split(".");
  const ids = [state, parent, edge];
  // An initial state's arrow is taken along with the one into its parent.
  if (event === "prompt") return [...ids, `/${parent}`, `/${state}`];
  return edge.endsWith(`/${parent}`) ? [...ids, `/${state}`] : ids;
}

function markShapes(className: string, steps: Step[]): void {
  const ids = new Set(steps.flatMap(listShapeIds));
  for (const shape of shapes) shape.classList.toggle(className, ids.has(getShapeId(shape)));
}

export const markPath = (steps: Step[]): void => markShapes("visited", steps);

/** Lights the step's state and arrow, and scrolls no further than it takes to show that state. */
export function lightStep(step: Step | undefined): void {
  markShapes("lit", step ? [step] : []);
  getElement("stage").dataset.tone = step?.tone ?? "";
  const state = [...shapes].find((shape) => getShapeId(shape) === step?.state);
  state?.scrollIntoView({ block: "nearest", inline: "nearest" });
}
