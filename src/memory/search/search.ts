import { splitWords } from "../../search/fold.ts";
import { type Reader, selectIds } from "../../search/indexes.ts";
import type { Store } from "../../store/database.ts";
import { findLatest } from "../corrections.ts";
import { IS_CURRENT, isCurrent } from "../notes.ts";
import type { Scopes } from "../scopes.ts";
import { type Matcher, planLiterals } from "./literals.ts";
import { matchWords, type Ranking, type TermMatch, type WordMatches } from "./words.ts";

export type SearchRequest = {
  query: string;
  scopes: Scopes;
  limit: number;
  /** Only notes that were written at this time or later, in Unix seconds. */
  since?: number;
  /** Only notes that were written before this time. */
  until?: number;
};

/** Returns points to add to those for words, and more candidates. Returns nothing if it has no view of the query. */
export type MeaningRanker = (request: SearchRequest, words: WordMatches) => Promise<Ranking | undefined>;

/** The points for holding the whole query, and for a label that it names whole. meaning/rank.ts has the others. */
const COVERAGE_POINTS = 7;
const LABEL_POINTS = 3;

/** The model finds a very short note close to any short query, so up to this length a longer one gets a bonus. */
const TYPICAL_LENGTH = 200;

/** So many of the best notes are read, to be ranked by their label and length too. */
const SHORTLIST = { words: 32, meaning: 160 };

const NOTES_PER_READ = 32;

/** Looking for a literal in a longer note can take a while, so it is a step of its own. */
const LONG_NOTE = 2000;

type FoldedNote = { id: number; folded: string; current: 0 | 1 };

function readFolded(store: Store, ids: number[]): FoldedNote[] {
  const select = `SELECT notes.id, folded, ${IS_CURRENT} AS current FROM json_each(?) CROSS JOIN notes ON notes.id = value`;
  return store.all(select, JSON.stringify(ids));
}

/** Best first, and the newest first among equals. Score and id share one number, so that the sort is a native one. */
function sortByScore(ids: number[], score: (id: number) => number): number[] {
  const keys = new Float64Array(ids.map((id) => Math.round(score(id) * 1000) * 2 ** 32 + id));
  // The conversion keeps the low 32 bits, which are the id.
  return [...new Uint32Array(keys.sort().reverse())];
}

/** A note may start with a label, as in `Ada (person): …`. This is the share of its words that the query names. */
function measureLabelMatch(folded: string, terms: TermMatch[]): number {
  const label = splitWords(/^[^:]{1,80}(?=: )/.exec(folded)?.[0] ?? "");
  return label.filter((each) => terms.some(({ word }) => word === each)).length / Math.max(label.length, 1);
}

/** Reads notes a page at a time, and no further than they are asked for. */
async function* readBestFirst(
  read: Reader,
  ids: number[],
  { terms, coverage }: WordMatches,
  meaning: Ranking | undefined,
): AsyncGenerator<FoldedNote[]> {
  const score = (id: number): number => COVERAGE_POINTS * (coverage.scores[id] ?? 0) + (meaning?.scores[id] ?? 0);
  const sorted = await read(() => sortByScore(ids, score));
  const shortlist = sorted.splice(0, meaning ? SHORTLIST.meaning : SHORTLIST.words);
  const rescored = (await read((store) => readFolded(store, shortlist))).map((note) => {
    const lengthBonus = meaning ? Math.log1p(Math.min(note.folded.length, TYPICAL_LENGTH)) : 0;
    return { note, points: score(note.id) + LABEL_POINTS * measureLabelMatch(note.folded, terms) + lengthBonus };
  });
  // Length costs no points, but where all else is equal the shorter note is more likely to be about the query.
  rescored.sort((a, b) => b.points - a.points || a.note.folded.length - b.note.folded.length);
  yield rescored.map(({ note }) => note);
  for (let at = 0; at < sorted.length; at += NOTES_PER_READ)
    yield await read((store) => readFolded(store, sorted.slice(at, at + NOTES_PER_READ)));
}

/** Tells the notes of the period. A replaced note passes too, as it stands for a successor that may be in it. */
function readPeriod(store: Store, { since, until }: SearchRequest): (id: number) => boolean {
  if (since === undefined && until === undefined) return () => true;
  const select = `SELECT id FROM notes WHERE created_at >= ? AND created_at < ?
    UNION ALL SELECT id FROM notes WHERE successor IS NOT NULL`;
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
  const words = await matchWords(read, query, request.scopes);
  const meaning = await rankByMeaning?.({ ...request, query }, words);
  const isInPeriod = await read((store) => readPeriod(store, request));
  const hits = new Set<number>();
  const latestNotes = new Map<number, number>();

  function findCurrentSuccessor(store: Store, id: number): number | undefined {
    const latest = findLatest(store, id, latestNotes);
    return isCurrent(store, latest) && isInPeriod(latest) ? latest : undefined;
  }

  async function collect({ find, holds }: Matcher): Promise<void> {
    if (hits.size >= request.limit) return;
    const candidates = words.corpus.filter(await find(read)).filter(isInPeriod);
    if (candidates.every((id) => hits.has(id))) return;
    for await (const page of readBestFirst(read, candidates, words, meaning)) {
      for (const { id, folded, current } of page) {
        if (holds && !(folded.length > LONG_NOTE ? await read(() => holds(folded)) : holds(folded))) continue;
        const hit = current ? id : await read((store) => findCurrentSuccessor(store, id));
        if (hit && hits.add(hit).size >= request.limit) return;
      }
    }
  }

  const { first, lastResort } = planLiterals(query);
  for (const literal of first) await collect(literal);
  await collect({ find: async () => (meaning ?? words.coverage).candidates });
  if (lastResort && hits.size === 0) await collect(lastResort);
  return [...hits];
}
