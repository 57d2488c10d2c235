import { findMatches, matchAny, quotePhrase, type Reader, selectIds, weighByRarity } from "../../search/indexes.ts";
import { extractTerms, isUnspaced, type Term } from "../../search/terms.ts";
import type { Store } from "../../store/database.ts";
import { findSpellings, type Scopes } from "../scopes.ts";

/** A guessed form of a word counts for this much of the word itself. */
const GUESS_STRENGTH = 0.6;

/** Looking up guesses is slow, and they would hardly move the ranking of a word that this many notes hold as it is. */
const WELL_KNOWN = 200;

/** This bounds the work of one statement, which nothing can interrupt. */
const NOTES_PER_SCAN = 200;

/** The notes that one search looks at. `filter` keeps those of them. A note added after `lastId` gets no score. */
type Corpus = { size: number; lastId: number; filter(ids: number[]): number[] };

export type TermMatch = {
  word: string;
  /** Its share of the query, by how rare it is. The shares add up to 1. */
  share: number;
  /** The notes that hold it. */
  ids: number[];
  /** For each of `ids`, 1 or less for a guessed form. */
  strengths: number[];
};

/** Scores are indexed by a note's id. Only the `candidates` are hits. */
export type Ranking = { candidates: number[]; scores: Float32Array };

/** `coverage` scores each note by the share of the query that it holds, from 0 to 1. */
export type WordMatches = { corpus: Corpus; terms: TermMatch[]; coverage: Ranking };

export const findLastId = (store: Store): number =>
  store.get<{ id: number | null }>("SELECT max(id) AS id FROM notes")?.id ?? 0;

/** The notes that contain a folded text. The trigram index needs three characters; for fewer, every note is read. */
export async function findContaining(read: Reader, text: string): Promise<number[]> {
  if ([...text].length >= 3) return findMatches(read, "note_trigrams", quotePhrase(text, "trigrams"));
  const select = `SELECT id FROM notes WHERE id > ?1 AND id <= ?1 + ${NOTES_PER_SCAN} AND instr(folded, ?2)`;
  const ids: number[] = [];
  for (let after = 0, last = await read(findLastId); after < last; after += NOTES_PER_SCAN)
    ids.push(...(await read((store) => selectIds(store, select, after, text))));
  return ids;
}

function openCorpus(store: Store, scopes: Scopes): Corpus {
  const lastId = findLastId(store);
  if (!scopes) {
    const size = store.get<{ size: number }>("SELECT count(*) AS size FROM notes")?.size ?? 0;
    return { size, lastId, filter: (ids) => ids };
  }
  const select = "SELECT id FROM notes WHERE scope IN (SELECT value FROM json_each(?))";
  const ids = selectIds(store, select, findSpellings(store, scopes));
  const members = new Uint8Array(lastId + 1);
  for (const id of ids) members[id] = 1;
  return { size: ids.length, lastId, filter: (all) => all.filter((id) => members[id] === 1) };
}

async function matchTerm(read: Reader, corpus: Corpus, { word, forms, guesses }: Term): Promise<TermMatch> {
  // The word index drops the vowel and tone marks that tell Thai words apart. The trigram index keeps them.
  const found = isUnspaced(word) ? findContaining(read, word) : findMatches(read, "note_words", matchAny(forms));
  const exact = corpus.filter(await found);
  const others =
    guesses.length > 0 && exact.length < WELL_KNOWN ? `(${matchAny(guesses)}) NOT (${matchAny(forms)})` : "";
  const guessed = corpus.filter(await findMatches(read, "note_words", others));
  const ids = exact.concat(guessed);
  const strengths = new Array<number>(ids.length).fill(1).fill(GUESS_STRENGTH, exact.length);
  return { word, share: weighByRarity(ids.length, corpus.size), ids, strengths };
}

function addCoverage({ candidates, scores }: Ranking, { share, ids, strengths }: TermMatch): void {
  for (let at = 0; at < ids.length; at++) {
    const id = ids[at] ?? 0;
    if (scores[id] === 0) candidates.push(id);
    scores[id] = (scores[id] ?? 0) + share * (strengths[at] ?? 1);
  }
}

export async function matchWords(read: Reader, query: string, scopes: Scopes): Promise<WordMatches> {
  const corpus = await read((store) => openCorpus(store, scopes));
  const terms = await Array.fromAsync(extractTerms(query), (term) => matchTerm(read, corpus, term));
  const total = terms.reduce((sum, { share }) => sum + share, 0);
  const coverage: Ranking = { candidates: [], scores: new Float32Array(corpus.lastId + 1) };
  for (const term of terms) {
    term.share /= total;
    await read(() => addCoverage(coverage, term));
  }
  return { corpus, terms, coverage };
}
