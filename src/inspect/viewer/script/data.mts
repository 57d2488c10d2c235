import type { Replay, Replays } from "../../replay.ts";
import { getElement } from "./dom.mts";

export const { turns, total, writtenAt, reasons }: Replays = JSON.parse(getElement("replays").textContent);

const getRequestKey = ({ id, firstTurnId }: Replay): number => firstTurnId ?? id;
const turnsByRequest = Map.groupBy(turns, getRequestKey);

/** The turns on this page that one request started, this turn among them. Only `agent_ask` starts several. */
export const listRequestTurns = (turn: Replay): Replay[] => turnsByRequest.get(getRequestKey(turn)) ?? [];

/** Returns the turn's outcome, followed by what went wrong with its calls. Each is a tag in the list, and a filter. */
export function listTags({ status, steps }: Replay): string[] {
  const tags: string[] = [status];
  if (steps.some(({ tone }) => tone === "denied")) tags.push("refused");
  if (steps.some(({ tone, state }) => tone === "error" && state === "running.next")) tags.push("tool-error");
  return tags;
}
