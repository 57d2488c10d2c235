// The turns on the page, and the words for what they hold.

import type { Replay, Replays } from "../../replay.ts";
import type { Step } from "../../steps.ts";
import { getElement } from "./dom.mts";

export const { turns, total, writtenAt, reasons }: Replays = JSON.parse(getElement("replays").textContent);

const getRequestKey = ({ id, firstTurnId }: Replay): number => firstTurnId ?? id;
const turnsByRequest = Map.groupBy(turns, getRequestKey);

/** The turns on this page that one request started, this turn among them. Only `agent_ask` starts several. */
export const listRequestTurns = (turn: Replay): Replay[] => turnsByRequest.get(getRequestKey(turn)) ?? [];

/** The turn's outcome, followed by what stood out on the way. Each is a tag in the list, and a filter. */
export const listTags = ({ status, remarks }: Replay): string[] => [
  ...new Set([status, ...remarks.flatMap(({ tag }) => tag ?? [])]),
];

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 4 });

export const formatDate = (seconds: number): string => dates.format(seconds * 1000);
export const formatCount = new Intl.NumberFormat().format;
export const formatTitle = ({ title }: Replay): string => title || "Untitled session";
export const formatState = (state: string): string => state.replace("running.", "");
export const formatTag = (tag: string): string => tag.replace("-", " ");
export const formatPosition = ({ position, sessionTurns }: Replay): string => `turn ${position} of ${sessionTurns}`;

/** A cost that is not known is left blank, and one that comes from list prices starts with `~`. */
export function formatCost({ cost, estimated }: Replay): string {
  if (cost === undefined) return "";
  return `${estimated ? "~" : ""}${cost > 0 && cost < 0.0001 ? "< $0.0001" : dollars.format(cost)}`;
}

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** A time whose end was not recorded is only a lower bound. */
export function formatSpan({ ms = 0, isOpen }: { ms?: number; isOpen?: boolean }): string {
  if (!isOpen) return formatDuration(ms);
  return ms > 0 ? `≥ ${formatDuration(ms)}` : "unknown";
}

export const isUnfinished = ({ status }: Replay): boolean => status === "interrupted" || status === "running";
export const formatTurnSpan = (turn: Replay): string => formatSpan({ ms: turn.ms, isOpen: isUnfinished(turn) });

/** The classes that give a step its colour: its state's, unless it stands out. */
export function getStepClasses({ state, tone = "plain", isWait }: Step): string {
  return isWait ? "waiting" : `in-${formatState(state).split(".")[0]}${tone === "plain" ? "" : ` ${tone}`}`;
}
