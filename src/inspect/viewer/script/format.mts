import type { Replay } from "../../replay.ts";
import type { Step } from "../../steps.ts";

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const formatDate = (seconds: number): string => dates.format(seconds * 1000);
export const formatCount = new Intl.NumberFormat().format;
export const formatTitle = ({ title }: Replay): string => title || "Untitled session";
export const formatState = (state: string): string => state.replace("running.", "");
export const formatTag = (tag: string): string => tag.replace("-", " ");
export const formatPosition = ({ position, sessionTurns }: Replay): string => `turn ${position} of ${sessionTurns}`;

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
export const getStepClasses = ({ state, tone = "plain" }: Step): string =>
  `in-${formatState(state).split(".")[0]}${tone === "plain" ? "" : ` ${tone}`}`;
