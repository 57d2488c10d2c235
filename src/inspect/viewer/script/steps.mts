import type { Step } from "../../steps.ts";
import { formatDuration, formatSpan, formatState, getStepClasses, reasons } from "./data.mts";
import { createButton, createElement, getElement, markCurrentRow, wrapName } from "./dom.mts";

const list = getElement("steps");

function createRow(step: Step, onclick: () => void): HTMLElement {
  const { state, reason, tone } = step;
  const [name, detail] = step.isWait ? ["waiting", "for the store"] : [formatState(state), step.tool ?? ""];
  const row = createButton(
    `step ${getStepClasses(step)}`,
    onclick,
    createElement("span", "", `${name} `, createElement("span", "soft", ...wrapName(detail))),
    createElement("span", "soft", state === "done" ? "" : formatSpan(step)),
    tone && reason ? createElement("code", "", ...wrapName(reason)) : "",
  );
  return Object.assign(row, { tabIndex: -1 });
}

export function showSteps(steps: Step[], jumpToStep: (index: number) => void): void {
  list.replaceChildren(...steps.map((step, index) => createRow(step, () => jumpToStep(index))));
}

/** Describes the current step, and marks it in the list. */
export function markStep(step: Step, index: number): void {
  const { state, event, tool, reason } = step;
  const terms = Object.entries({ state, event, tool, reason }).flatMap(([term, value]) =>
    value ? [createElement("dt", "soft", term), createElement("dd", term, ...wrapName(value))] : [],
  );
  getElement("now").className = getStepClasses(step);
  getElement("now").replaceChildren(...terms, reason ? createElement("dd", "why soft", reasons[reason] ?? "") : "");
  getElement("position").textContent = `${index + 1} of ${list.children.length}\nat ${formatDuration(step.at)}`;
  markCurrentRow(list, list.querySelectorAll("button")[index]);
}
