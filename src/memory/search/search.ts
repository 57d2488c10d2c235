import { splitWords } from "../../search/fold.ts";
import { type Reader, selectIds } from "../../search/indexes.ts";
import type { Store } from "../../store/database.ts";
import { findLatest } from "../corrections.ts";
import { isCurrent } from "../notes.ts";
import type { Scopes } from "../scopes.ts";
import { type Matcher, planLiterals } from "./literals.ts";
import { type FoldedNote, readAllFolded, readFolded } from "./reader.ts";
import { type Corpus, matchTerms, openCorpus, type Ranking, rankByWords, type TermMatch } from "./words.ts";

export type SearchRequest = {
  query: string;
  scopes: Scopes;
  limit: number;
  /** Only notes that were written at this time or later, in Unix seconds. */
  since?: number;
  /** Only notes that were written before this time. */
  until?: number;
};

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
function sortByScore(ids: number[], score: (id: number) => number): Uint32Array {
  const keys = new Float64Array(ids.length);
  for (let at = 0; at < ids.length; at++) {
    const id = ids[at] ?? 0;
    keys[at] = Math.round(score(id) * 1000) * 2 ** 32 + id;
  }
  // The conversion keeps the low 32 bits, which are the id.
  return new Uint32Array(keys.sort().reverse());
}

/** Whether a note starts with a label that the query names, as `Ada (person): …` does for "where does Ada live?". */
function hasNamedLabel(folded: string, terms: TermMatch[]): boolean {
  const label = /^[^:]{1,80}(?=: )/.exec(folded)?.[0];
  return label !== undefined && splitWords(label).some((each) => terms.some(({ word }) => word === each));
}

/** Reads notes best first, a page at a time. */
async function* readBestFirst(
  read: Reader,
  ids: number[],
  { terms, cover }: WordMatches,
  meaning: Ranking | undefined,
): AsyncGenerator<FoldedNote[]> {
  const score = (id: number): number => COVER_POINTS * (cover.scores[id] ?? 0) + (meaning?.scores[id] ?? 0);

  function scoreWithText({ id, folded }: FoldedNote): number {
    // A long note holds many words by chance, and a very short one is close to any short query in the model's eyes.
    const chance = LENGTH_PENALTY * (cover.scores[id] ?? 0) * Math.log1p(folded.length / TYPICAL_LENGTH);
    const substance = meaning ? Math.log1p(Math.min(folded.length, TYPICAL_LENGTH)) : 0;
    return score(id) + (hasNamedLabel(folded, terms) ? LABEL_POINTS : 0) - chance + substance;
  }

  const sorted = await read(() => sortByScore(ids, score));
  const length = meaning ? SHORTLIST.meaning : SHORTLIST.words;
  const shortlist = await readAllFolded(read, [...sorted.subarray(0, length)]);
  yield shortlist
    .map((note) => ({ note, points: scoreWithText(note) }))
    .sort((a, b) => b.points - a.points)
    .map(({ note }) => note);
  yield* readFolded(read, [...sorted.subarray(length)]);
}

/** The period applies to the hit, which may be the recent successor of an old note that matched. */
function readPeriod(store: Store, { since, until }: SearchRequest): (id: number) => boolean {
  if (since === undefined && until === undefined) return () => true;
  const select = "SELECT id FROM notes WHERE created_at >= ? AND created_at < ?";
  const ids = new Set(selectIds(store, select, since ?? -Number.MAX_VALUE, until ?? Number.MAX_VALUE));
  return (id) => ids.has(id);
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

  const isInPeriod = await read((store) => readPeriod(store, request));
  const hits = new Set<number>();
  const latestNotes = new Map<number, number>();

  function findCurrentSuccessor(store: Store, id: number): number | undefined {
    const latest = findLatest(store, id, latestNotes);
    return isCurrent(store, latest) ? latest : undefined;
  }

  async function collect({ find, holds }: Matcher): Promise<void> {
    if (hits.size >= request.limit) return;
    const candidates = corpus.filter(await find(read));
    if (candidates.every((id) => hits.has(id))) return;
    for await (const page of readBestFirst(read, candidates, words, meaning)) {
      for (const { id, folded, current } of page) {
        if (!holds(folded)) continue;
        const hit = current ? id : await read((store) => findCurrentSuccessor(store, id));
        if (hit && isInPeriod(hit) && hits.add(hit).size >= request.limit) return;
      }
    }
  }

  const { first, lastResort } = planLiterals(query);
  for (const literal of first) await collect(literal);
  await collect({ find: async () => (meaning ?? words.cover).candidates, holds: () => true });
  if (lastResort && hits.size === 0) await collect(lastResort);
  return [...hits];
}
