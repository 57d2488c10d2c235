import type { Replay } from "../../replay.ts";
import type { View } from "./address.mts";
import { listTags, turns } from "./data.mts";
import { createButton, createElement, getElement } from "./dom.mts";
import { formatCount, formatTag, formatTitle } from "./format.mts";

export type Filters = Pick<View, "filter" | "session">;

export const NO_FILTERS: Filters = { filter: "all", session: "" };

const FILTERS = [
  "all",
  "answered",
  "refused",
  "tool-error",
  "failed",
  "unsaved",
  "cancelled",
  "interrupted",
  "running",
];

const sessionMenu = getElement("session") as HTMLSelectElement;

export function filterTurns({ filter, session }: Filters): Replay[] {
  return turns.filter(
    (turn) => (session === "" || turn.sessionId === session) && (filter === "all" || listTags(turn).includes(filter)),
  );
}

export function createFilters(onChange: (change: Partial<Filters>) => void): void {
  for (const filter of FILTERS) {
    const chip = createButton(`is-${filter}`, () => onChange({ filter }));
    getElement("filters").append(Object.assign(chip, { value: filter }));
  }
  const sessions = new Map(turns.map((turn) => [turn.sessionId, formatTitle(turn)]));
  const options = [...sessions].map(([id, title]) => new Option(`${title} (${id.slice(0, 12)})`, id));
  sessionMenu.append(new Option("All sessions", ""), ...options);
  sessionMenu.onchange = () => onChange({ session: sessionMenu.value });
}

/** A filter that no turn would pass is hidden, unless it is the chosen one. */
export function showFilters({ filter, session }: Filters): void {
  sessionMenu.value = session;
  for (const chip of getElement("filters").querySelectorAll("button")) {
    const count = filterTurns({ filter: chip.value, session }).length;
    chip.hidden = count === 0 && chip.value !== filter && chip.value !== "all";
    chip.ariaPressed = String(chip.value === filter);
    chip.replaceChildren(`${formatTag(chip.value)} `, createElement("b", "", formatCount(count)));
  }
}
