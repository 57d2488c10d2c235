import { splitWords } from "../../search/fold.ts";
import { matchAny, type Reader, selectIds } from "../../search/indexes.ts";
import { isStopWord } from "../../search/language.ts";
import { extractTerms, type Term } from "../../search/terms.ts";
import type { Store } from "../../store/database.ts";
import { IS_CURRENT } from "../notes.ts";
import { findSpellings, GLOBAL_SCOPE } from "../scopes.ts";

const MAX_SIMILAR = 3;

/** A note that announces a change most likely corrects another, and shares little more than its subject with it. */
const MIN_OVERLAP = { plain: 0.4, change: 0.32 };

/** A note usually opens with its subject, so the overlap of two that open alike counts this many times. */
const SUBJECT_FACTOR = 1.5;

/** Words that announce a change. The note that is corrected has no reason to share them. */
const CHANGE_WORDS = new Set(
  `now instead longer anymore moved switched changed migrated replaced replaces renamed dropped stopped upgraded
   discontinued`.split(/\s+/),
);
const FILLER_WORDS = new Set(["no", "not", "off", "use", "uses", "using"]);

/** Every append pays for this search, so it looks only at the newest notes with each word, and at the best of those. */
const NOTES_PER_WORD = 500;
const MAX_CANDIDATES = 64;
const MIN_SHARE = 0.15;

/** A word in no more notes than this has its full weight. */
const RARE = 5;

const findNewest = (store: Store, match: string): number[] =>
  selectIds(
    store,
    `SELECT rowid AS id FROM note_words WHERE note_words MATCH ? ORDER BY rowid DESC LIMIT ${NOTES_PER_WORD}`,
    match,
  );

const isTelling = (word: string): boolean => !CHANGE_WORDS.has(word) && !FILLER_WORDS.has(word);

/** The index stems words in SQLite. Out here, the start of a word is close enough. */
const toStem = (word: string): string => word.slice(0, 5).replace(/s$/, "");

/** `share` is how much of the new note the other one holds. It counts for less, the more else that one has to say. */
function measureOverlap(share: number, terms: Term[], other: string): number {
  const words = [...new Set(splitWords(other))].filter((word) => !isStopWord(word, "unknown") && isTelling(word));
  const opensAlike = words
    .slice(0, 2)
    .map(toStem)
    .includes(toStem(terms[0]?.word ?? ""));
  return share * (terms.length / Math.max(words.length, 1)) ** 0.25 * (opensAlike ? SUBJECT_FACTOR : 1);
}

/** Up to three other current notes of this note's scope or of `global`, whose words suggest the same subject. */
export async function findSimilar(read: Reader, note: { id: number; text: string; scope: string }): Promise<number[]> {
  const allTerms = extractTerms(note.text.toWellFormed());
  const terms = allTerms.filter(({ word }) => isTelling(word));
  const shared = new Map<number, number>();
  let total = 0;
  for (const { forms } of terms) {
    const ids = (await read((store) => findNewest(store, matchAny(forms)))).filter((id) => id !== note.id);
    // A common word counts for less, though never for so little that a run of notes on one subject goes unnoticed.
    const weight = Math.max(ids.length / RARE, 1) ** -0.25;
    total += weight;
    for (const id of ids) shared.set(id, (shared.get(id) ?? 0) + weight);
  }

  const getShare = (id: number): number => (shared.get(id) ?? 0) / total;
  const ranked = [...shared.keys()].filter((id) => getShare(id) >= MIN_SHARE).sort((a, b) => getShare(b) - getShare(a));
  const select = `SELECT notes.id, folded FROM json_each(?) CROSS JOIN notes ON notes.id = value
    WHERE scope IN (SELECT value FROM json_each(?)) AND ${IS_CURRENT} LIMIT ${MAX_CANDIDATES}`;
  const candidates = await read((store) =>
    store.all<{ id: number; folded: string }>(
      select,
      JSON.stringify(ranked),
      findSpellings(store, [note.scope, GLOBAL_SCOPE]),
    ),
  );
  const measured = await Array.fromAsync(candidates, ({ id, folded }) =>
    read(() => ({ id, overlap: measureOverlap(getShare(id), terms, folded) })),
  );
  const minOverlap = MIN_OVERLAP[allTerms.some(({ word }) => CHANGE_WORDS.has(word)) ? "change" : "plain"];
  return measured
    .filter(({ overlap }) => overlap >= minOverlap)
    .sort((a, b) => b.overlap - a.overlap || b.id - a.id)
    .slice(0, MAX_SIMILAR)
    .map(({ id }) => id);
}
