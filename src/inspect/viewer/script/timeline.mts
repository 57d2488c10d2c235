import type { Replay } from "../../replay.ts";
import type { Lane, Step } from "../../steps.ts";
import { formatSpan, getStepClasses, isUnfinished } from "./data.mts";
import { createElement, getElement, wrapName } from "./dom.mts";

const timeline = getElement("lanes");

const toPercent = (ms: number, turn: Replay): number => (100 * ms) / (turn.ms || 1);

function placeBar(turn: Replay, className: string, at: number, ms: number): HTMLElement {
  const bar = createElement("span", `bar ${className}`);
  bar.style.left = `${toPercent(at, turn)}%`;
  bar.style.width = `${toPercent(ms, turn)}%`;
  return bar;
}

/** A bar takes its colour from how its state was left, so that a call that failed is not drawn as a success. */
export function createBar(turn: Replay, step: Step, index: number): HTMLElement {
  const exit = turn.steps[index + 1]?.tone;
  const tone = exit === "error" || (exit === "denied" && step.state === "running.gate") ? exit : undefined;
  return placeBar(turn, `${getStepClasses({ ...step, tone })}${step.isOpen ? " open" : ""}`, step.at, step.ms ?? 0);
}

function createLane(turn: Replay, lane: Omit<Lane, "steps">, bars: HTMLElement[]): HTMLElement {
  // A share of a whole that is not known would mislead.
  const share = isUnfinished(turn) || lane.isOpen ? "" : `${Math.round(toPercent(lane.ms, turn))}%`;
  return createElement(
    "div",
    "lane",
    createElement("span", "label", lane.name, ...wrapName(lane.tool ? ` ${lane.tool}` : "")),
    createElement("span", "track", ...bars),
    createElement("span", "time", formatSpan(lane)),
    createElement("span", "soft", share),
  );
}

export function showTimeline(turn: Replay, jumpToStep: (index: number) => void): void {
  const bars = turn.steps.map((step, index) => {
    const bar = createBar(turn, step, index);
    bar.dataset.step = String(index);
    return Object.assign(bar, {
      title: `${step.isWait ? "waiting for the store" : step.state}: ${formatSpan(step)}`,
      onclick: () => jumpToStep(index),
    });
  });
  const { waitMs } = turn;
  timeline.replaceChildren(
    waitMs === undefined
      ? ""
      : createLane(turn, { name: "waiting to start", ms: waitMs }, [placeBar(turn, "waiting", 0, waitMs)]),
    ...turn.lanes.map((lane) => {
      const laneBars = lane.steps.flatMap((index) => bars[index] ?? []);
      return createLane(turn, lane, laneBars);
    }),
  );
}

export function movePlayhead(turn: Replay, step: Step, index: number): void {
  timeline.style.setProperty("--playhead", `${toPercent(step.at, turn)}%`);
  timeline.querySelector(".lit")?.classList.remove("lit");
  timeline.querySelector(`[data-step="${index}"]`)?.classList.add("lit");
}
