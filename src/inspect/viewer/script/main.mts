// The replay page's state and controls. The modules beside it each draw one part of the page.
import type { Replay } from "../../replay.ts";
import { readView, type View, writeView } from "./address.mts";
import { lightStep, markPath } from "./chart.mts";
import { total, turns, writtenAt } from "./data.mts";
import { getElement } from "./dom.mts";
import { createFilters, type Filters, filterTurns, NO_FILTERS, showFilters } from "./filters.mts";
import { formatCount, formatDate } from "./format.mts";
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
  listed = filterTurns(Object.assign(view, change));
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
  window.scrollTo(0, 0);
  jumpToStep(view.step);
}

function chooseTurn(chosen: Replay | undefined): void {
  view.turnId = String(chosen?.id ?? "");
  view.step = 0;
  showTurn();
}

function chooseNeighbour(offset: number): void {
  const neighbour = listed[turn ? listed.indexOf(turn) + offset : 0];
  if (neighbour) chooseTurn(neighbour);
}

function changeFilters(change: Partial<Filters>): void {
  const getFiltersTop = (): number => getElement("filters").getBoundingClientRect().top;
  const top = getFiltersTop();
  applyFilters(change);
  if (turn && listed.includes(turn)) showTurn();
  else chooseTurn(listed[0]);
  // In a narrow window the filters are below the chart, and showing a turn has scrolled away from them.
  window.scrollBy(0, getFiltersTop() - top);
}

function followAddress(): void {
  applyFilters(Object.assign(view, readView()));
  if (view.turnId) showTurn();
  else chooseTurn(listed[0]);
}

const KEYS: Record<string, () => void> = {
  ArrowLeft: () => jumpToStep(view.step - 1),
  ArrowRight: () => jumpToStep(view.step + 1),
  Home: () => jumpToStep(0),
  End: () => jumpToStep(getLastStep()),
  ArrowUp: () => chooseNeighbour(-1),
  ArrowDown: () => chooseNeighbour(1),
  " ": togglePlay,
};

document.addEventListener("keydown", (event) => {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  const isForTarget = target instanceof HTMLSelectElement || (target instanceof HTMLButtonElement && key === " ");
  const action = KEYS[key];
  if (!action || isForTarget || altKey || ctrlKey || metaKey) return;
  event.preventDefault();
  action();
});
getElement("back").onclick = () => jumpToStep(view.step - 1);
getElement("forward").onclick = () => jumpToStep(view.step + 1);
getElement("play").onclick = togglePlay;
window.onhashchange = followAddress;

const extent =
  total > turns.length ? `The newest ${formatCount(turns.length)} of ${formatCount(total)} turns, as` : "As";
getElement("written").textContent = `${extent} of ${formatDate(writtenAt)}`;
document.body.classList.toggle("no-turns", turns.length === 0);
createFilters(changeFilters);
followAddress();
