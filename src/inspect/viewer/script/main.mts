// The replay page's state and controls. The modules beside it each draw one part of the page.
import type { Replay } from "../../replay.ts";
import { readView, rememberView, type View, writeView } from "./address.mts";
import { lightStep, markPath } from "./chart.mts";
import { formatCount, formatDate, total, turns, writtenAt } from "./data.mts";
import { getElement } from "./dom.mts";
import { createFilters, type Filters, filterTurns, NO_FILTERS, relaxFilters, showFilters } from "./filters.mts";
import { showAbsence, showHeading } from "./heading.mts";
import { markTurn, showList } from "./list.mts";
import { markStep, showSteps } from "./steps.mts";
import { movePlayhead, showTimeline } from "./timeline.mts";

const STEP_MS = 700;

const view: View = readView();
let listed: Replay[] = [];
let turn: Replay | undefined;
let player: number | undefined;

const getLastStep = (): number => (turn?.steps.length ?? 0) - 1;

function showStep(index: number): void {
  view.step = Math.max(0, Math.min(index, getLastStep()));
  writeView(view);
  const step = turn?.steps[view.step];
  lightStep(step);
  if (!turn || !step) return;
  markStep(step, view.step);
  movePlayhead(turn, step, view.step);
}

function pause(): void {
  clearInterval(player);
  player = undefined;
  getElement("play").textContent = "Play";
}

function play(): void {
  if (view.step === getLastStep()) showStep(0);
  getElement("play").textContent = "Pause";
  player = window.setInterval(() => {
    showStep(view.step + 1);
    if (view.step >= getLastStep()) pause();
  }, STEP_MS);
}

const togglePlay = (): void => (player === undefined ? play() : pause());

function jumpToStep(index: number): void {
  pause();
  showStep(index);
}

function applyFilters(change: Partial<Filters>): void {
  listed = filterTurns(Object.assign(view, relaxFilters({ ...view, ...change })));
  showFilters(view);
  showList(listed, chooseTurn);
}

/** Shows the turn that `view` names, or says why there is none. A turn that the filters hide lifts them. */
function showTurn(): void {
  turn = turns.find(({ id }) => String(id) === view.turnId);
  if (turn && !listed.includes(turn)) applyFilters(NO_FILTERS);
  const steps = turn?.steps ?? [];
  document.body.classList.toggle("no-steps", steps.length === 0);
  markTurn(turn);
  markPath(steps);
  if (turn) {
    showHeading(turn, { chooseTurn, jumpToStep });
    showSteps(steps, jumpToStep);
    showTimeline(turn, jumpToStep);
  } else showAbsence(view.turnId);
  getElement("title").scrollIntoView({ block: "nearest" });
  jumpToStep(view.step);
}

function openTurn(chosen: Replay | undefined): void {
  view.turnId = String(chosen?.id ?? "");
  view.step = 0;
  showTurn();
}

function chooseTurn(chosen: Replay): void {
  if (chosen !== turn) rememberView(view);
  openTurn(chosen);
}

/** The turns that a held key runs through stay out of the browser's history. */
function chooseNeighbour(offset: number, { repeat }: KeyboardEvent): void {
  const neighbour = listed[turn ? listed.indexOf(turn) + offset : 0];
  if (neighbour) (repeat ? openTurn : chooseTurn)(neighbour);
}

function showFiltered(change: Partial<Filters>, keepsTurn: () => boolean): void {
  applyFilters(change);
  if (keepsTurn()) showTurn();
  else openTurn(listed[0]);
  // In a narrow window the list is above the chart, and showing a turn has scrolled away from it.
  window.scrollTo(0, 0);
}

function changeFilters(change: Partial<Filters>): void {
  rememberView(view);
  showFiltered(change, () => turn !== undefined && listed.includes(turn));
}

const followAddress = (): void => showFiltered(Object.assign(view, readView()), () => view.turnId !== "");

const KEYS: Record<string, (event: KeyboardEvent) => void> = {
  ArrowLeft: () => jumpToStep(view.step - 1),
  ArrowRight: () => jumpToStep(view.step + 1),
  Home: () => jumpToStep(0),
  End: () => jumpToStep(getLastStep()),
  ArrowUp: (event) => chooseNeighbour(-1, event),
  ArrowDown: (event) => chooseNeighbour(1, event),
  " ": togglePlay,
};

document.addEventListener("keydown", (event) => {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  // The space bar presses the control that has the focus, unless that is a row which is chosen already.
  const isForTarget = key === " " && target instanceof Element && target.matches("select, button:not([aria-current])");
  const action = KEYS[key];
  if (!action || isForTarget || altKey || ctrlKey || metaKey) return;
  event.preventDefault();
  action(event);
});
// A button that was clicked gives up the focus, so that the space bar plays and does not press it again.
document.addEventListener("click", ({ detail }) => {
  if (detail > 0 && document.activeElement instanceof HTMLButtonElement) document.activeElement.blur();
});
getElement("back").onclick = () => jumpToStep(view.step - 1);
getElement("forward").onclick = () => jumpToStep(view.step + 1);
getElement("play").onclick = togglePlay;
window.onpopstate = followAddress;

const extent =
  total > turns.length ? `The newest ${formatCount(turns.length)} of ${formatCount(total)} turns, as` : "As";
getElement("written").textContent = `${extent} of ${formatDate(writtenAt)}`;
document.body.classList.toggle("no-turns", turns.length === 0);
createFilters(changeFilters);
followAddress();
