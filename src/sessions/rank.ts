import type { Pacer } from "../base/async.ts";
import { foldText, splitWords } from "../search/fold.ts";
import { extractTerms, matchAny } from "../search/terms.ts";
import type { Store } from "../store/database.ts";
import { KEYS_PER_MESSAGE } from "./message-index.ts";

const MAX_PHRASE_WORDS = 32;

/** `keys` are those of the passages, best first. `isComplete` is false if older passages match too. */
type Ranking = { keys: number[]; isComplete: boolean };

type RankOptions = { query: string; sessionId?: string; maxCandidates: number; pace: Pacer };

function findNewestMatches(store: Store, match: string, sessionId: string | undefined, limit: number): number[] {
  const rows = store.all<{ key: number }>(
    `SELECT rowid AS key FROM message_words WHERE message_words MATCH ?1
     AND (?2 IS NULL OR rowid / ${KEYS_PER_MESSAGE} IN (SELECT id FROM messages WHERE session_id = ?2))
     ORDER BY rowid DESC LIMIT ?3`,
    match,
    sessionId,
    limit,
  );
  return rows.map(({ key }) => key);
}

/** The `+` makes SQLite scan the word's matches once. Without it, each key would be a full-text query of its own. */
function scoreMatches(store: Store, match: string, keys: string): { key: number; score: number }[] {
  return store.all(
    `SELECT rowid AS key, -bm25(message_words) AS score FROM message_words
     WHERE message_words MATCH ? AND +rowid IN (SELECT value FROM json_each(?))`,
    match,
    keys,
  );
}

/**
 * Ranks the passages that have the query as a phrase first, then those with all its words, then the rest, each by
 * BM25. Scoring every match of a common word would take long, so only the newest of each kind and word are ranked.
 */
export async function rankPassages(
  store: Store,
  { query, sessionId, maxCandidates, pace }: RankOptions,
): Promise<Ranking> {
  const words = extractTerms(query).map(({ forms, guesses }) => matchAny([...forms, ...guesses]));
  if (words.length === 0) return { keys: [], isComplete: true };
  const phrase = matchAny([splitWords(foldText(query)).slice(0, MAX_PHRASE_WORDS).join(" ")]);
  const allWords = words.map((word) => `(${word})`).join(" AND ");
  const kinds = [phrase, allWords, ...words];
  const limit = Math.ceil(maxCandidates / kinds.length);

  const candidates = new Map<number, { key: number; tier: number; score: number }>();
  let isComplete = true;
  for (const [index, match] of kinds.entries()) {
    await pace();
    const keys = await store.read(() => findNewestMatches(store, match, sessionId, limit));
    isComplete &&= keys.length < limit;
    for (const key of keys) if (!candidates.has(key)) candidates.set(key, { key, tier: Math.min(index, 2), score: 0 });
  }

  // BM25 is a sum over words, so they can be scored one at a time with pauses in between.
  const keys = JSON.stringify([...candidates.keys()]);
  for (const word of words) {
    await pace();
    for (const { key, score } of await store.read(() => scoreMatches(store, word, keys))) {
      const candidate = candidates.get(key);
      if (candidate) candidate.score += score;
    }
  }
  const ranked = [...candidates.values()].sort((a, b) => a.tier - b.tier || b.score - a.score || b.key - a.key);
  return { keys: ranked.map(({ key }) => key), isComplete };
}
