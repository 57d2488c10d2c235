import { byteLength, clipText } from "../base/clip.ts";
import type { Message } from "../store/messages.ts";
import type { HistoryTurn } from "./history.ts";

/** There is no tokenizer for every model. History is fitted by the cautious figure, and a prompt is refused by the generous one. */
export const BYTES_PER_TOKEN = { cautious: 3, generous: 4 };

/** What a message costs beyond its text, and what an image costs, in bytes of text. */
const MESSAGE_BYTES = 16;
const IMAGE_BYTES = 5000;
const MIN_RESULT_BYTES = 200;

export type FittedTurns = {
  /** Newest first. The current turn is always there. */
  turns: HistoryTurn[];
  /** Whether older turns had to be left out. */
  isCut: boolean;
};

function measureMessage(message: Message): number {
  const text = message.role === "assistant" && message.parts ? JSON.stringify(message.parts) : message.text;
  return MESSAGE_BYTES + byteLength(text) + (message.role === "tool" ? (message.images?.length ?? 0) * IMAGE_BYTES : 0);
}

export const measureMessages = (messages: Message[]): number =>
  messages.reduce((sum, message) => sum + measureMessage(message), 0);

/** Clips a turn's tool results, the longest first, until it fits or they can get no shorter. */
function clipTurn(turn: HistoryTurn, bytes: number): HistoryTurn {
  let clipped = turn;
  for (
    let cap = bytes;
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

/** Takes the current turn, and as many whole turns before it as fit in `bytes`. It reads no more than that. */
export function fitTurns(newestFirst: Iterable<HistoryTurn>, bytes: number): FittedTurns {
  const turns: HistoryTurn[] = [];
  let room = bytes;
  for (const whole of newestFirst) {
    const isCurrent = turns.length === 0;
    // The latest turn is the one that a prompt most likely refers to, so it stays whole if it can.
    const staysWhole = turns.length === 1 && measureMessages(whole) <= room;
    const turn = staysWhole ? whole : clipTurn(whole, isCurrent ? Math.max(bytes, 1) : Math.floor(bytes / 2));
    // Even an empty turn takes room, so that the window bounds how far back we read.
    room -= measureMessages(turn) || MESSAGE_BYTES;
    if (room < 0 && !isCurrent) return { turns, isCut: true };
    if (turn.length > 0) turns.push(turn);
  }
  return { turns, isCut: false };
}

/**
 * The messages to send, oldest first. A history that is cut starts at the turn with the lowest hash in its oldest
 * quarter, so that the cut rarely moves and the provider's prompt cache stays valid.
 */
export function toRequestMessages({ turns, isCut }: FittedTurns): Message[] {
  const oldestFirst = turns.toReversed();
  const candidates = isCut ? oldestFirst.slice(0, Math.ceil(turns.length / 4)) : [];
  const hashes = candidates.map(([prompt]) => Bun.hash.xxHash32(String(prompt?.id)));
  const lowest = hashes.reduce((best, hash) => Math.min(best, hash), Infinity);
  return oldestFirst.slice(Math.max(0, hashes.indexOf(lowest))).flat();
}
