import type { Store } from "../../store/database.ts";
import { foldText } from "../fold.ts";
import { guessLanguage } from "../language.ts";
import type { MeaningRanker, WordMatches } from "../search/search.ts";
import type { TermMatch } from "../search/words.ts";
import { embed, measureCosine } from "./model.ts";
import { createVectorCache, type EmbeddedNote } from "./vectors.ts";

const COSINE_POINTS = 15;
const NEARBY_COSINE_POINTS = 6;
const NEARBY_COVER_POINTS = 8;

/** In a thread, a word counts this much for a note when the note at that distance holds it. */
const NEIGHBOURS = [
  { distance: -1, weight: 0.8 },
  { distance: -2, weight: 0.6 },
  { distance: 1, weight: 0.5 },
  { distance: 2, weight: 0.4 },
];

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

/** Each note's cover when the words of its neighbours count too. It is indexed by id, and set only in threads. */
function measureNearbyCover(lists: EmbeddedNote[][], terms: TermMatch[], lastId: number): Float32Array {
  const cover = new Float32Array(lastId + 1);
  const held = new Float32Array(lastId + 1);
  for (const { share, ids, strengths } of terms) {
    held.fill(0);
    for (const [at, id] of ids.entries()) held[id] = strengths[at] ?? 1;
    for (const notes of lists) {
      notes.forEach(({ id, inThread }, at) => {
        if (!inThread) return;
        let strength = held[id] ?? 0;
        for (const { distance, weight } of NEIGHBOURS)
          strength = Math.max(strength, weight * (held[notes[at + distance]?.id ?? 0] ?? 0));
        cover[id] = (cover[id] ?? 0) + share * strength;
      });
    }
  }
  return cover;
}

export function createMeaningRanker(store: Store): MeaningRanker {
  const loadVectors = createVectorCache(store);

  return async ({ query, scopes }, words) => {
    const { corpus, terms, cover } = words;
    if (terms.length === 0 || guessLanguage(query) === "other") return undefined;
    const lists = await store.read(() => loadVectors(scopes));
    if (lists.every((notes) => notes.length === 0)) return undefined;

    const target = await embed(dropCommonWords(query, words));
    const cosines = new Float32Array(corpus.lastId + 1);
    for (const notes of lists) for (const { id, vector } of notes) cosines[id] = measureCosine(target, vector);
    const best = cosines.reduce((highest, cosine) => Math.max(highest, cosine));
    if (best < MIN_BEST_COSINE && cover.candidates.length === 0) return undefined;

    const scores = new Float32Array(corpus.lastId + 1);
    // A note that has no vector keeps this estimate, so that one written a moment ago is not at a disadvantage.
    for (const id of cover.candidates) scores[id] = COSINE_POINTS * best * (cover.scores[id] ?? 0);
    const candidates = [...cover.candidates];
    const nearbyCover = measureNearbyCover(lists, terms, corpus.lastId);
    for (const notes of lists) {
      notes.forEach(({ id, inThread }, at) => {
        const [cosine = 0, ownCover = 0, wideCover = 0] = [cosines[id], cover.scores[id], nearbyCover[id]];
        let points = COSINE_POINTS * cosine;
        if (inThread) {
          let nearbyCosine = 0;
          for (const { distance } of NEIGHBOURS)
            nearbyCosine = Math.max(nearbyCosine, cosines[notes[at + distance]?.id ?? 0] ?? 0);
          points += NEARBY_COSINE_POINTS * (nearbyCosine - cosine) + NEARBY_COVER_POINTS * (wideCover - ownCover);
        }
        scores[id] = points;
        if (ownCover === 0 && (cosine >= MIN_COSINE || wideCover > 0)) candidates.push(id);
      });
    }
    return { candidates, scores };
  };
}
