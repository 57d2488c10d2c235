import { foldText, splitWords } from "../search/fold.ts";
import { findMatches, MATCHES_PER_READ, matchAny, type Reader, selectIds, weighByRarity } from "../search/indexes.ts";
import { extractTerms } from "../search/terms.ts";
import { toMessageId } from "./message-index.ts";

const MAX_PHRASE_WORDS = 32;

/** BM25 is slow, so it is worked out for about this many times the passages that are asked for. */
const SHORTLIST_FACTOR = 10;

/** Each of these outweighs all that the words can add. */
const PHRASE_POINTS = 2e6;
const ALL_WORDS_POINTS = 1e6;

/** Points by a passage's key. */
type Scores = Map<number, number>;

type WordMatch = { keys: number[]; weight: number };

function addPoints(scores: Scores, keys: number[], points: number): void {
  for (const key of keys) scores.set(key, (scores.get(key) ?? 0) + points);
}

const findCutoff = (scores: Scores, count: number): number =>
  new Float64Array([...scores.values()]).sort().at(-count) ?? 0;

/** The keys of the best `count` and of all that tie with them, so that age excludes none. They are in ascending order. */
function listBest(scores: Scores, count: number): number[] {
  const least = findCutoff(scores, count);
  const keys: number[] = [];
  for (const [key, score] of scores) if (score >= least) keys.push(key);
  return keys.sort((a, b) => a - b);
}

/** Adds each word's weight, rarest first, and passes over passages that the words left could not lift among the best. */
async function selectByCoverage(read: Reader, scores: Scores, matches: WordMatch[], count: number): Promise<number[]> {
  let weightLeft = matches.reduce((sum, { weight }) => sum + weight, 0);
  for (const { keys, weight } of matches.sort((a, b) => b.weight - a.weight)) {
    const isTooLate = (await read(() => findCutoff(scores, count))) > weightLeft + 1e-6;
    addPoints(scores, isTooLate ? keys.filter((key) => scores.has(key)) : keys, weight);
    weightLeft -= weight;
  }
  return listBest(scores, count);
}

/** The `+` makes SQLite scan the word's matches once. Without it, each key would be a full-text query of its own. */
async function addBm25(read: Reader, scores: Scores, keys: number[], word: string): Promise<void> {
  const select = `SELECT rowid AS key, -bm25(message_words) AS score FROM message_words WHERE message_words MATCH ?
    AND rowid BETWEEN CAST(? AS INTEGER) AND CAST(? AS INTEGER) AND +rowid IN (SELECT value FROM json_each(?))`;
  for (let at = 0; at < keys.length; at += MATCHES_PER_READ) {
    const page = keys.slice(at, at + MATCHES_PER_READ);
    const rows = await read((store) =>
      store.all<{ key: number; score: number }>(select, word, page[0], page.at(-1), JSON.stringify(page)),
    );
    for (const { key, score } of rows) addPoints(scores, [key], score);
  }
}

/**
 * The keys of the best `count` passages: those that have the query as a phrase, then those with all its words, then
 * the rest. Those that hold most of the query, where a rare word counts for more, are ranked by BM25.
 */
export async function rankPassages(read: Reader, query: string, count: number, sessionId?: string): Promise<number[]> {
  const words = extractTerms(query).map(({ forms, guesses }) => `(${matchAny([...forms, ...guesses])})`);
  const phrase = matchAny([splitWords(foldText(query)).slice(0, MAX_PHRASE_WORDS).join(" ")]);
  const select = "SELECT id FROM messages WHERE session_id = ?";
  const messages = sessionId ? new Set(await read((store) => selectIds(store, select, sessionId))) : undefined;
  const [lastId = 0] = await read((store) => selectIds(store, "SELECT max(id) AS id FROM messages"));

  async function find(match: string): Promise<number[]> {
    const keys = await findMatches(read, "message_words", match);
    return messages ? keys.filter((key) => messages.has(toMessageId(key))) : keys;
  }

  const tiers: Scores = new Map();
  addPoints(tiers, await find(phrase), PHRASE_POINTS);
  addPoints(tiers, await find(words.join(" AND ")), ALL_WORDS_POINTS);
  const matches: WordMatch[] = [];
  for (const word of words) {
    const keys = await find(word);
    matches.push({ keys, weight: weighByRarity(keys.length, messages?.size ?? lastId) });
  }

  const shortlist = await selectByCoverage(read, new Map(tiers), matches, SHORTLIST_FACTOR * count);
  const scores: Scores = new Map(shortlist.map((key) => [key, tiers.get(key) ?? 0]));
  for (const word of words) await addBm25(read, scores, shortlist, word);
  // The sort is stable, so the newest comes first among equals.
  const best = listBest(scores, count).reverse();
  return best.sort((a, b) => (scores.get(b) ?? 0) - (scores.get(a) ?? 0)).slice(0, count);
}
