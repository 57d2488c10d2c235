import type { Attachment } from "../store/attachments.ts";
import type { Store } from "../store/database.ts";
import { type Message, readBranch } from "../store/messages.ts";
import { findSession } from "../store/sessions.ts";
import { hasRunTool, readFailureCode, readTurnStatus } from "../store/turns.ts";

/** A turn's messages, oldest first. The first is its prompt. */
export type HistoryTurn = { messages: Message[]; isAnswered: boolean };

/** The codes of the failures that say nothing against the prompt, so that "try again" may well work. */
const PASSING_FAILURE = /^(HTTP_(408|429|5\d\d)|PROVIDER_ERROR|CONNECTION_LOST|MODEL_IDLE|TIME_LIMIT)$/;

const isWorthRetrying = (store: Store, turnId: number): boolean =>
  PASSING_FAILURE.test(readFailureCode(store, turnId) ?? "");

export const getAttachments = (message?: Message): Attachment[] =>
  message?.role === "user" ? (message.attachments ?? []) : [];

const getContent = (part: Attachment): string => (part.type === "text" ? part.text : part.data);

/** Whether the next prompt says the same, and brings every attachment again. */
function isRepeated(prompt: Message, next: Message | undefined): boolean {
  if (prompt.text !== next?.text) return false;
  const contents = new Set(getAttachments(next).map(getContent));
  return getAttachments(prompt).every((part) => contents.has(getContent(part)));
}

/** Whether the turn failed in such a way that no later request holds it, whatever is asked next. */
export const isRejected = (store: Store, sessionId: string, turnId: number): boolean =>
  readTurnStatus(store, turnId) === "failed" &&
  !isWorthRetrying(store, turnId) &&
  !hasRunTool(store, sessionId, turnId);

/** Whether the model should not see a turn that has no answer. `steps` are the messages after its prompt. */
function isLeftOut(store: Store, prompt: Message, steps: Message[], next: Message | undefined): boolean {
  // A client that gives up and tries again would otherwise send a long prompt twice.
  if (readTurnStatus(store, prompt.turnId) !== "failed")
    return steps.length === 1 && /^\[(cancelled|interrupted)\]$/.test(steps[0]?.text ?? "") && isRepeated(prompt, next);
  if (steps.some((message) => message.role === "tool" && message.ran)) return false;
  // One prompt that the provider rejects would otherwise fail every turn after it.
  return !isWorthRetrying(store, prompt.turnId) || isRepeated(prompt, next);
}

/**
 * The turns of the session's active branch that follow the message `afterId`, newest first. They are read as they are
 * consumed. A turn that the model should not see comes empty.
 */
export function* readHistory(store: Store, sessionId: string, afterId = 0): Generator<HistoryTurn> {
  let steps: Message[] = [];
  let next: Message | undefined;
  for (const message of readBranch(store, findSession(store, sessionId)?.head ?? null)) {
    if (message.id <= afterId) return;
    if (message.role !== "user") {
      steps.unshift(message);
      continue;
    }
    const isAnswered = readTurnStatus(store, message.turnId) === "answered";
    yield { messages: !isAnswered && isLeftOut(store, message, steps, next) ? [] : [message, ...steps], isAnswered };
    next = message;
    steps = [];
  }
}

/**
 * Returns a function to map messages with. It puts a note in place of each file of these types whose content is what
 * it was in the last message that had it.
 */
export function createDeduplicator(...types: Attachment["type"][]): (message: Message) => Message {
  const contents = new Map<string, string>();
  function dropIfSeen(part: Attachment): Attachment {
    const name = part.path ?? (part.changedFiles && "The diff");
    if (!name || !types.includes(part.type)) return part;
    const isSeen = contents.get(name) === getContent(part);
    contents.set(name, getContent(part));
    return isSeen
      ? { type: "text", text: `[${name} is attached here too, unchanged, and is shown only once]\n\n` }
      : part;
  }
  return (message) =>
    message.role === "user" && message.attachments
      ? { ...message, attachments: message.attachments.map(dropIfSeen) }
      : message;
}
