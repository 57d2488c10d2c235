import { createSession } from "../../src/store/sessions.ts";
import { finishTurn, openTurn } from "../../src/store/turns.ts";

const COMMONEST = "the of and to a in is it for that on with as we be at by this from or".split(" ");
const SYLLABLES = [..."bdfgklmnprtvz"].flatMap((consonant) => [..."aiou"].map((vowel) => consonant + vowel));
const VOCABULARY = 20_000;

/** The word of that rank by frequency: English's commonest, and then made-up ones of three syllables. */
export function word(rank: number): string {
  const code = rank * 7919;
  const syllable = (place) => SYLLABLES[Math.floor(code / SYLLABLES.length ** place) % SYLLABLES.length];
  return COMMONEST[rank - 1] ?? [0, 1, 2].map(syllable).join("");
}

/** The same text for the same seed. As in real text, a word's frequency falls with its rank (Zipf's law). */
export function prose(seed: number, words: number): string {
  const uniform = (at) => Bun.hash.xxHash32(`${seed} ${at}`) / 2 ** 32;
  return Array.from({ length: words }, (_, at) => word(Math.floor(VOCABULARY ** uniform(at)))).join(" ");
}

/** Stores a session of answered turns, through the functions that a real turn uses. `getText` takes a message's index. */
export function seedSession(store, turns: number, getText: (index: number) => string): string {
  const session = createSession(store, { agent: "main", source: "mcp", title: getText(0).slice(0, 60) });
  for (let count = 0; count < turns; count++) {
    const turn = openTurn(store, session, getText(2 * count), { client_id: "0123456789abcdef", request_id: count }, {});
    finishTurn(store, turn, { outcome: "answered", message: { role: "assistant", text: getText(2 * count + 1) } });
  }
  return session.id;
}
