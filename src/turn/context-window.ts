import { byteLength, clipText } from "../base/clip.ts";
import type { Store } from "../store/database.ts";
import { type Message, readBranch } from "../store/messages.ts";
import { findSession } from "../store/sessions.ts";
import { readTurnStatus } from "../store/turns.ts";

/** What a message costs beyond its text, and what an image costs, in bytes of text. */
const MESSAGE_BYTES = 16;
const IMAGE_BYTES = 5000;
const SHORTEST_RESULT = 200;

function measureMessage(message: Message): number {
  const text = message.role === "assistant" && message.parts ? JSON.stringify(message.parts) : message.text;
  return MESSAGE_BYTES + byteLength(text) + (message.role === "tool" ? (message.images?.length ?? 0) * IMAGE_BYTES : 0);
}

export const measureMessages = (messages: Message[]): number =>
  messages.reduce((sum, message) => sum + measureMessage(message), 0);

/**
 * The turns of the session's active branch, newest first. A failed turn that ran no tool comes empty, or one
 * prompt that the provider rejects would fail every turn after it.
 */
export function* readTurns(store: Store, sessionId: string): Generator<Message[]> {
  let turn: Message[] = [];
  for (const message of readBranch(store, findSession(store, sessionId)?.head ?? null)) {
    turn.unshift(message);
    if (message.role !== "user") continue;
    const ranTool = turn.some((message) => message.role === "tool" && message.ran);
    yield ranTool || readTurnStatus(store, message.turnId) !== "failed" ? turn : [];
    turn = [];
  }
}

/** Clips a turn's tool results, the longest first, until it fits or they can get no shorter. */
function clipTurn(turn: Message[], bytes: number): Message[] {
  let clipped = turn;
  for (let cap = bytes; measureMessages(clipped) > bytes && cap >= SHORTEST_RESULT; cap = Math.floor(cap * 0.75)) {
    clipped = turn.map((message) => {
      if (message.role !== "tool" || measureMessage(message) <= cap) return message;
      const note = message.images?.length ? "\n[image left out: no room in the context window]" : "";
      return { ...message, text: clipText(message.text, cap) + note, images: [] };
    });
  }
  return clipped;
}

/**
 * Where to start among the turns that fit. Always taking the oldest would shift the request's prefix with every turn
 * and defeat the provider's cache. The least hash in the oldest quarter stays the least for many turns on end.
 */
function steadyStart(turns: Message[][]): number {
  const hashes = turns.slice(0, Math.ceil(turns.length / 4)).map(([prompt]) => Bun.hash.xxHash32(String(prompt?.id)));
  return hashes.reduce((best, hash, at) => (hash < (hashes[best] as number) ? at : best), 0);
}

/** The messages to send, oldest first: the current turn, and as many whole turns before it as fit in `bytes`. */
export function fitContext(newestFirst: Iterable<Message[]>, bytes: number): Message[] {
  const kept: Message[][] = [];
  let room = bytes;
  for (const whole of newestFirst) {
    const isCurrent = kept.length === 0;
    const turn = clipTurn(whole, isCurrent ? bytes : Math.floor(bytes / 2));
    // Even an empty turn takes room, so that the window bounds how far back we read.
    room -= measureMessages(turn) || MESSAGE_BYTES;
    if (room < 0 && !isCurrent) return kept.reverse().slice(steadyStart(kept)).flat();
    if (turn.length > 0) kept.push(turn);
  }
  return kept.reverse().flat();
}
