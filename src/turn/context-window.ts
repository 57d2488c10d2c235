import { byteLength, clipText } from "../base/clip.ts";
import type { Attachment } from "../store/attachments.ts";
import type { Message } from "../store/messages.ts";
import { createDeduplicator, getAttachments, type HistoryTurn } from "./history.ts";

/** What a message costs beyond its text, and what an image costs, in bytes of text. */
const MESSAGE_BYTES = 16;
const IMAGE_BYTES = 5000;
const MIN_RESULT_BYTES = 200;

/** How many turns without an answer may lie between a follow-up and the answer that it follows up. */
const MAX_UNANSWERED_TURNS = 3;

/** A turn that is left out takes no room, so this bounds how far back we read among such turns. */
const MAX_LEFT_OUT_TURNS = 500;

/** The sizes, in bytes, that a request's messages are fitted to. */
export type Budget = {
  /** Older turns are sent while the messages fit this. */
  room: number;
  /** The current turn is accepted, and later kept as the latest one, if it fits this. */
  limit: number;
  /** By this much, and by its answer, the latest turn may take a follow-up beyond `limit`. It is 0 where `limit` is final. */
  followUp: number;
};

export type FittedTurns = {
  /** Newest first. The current turn is always there. */
  turns: Message[][];
  /** For each turn, the size that it has together with the newer ones. */
  sizes: number[];
  /** How many of them are recent: the current turn, and those back to the latest answer. */
  recentCount: number;
  /** Whether older turns had to be left out. */
  isCut: boolean;
};

export const measureAttachment = (part: Attachment): number =>
  part.type === "text" ? byteLength(part.text) : IMAGE_BYTES;

function measureMessage(message: Message): number {
  const text = message.role === "assistant" && message.parts ? JSON.stringify(message.parts) : message.text;
  const attached = getAttachments(message).reduce((sum, part) => sum + measureAttachment(part), 0);
  const images = message.role === "tool" ? (message.images?.length ?? 0) : 0;
  return MESSAGE_BYTES + byteLength(text) + attached + images * IMAGE_BYTES;
}

export const measureMessages = (messages: Message[]): number =>
  messages.reduce((sum, message) => sum + measureMessage(message), 0);

/** Clips a turn's tool results, the longest first, until it fits or they can get no shorter. */
function clipTurn(turn: Message[], bytes: number): Message[] {
  let clipped = turn;
  for (
    let cap = Math.max(bytes, 1);
    measureMessages(clipped) > bytes && cap > 0;
    cap = cap > MIN_RESULT_BYTES ? Math.floor(cap * 0.75) : 0
  ) {
    clipped = turn.map((message) => {
      if (message.role !== "tool" || measureMessage(message) <= Math.max(cap, MIN_RESULT_BYTES)) return message;
      const note = message.images?.length ? "\n[image left out: no room in the context window]" : "";
      return { ...message, text: clipText(message.text, Math.max(cap, MIN_RESULT_BYTES)) + note, images: [] };
    });
  }
  return clipped;
}

/** A result may be dense, so results take only three quarters of what the rest of their turn leaves of the limit. */
export function clipCurrentTurn(turn: Message[], limit: number): Message[] {
  const rest = measureMessages(turn.filter(({ role }) => role !== "tool"));
  return clipTurn(turn, Math.floor(rest + 0.75 * (limit - rest)));
}

/** Takes as many whole turns before the current one as fit. `earlier` comes newest first, and no more of it is read. */
export function fitTurns(current: Message[], earlier: Iterable<HistoryTurn>, budget: Budget): FittedTurns {
  const turns = [current];
  const dropRepeatedFiles = createDeduplicator("text", "image");
  let size = measureMessages(current.map(dropRepeatedFiles));
  const sizes = [size];
  let recentLimit = budget.limit + budget.followUp;
  let recentCount = 1;
  let isRecent = true;
  let leftOutCount = 0;
  for (const { messages, isAnswered } of earlier) {
    if (messages.length === 0 && ++leftOutCount <= MAX_LEFT_OUT_TURNS) continue;
    // A file that a newer turn has too takes no more room.
    const prompt = messages.slice(0, 1);
    size -= measureMessages(prompt) - measureMessages(prompt.map(dropRepeatedFiles));
    if (isRecent && budget.followUp) recentLimit += measureMessages(messages.slice(-1));
    const free = (isRecent ? recentLimit : budget.room) - size;
    // A prompt most likely refers to the recent turns, so they stay whole if they can.
    const turn =
      isRecent && measureMessages(messages) <= free ? messages : clipTurn(messages, Math.floor(budget.room / 2));
    const bytes = measureMessages(turn);
    if (bytes > free || bytes === 0) return { turns, sizes, recentCount, isCut: true };
    size += bytes;
    turns.push(turn);
    sizes.push(size);
    if (isRecent) recentCount++;
    isRecent &&= !isAnswered && recentCount <= 1 + MAX_UNANSWERED_TURNS;
  }
  return { turns, sizes, recentCount, isCut: false };
}

/**
 * The messages to send, oldest first. A history that is cut starts at the turn with the lowest hash in its oldest
 * quarter, so that the cut rarely moves and the provider's prompt cache stays valid. For the same reason a repeated file
 * stays in its first place. An image stays in its last, as a request may have to do without its older images.
 */
export function toRequestMessages({ turns, recentCount, isCut }: FittedTurns): Message[] {
  const oldestFirst = turns.toReversed();
  const choices = isCut ? Math.min(Math.ceil(turns.length / 4), turns.length - recentCount + 1) : 0;
  const hashes = oldestFirst.slice(0, choices).map(([prompt]) => Bun.hash.xxHash32(String(prompt?.id)));
  const lowest = hashes.reduce((best, hash) => Math.min(best, hash), Infinity);
  const messages = oldestFirst.slice(Math.max(0, hashes.indexOf(lowest))).flat();
  return messages.map(createDeduplicator("text")).reverse().map(createDeduplicator("image")).reverse();
}
