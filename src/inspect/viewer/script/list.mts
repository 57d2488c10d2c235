import type { Replay } from "../../replay.ts";
import {
  formatCost,
  formatDate,
  formatPosition,
  formatTag,
  formatTitle,
  formatTurnSpan,
  listRequestTurns,
  listTags,
} from "./data.mts";
import { createButton, createElement, getElement, markCurrentRow } from "./dom.mts";
import { createBar } from "./timeline.mts";

const list = getElement("turns");
let rows = new Map<Replay | undefined, HTMLElement>();

export const createTag = (tag: string): HTMLElement => createElement("span", `tag is-${tag}`, formatTag(tag));

/** A thousand rows can hold tens of thousands of bars, so each row gets its own as it comes into view. */
const undrawn = new Map<Element, Replay>();
const stripWatcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
    const turn = undrawn.get(target);
    if (turn) target.append(...turn.steps.map((step, index) => createBar(turn, step, index)));
    undrawn.delete(target);
  }
});

function createRow(turn: Replay, onChoose: (turn: Replay) => void): HTMLElement {
  const position = createElement("span", "position soft", turn.sessionTurns > 1 ? formatPosition(turn) : "");
  const strip = createElement("span", "strip");
  undrawn.set(strip, turn);
  stripWatcher.observe(strip);
  const row = createButton(
    "turn",
    () => onChoose(turn),
    createElement("bdi", "name", formatTitle(turn)),
    createElement("span", "soft", formatTurnSpan(turn)),
    createElement("span", "who soft", [turn.agent, turn.model, turn.client].filter(Boolean).join(" · ")),
    createElement("span", "cost soft", formatCost(turn)),
    createElement("time", "soft", formatDate(turn.startedAt)),
    createElement("span", "soft", `#${turn.id}`),
    createElement("span", "tags", ...listTags(turn).map(createTag), position),
    strip,
  );
  return Object.assign(row, { tabIndex: -1 });
}

/** Lists these turns. Those that one `agent_ask` started are framed together. */
export function showList(listed: Replay[], onChoose: (turn: Replay) => void): void {
  stripWatcher.disconnect();
  undrawn.clear();
  rows = new Map(listed.map((turn) => [turn, createRow(turn, onChoose)]));
  const entries = [...Map.groupBy(listed, listRequestTurns)].flatMap(([requestTurns, shown]) => {
    const shownRows = shown.flatMap((turn) => rows.get(turn) ?? []);
    if (requestTurns.length === 1) return shownRows;
    return createElement("div", "request", createElement("p", "soft", "Asked together"), ...shownRows);
  });
  list.replaceChildren(...entries);
}

export const markTurn = (turn: Replay | undefined): void => markCurrentRow(list, rows.get(turn));
