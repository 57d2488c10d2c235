import { joinAttachments } from "../store/attachments.ts";
import type { Store } from "../store/database.ts";
import { type Message, readBranch } from "../store/messages.ts";
import { findSession } from "../store/sessions.ts";
import { readTurnStatus } from "../store/turns.ts";

/** A turn's messages, oldest first. The first is its prompt. */
export type HistoryTurn = Message[];

const isUnanswered = ([, closing, ...more]: HistoryTurn): boolean =>
  more.length === 0 && (closing?.text === "[cancelled]" || closing?.text === "[interrupted]");

/** The model gets the attached files as a part of the prompt, ahead of it. */
function withFiles(message: Message): Message {
  return message.role === "user" && message.attachments
    ? { ...message, text: joinAttachments(message.attachments) + message.text }
    : message;
}

function isLeftOut(store: Store, turn: HistoryTurn, prompt: Message, nextPrompt: string | undefined): boolean {
  const status = readTurnStatus(store, prompt.turnId);
  // One prompt that the provider rejects would otherwise fail every turn after it.
  if (status === "failed") return !turn.some((message) => message.role === "tool" && message.ran);
  // A client that gives up and tries again would otherwise send a long prompt twice.
  return status !== "answered" && isUnanswered(turn) && prompt.text === nextPrompt;
}

/**
 * The turns of the session's active branch that follow the message `afterId`, newest first. They are read as they are
 * consumed. A turn that the model should not see comes empty.
 */
export function* readHistory(store: Store, sessionId: string, afterId = 0): Generator<HistoryTurn> {
  let turn: HistoryTurn = [];
  let nextPrompt: string | undefined;
  for (const stored of readBranch(store, findSession(store, sessionId)?.head ?? null)) {
    if (stored.id <= afterId) return;
    const message = withFiles(stored);
    turn.unshift(message);
    if (message.role !== "user") continue;
    yield isLeftOut(store, turn, message, nextPrompt) ? [] : turn;
    nextPrompt = message.text;
    turn = [];
  }
}
