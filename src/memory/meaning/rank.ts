import { foldText } from "../../search/fold.ts";
import { guessLanguage } from "../../search/language.ts";
import type { Store } from "../../store/database.ts";
import type { MeaningRanker } from "../search/search.ts";
import type { Ranking, TermMatch, WordMatches } from "../search/words.ts";
import { createVectorCache, type Embed, type EmbeddedNote, measureCosine, NEIGHBOURS } from "./vectors.ts";

const COSINE_POINTS = 15;

/** In a thread, a note is scored partly by its neighbours, as an answer seldom repeats the question before it. */
const NEARBY_COSINE_POINTS = 6;
const NEARBY_COVERAGE_POINTS = 8;

/** A query that shares no word with any note is on another subject, unless some note is this close. */
const MIN_BEST_COSINE = 0.3;
const MIN_COSINE = 0.2;

/** A word in more notes than this, such as the project's name, would pull the query toward all of them alike. */
const COMMON = { share: 0.15, count: 20 };

function dropCommonWords(query: string, { corpus, terms }: WordMatches): string {
  const threshold = Math.max(COMMON.share * corpus.size, COMMON.count);
  const common = terms.filter(({ ids }) => ids.length > threshold).map(({ word }) => word);
  if (common.length === terms.length) return query;
  return query.replace(/([\p{L}\p{N}]+)(['’]s)?/gu, (whole, word) => (common.includes(foldText(word)) ? "" : whole));
}

/** The coverage of each note that has neighbours, by id, when their words count too. */
function measureNearbyCoverage(notes: EmbeddedNote[], terms: TermMatch[], lastId: number): Float32Array {
  const coverage = new Float32Array(lastId + 1);
  const held = new Float32Array(lastId + 1);
  for (const { share, ids, strengths } of terms) {
    held.fill(0);
    for (const [at, id] of ids.entries()) held[id] = strengths[at] ?? 1;
    for (const { id, neighbours } of notes) {
      if (!neighbours) continue;
      let strength = held[id] ?? 0;
      for (let at = 0; at < neighbours.length; at++)
        strength = Math.max(strength, (NEIGHBOURS[at]?.weight ?? 0) * (held[neighbours[at] ?? 0] ?? 0));
      coverage[id] = (coverage[id] ?? 0) + share * strength;
    }
  }
  return coverage;
}

function scoreNotes(notes: EmbeddedNote[], target: Int8Array, words: WordMatches): Ranking | undefined {
  const { corpus, terms, coverage } = words;
  const cosines = new Float32Array(corpus.lastId + 1);
  for (const { id, vector } of notes) cosines[id] = measureCosine(target, vector);
  const best = cosines.reduce((highest, cosine) => Math.max(highest, cosine));
  if (best < MIN_BEST_COSINE && coverage.candidates.length === 0) return undefined;

  // A note that has no vector keeps this estimate, so that one written a moment ago is not at a disadvantage.
  const scores = coverage.scores.map((share) => COSINE_POINTS * best * share);
  const candidates = [...coverage.candidates];
  const nearbyCoverages = measureNearbyCoverage(notes, terms, corpus.lastId);
  for (const { id, neighbours } of notes) {
    const cosine = cosines[id] ?? 0;
    const ownCoverage = coverage.scores[id] ?? 0;
    const nearbyCoverage = nearbyCoverages[id] ?? 0;
    let points = COSINE_POINTS * cosine;
    if (neighbours) {
      const nearbyCosine = neighbours.reduce((highest, other) => Math.max(highest, cosines[other] ?? 0), 0);
      points +=
        NEARBY_COSINE_POINTS * (nearbyCosine - cosine) + NEARBY_COVERAGE_POINTS * (nearbyCoverage - ownCoverage);
    }
    scores[id] = points;
    if (ownCoverage === 0 && (cosine >= MIN_COSINE || nearbyCoverage > 0)) candidates.push(id);
  }
  return { candidates, scores };
}

export function createMeaningRanker(store: Store, embed: Embed): MeaningRanker {
  const loadVectors = createVectorCache(store);
  return async ({ query, scopes }, words) => {
    if (words.terms.length === 0 || guessLanguage(query) === "other") return undefined;
    const notes = await store.read(() => loadVectors(scopes));
    return notes.length > 0 ? scoreNotes(notes, await embed(dropCommonWords(query, words)), words) : undefined;
  };
}
