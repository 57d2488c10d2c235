import type { Step } from "../../steps.ts";
import { reasons } from "./data.mts";
import { createButton, createElement, getElement, markCurrentRow, wrapName } from "./dom.mts";
import { formatDuration, formatSpan, formatState, getStepClasses } from "./format.mts";

const list = getElement("steps");

function createRow(step: Step, onclick: () => void): HTMLElement {
  const { state, tool = "", reason, tone } = step;
  const row = createButton(
    `step ${getStepClasses(step)}`,
    onclick,
    createElement("span", "", `${formatState(state)} `, createElement("span", "soft", ...wrapName(tool))),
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
