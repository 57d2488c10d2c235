import { splitWords } from "../../search/fold.ts";
import { matchAny, type Reader, selectIds } from "../../search/indexes.ts";
import { isStopWord } from "../../search/language.ts";
import { extractTerms } from "../../search/terms.ts";
import type { Store } from "../../store/database.ts";
import { GLOBAL_SCOPE } from "../fields.ts";
import { toScopeKey } from "../scopes.ts";
import { type FoldedNote, readAllFolded } from "./reader.ts";

const MAX_SIMILAR = 3;

/** Two notes of four words that share two reach 0.5, and two of three words that share one reach 0.33. */
const MIN_OVERLAP = 0.34;

/** A correction says how a thing has changed, in words that the note it corrects has no reason to share. */
const CHANGE_WORDS = new Set(
  "now instead no not longer anymore off moved switched changed migrated replaced renamed use uses using".split(" "),
);

/** Every append pays for this search, so it looks only at the newest notes with each word, and at the best of those. */
const NOTES_PER_WORD = 500;
const MAX_CANDIDATES = 64;

/** A word in no more notes than this has its full weight. */
const RARE = 5;

const findNewest = (store: Store, match: string): number[] =>
  selectIds(
    store,
    `SELECT rowid AS id FROM note_words WHERE note_words MATCH ? ORDER BY rowid DESC LIMIT ${NOTES_PER_WORD}`,
    match,
  );

const countWords = (folded: string): number =>
  new Set(splitWords(folded).filter((word) => !isStopWord(word, "unknown") && !CHANGE_WORDS.has(word))).size;

/** Up to three other current notes of this note's scope or of `global`, whose words suggest the same subject. */
export async function findSimilar(read: Reader, note: { id: number; text: string; scope: string }): Promise<number[]> {
  const terms = extractTerms(note.text.toWellFormed()).filter(({ word }) => !CHANGE_WORDS.has(word));
  const shared = new Map<number, number>();
  let total = 0;
  for (const { forms } of terms) {
    const ids = (await read((store) => findNewest(store, matchAny(forms)))).filter((id) => id !== note.id);
    // A common word counts for less, though never for so little that a run of notes on one subject goes unnoticed.
    const weight = Math.max(ids.length / RARE, 1) ** -0.25;
    total += weight;
    for (const id of ids) shared.set(id, (shared.get(id) ?? 0) + weight);
  }

  const best = [...shared.keys()]
    // A note that shares less could not reach the overlap even if it had no other words.
    .filter((id) => (shared.get(id) ?? 0) / total >= MIN_OVERLAP ** 2)
    .sort((a, b) => (shared.get(b) ?? 0) - (shared.get(a) ?? 0))
    .slice(0, MAX_CANDIDATES);
  const scopes = [toScopeKey(note.scope), GLOBAL_SCOPE];
  // This is the cosine of the two sets of words, if the other note's words are of average weight.
  const measureOverlap = ({ id, folded }: FoldedNote): number =>
    ((shared.get(id) ?? 0) / total) * Math.sqrt(terms.length / Math.max(countWords(folded), 1));
  return (await readAllFolded(read, best))
    .filter(({ scope, current }) => current && scopes.includes(toScopeKey(scope)))
    .map((other) => ({ id: other.id, overlap: measureOverlap(other) }))
    .filter(({ overlap }) => overlap >= MIN_OVERLAP)
    .sort((a, b) => b.overlap - a.overlap || b.id - a.id)
    .slice(0, MAX_SIMILAR)
    .map(({ id }) => id);
}
