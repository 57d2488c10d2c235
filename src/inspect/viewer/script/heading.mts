import type { Remark } from "../../remarks.ts";
import type { Replay } from "../../replay.ts";
import {
  formatCost,
  formatCount,
  formatDate,
  formatPosition,
  formatTitle,
  formatTurnSpan,
  listRequestTurns,
} from "./data.mts";
import { type Child, createButton, createElement, getElement } from "./dom.mts";
import { createTag } from "./list.mts";

type Actions = { chooseTurn(turn: Replay): void; jumpToStep(index: number): void };

const createFact = (term: string, ...value: Child[]): HTMLElement =>
  createElement("span", "", createElement("span", "soft", `${term} `), ...value);

function listFacts(turn: Replay, { chooseTurn }: Actions): Child[] {
  const { agent, model, client, inputTokens = 0, outputTokens = 0 } = turn;
  const others = listRequestTurns(turn)
    .filter((other) => other !== turn)
    .map((other) => createButton("link", () => chooseTurn(other), other.agent));
  return [
    createTag(turn.status),
    createElement("b", "", formatTurnSpan(turn)),
    createFact("agent", agent),
    model ? createFact("model", model) : "",
    createFact("client", client),
    inputTokens || outputTokens
      ? createFact("tokens", `${formatCount(inputTokens)} in, ${formatCount(outputTokens)} out`)
      : "",
    turn.cost === undefined ? "" : createFact(turn.estimated ? "estimated cost" : "cost", formatCost(turn)),
    others.length > 0 ? createFact("asked with", ...others) : "",
  ];
}

function createRemark({ tone, text, code, step }: Remark, { jumpToStep }: Actions): HTMLElement {
  const children = [code ? createElement("code", "", code) : "", text];
  if (step === undefined) return createElement("p", `remark ${tone}`, ...children);
  return createButton(`remark ${tone}`, () => jumpToStep(step), ...children);
}

export function showHeading(turn: Replay, actions: Actions): void {
  getElement("title").textContent = formatTitle(turn);
  getElement("subtitle").replaceChildren(
    `#${turn.id} · ${formatDate(turn.startedAt)} · ${formatPosition(turn)} in `,
    createElement("code", "", turn.sessionId),
  );
  getElement("facts").replaceChildren(...listFacts(turn, actions));
  getElement("remarks").replaceChildren(...turn.remarks.map((remark) => createRemark(remark, actions)));
}

function explainAbsence(turnId: string): string {
  if (turnId)
    return "The page holds only the turns that were newest when it was written. To see this one, run openprogram inspect --session ID with its session's id, which openprogram sessions list shows.";
  return "There are no turns yet. Send a prompt with prompt_send and run openprogram inspect again, or try openprogram demo.";
}

/** Says why no turn is shown. `turnId` is the one that a link asked for, if any. */
export function showAbsence(turnId: string): void {
  getElement("title").textContent = turnId ? `Turn ${turnId} is not on this page` : "The turn machine";
  getElement("subtitle").textContent = explainAbsence(turnId);
  getElement("facts").replaceChildren();
  getElement("remarks").replaceChildren();
}
