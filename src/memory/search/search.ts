import { findLatest } from "../corrections.ts";
import { splitWords } from "../fold.ts";
import { isCurrent } from "../notes.ts";
import type { Scopes } from "../scopes.ts";
import { type Matcher, planLiterals } from "./literals.ts";
import { type Reader, readFolded } from "./reader.ts";
import { type Corpus, matchTerms, openCorpus, type Ranking, rankByWords, type TermMatch } from "./words.ts";

export type SearchRequest = { query: string; scopes: Scopes; limit: number };

/** What is known of a query once its words have been looked up. `cover` is the ranking by words. */
export type WordMatches = { corpus: Corpus; terms: TermMatch[]; cover: Ranking };

/** Returns points to add to those for words, and more candidates. Returns nothing if it has no view of the query. */
export type MeaningRanker = (request: SearchRequest, words: WordMatches) => Promise<Ranking | undefined>;

/** A note's points, beside those for meaning. docs/memory.md explains the whole formula. */
const COVER_POINTS = 7;
const LABEL_POINTS = 3;
const LENGTH_PENALTY = 0.6;
const TYPICAL_LENGTH = 200;

/** So many of the best notes are read, to be ranked by their label and length too. */
const SHORTLIST = { words: 32, meaning: 160 };

/** Best first, and the newest first among equals. Score and id share one number, so that the sort is a native one. */
function sortByScore(ids: number[], score: (id: number) => number): number[] {
  const keys = new Float64Array(ids.length);
  ids.forEach((id, at) => {
    keys[at] = Math.round(Math.max(score(id), 0) * 1000) * 2 ** 32 + id;
  });
  keys.sort();
  return ids.map((_, at) => (keys[ids.length - 1 - at] ?? 0) % 2 ** 32);
}

/** Whether a note starts with a label that the query names, as `Ada (person): …` does for "where does Ada live?". */
function hasNamedLabel(folded: string, terms: TermMatch[]): boolean {
  const label = splitWords(/^[^:]{1,80}(?=: )/.exec(folded)?.[0] ?? "");
  return terms.some(({ word }) => label.includes(word));
}

/** Returns a function that puts any notes in order, best first. */
function createSorter(read: Reader, { terms, cover }: WordMatches, meaning: Ranking | undefined) {
  const score = (id: number): number => COVER_POINTS * (cover.scores[id] ?? 0) + (meaning?.scores[id] ?? 0);

  function scoreText(id: number, folded: string): number {
    // A long note holds many words by chance, and a very short one is close to any short query in the model's eyes.
    const chance = LENGTH_PENALTY * (cover.scores[id] ?? 0) * Math.log1p(folded.length / TYPICAL_LENGTH);
    const substance = meaning ? Math.log1p(Math.min(folded.length, TYPICAL_LENGTH)) : 0;
    return (hasNamedLabel(folded, terms) ? LABEL_POINTS : 0) - chance + substance;
  }

  return async (ids: number[]): Promise<number[]> => {
    const sorted = await read(() => sortByScore(ids, score));
    const shortlist = sorted.splice(0, meaning ? SHORTLIST.meaning : SHORTLIST.words);
    const final = new Map<number, number>();
    for await (const { id, folded } of readFolded(read, shortlist)) final.set(id, score(id) + scoreText(id, folded));
    return sortByScore(shortlist, (id) => final.get(id) ?? 0).concat(sorted);
  };
}

/** The ids of the best current notes: literal matches first, then the rest by words and, given a ranker, by meaning. */
export async function searchNotes(
  read: Reader,
  request: SearchRequest,
  rankByMeaning?: MeaningRanker,
): Promise<number[]> {
  const query = request.query.toWellFormed();
  const corpus = await read((store) => openCorpus(store, request.scopes));
  const terms = await matchTerms(read, corpus, query);
  const words = { corpus, terms, cover: await rankByWords(read, corpus, terms) };
  const meaning = await rankByMeaning?.({ ...request, query }, words);
  const sort = createSorter(read, words, meaning);

  const hits = new Set<number>();
  const latestNotes = new Map<number, number>();

  async function collect({ find, holds }: Matcher): Promise<void> {
    if (hits.size >= request.limit) return;
    const candidates = (await find(read)).filter((id) => corpus.includes(id) && !hits.has(id));
    for await (const { id, folded } of readFolded(read, await sort(candidates))) {
      if (!holds(folded)) continue;
      await read((store) => {
        const latest = findLatest(store, id, latestNotes);
        if (isCurrent(store, latest)) hits.add(latest);
      });
      if (hits.size >= request.limit) return;
    }
  }

  const { first, lastResort } = planLiterals(query);
  for (const literal of first) await collect(literal);
  await collect({ find: async () => (meaning ?? words.cover).candidates, holds: () => true });
  if (lastResort && hits.size === 0) await collect(lastResort);
  return [...hits];
}
