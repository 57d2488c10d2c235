import type { Replay } from "../../replay.ts";
import type { View } from "./address.mts";
import { formatCount, formatDate, formatTag, formatTitle, listTags, turns } from "./data.mts";
import { createButton, createElement, getElement } from "./dom.mts";

export type Filters = Pick<View, "filter" | "session">;

export const NO_FILTERS: Filters = { filter: "all", session: "" };

/** The outcomes come first, in a fixed order, and then whatever other tags the turns have. */
const OUTCOMES = ["answered", "failed", "unsaved", "cancelled", "interrupted", "running"];
const FILTERS = new Set(["all", ...OUTCOMES, ...turns.flatMap(listTags)]);

const sessionMenu = getElement("session") as HTMLSelectElement;

export function filterTurns({ filter, session }: Filters): Replay[] {
  return turns.filter(
    (turn) => (session === "" || turn.sessionId === session) && (filter === "all" || listTags(turn).includes(filter)),
  );
}

/** Drops what no turn would pass: first the tag, and then the session too. */
export function relaxFilters({ filter, session }: Filters): Filters {
  const choices = [filter, "all"].map((each) => ({ filter: each, session }));
  return choices.find((choice) => filterTurns(choice).length > 0) ?? NO_FILTERS;
}

/** Sessions often share a title, so each is also named by its agent and the time of its latest turn. */
function createSessionOption(turn: Replay): HTMLOptionElement {
  const { agent, startedAt, sessionId } = turn;
  return new Option([formatTitle(turn), agent, formatDate(startedAt), sessionId.slice(0, 12)].join(" · "), sessionId);
}

export function createFilters(onChange: (change: Partial<Filters>) => void): void {
  for (const filter of FILTERS) {
    const chip = createButton(`is-${filter}`, () => onChange({ filter }));
    getElement("filters").append(Object.assign(chip, { value: filter }));
  }
  const sessions = Map.groupBy(turns, ({ sessionId }) => sessionId).values();
  const options = sessions.flatMap(([latest]) => (latest ? [createSessionOption(latest)] : []));
  sessionMenu.append(new Option("All sessions", ""), ...options);
  sessionMenu.onchange = () => {
    // With the focus, the menu would take the space bar that is meant to play.
    sessionMenu.blur();
    onChange({ session: sessionMenu.value });
  };
}

/** A filter that no turn would pass is hidden. */
export function showFilters({ filter, session }: Filters): void {
  sessionMenu.value = session;
  for (const chip of getElement("filters").querySelectorAll("button")) {
    const count = filterTurns({ filter: chip.value, session }).length;
    chip.hidden = count === 0;
    chip.ariaPressed = String(chip.value === filter);
    chip.replaceChildren(`${formatTag(chip.value)} `, createElement("b", "", formatCount(count)));
  }
}
