import { findMatches, quotePhrase, type Reader, selectIds } from "../../search/indexes.ts";
import type { Store } from "../../store/database.ts";
import { IS_CURRENT } from "../notes.ts";

export { createReader } from "../../search/indexes.ts";

/** These bound the work of one statement, which nothing can interrupt. */
const NOTES_PER_SCAN = 200;
const NOTES_PER_READ = 32;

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

export type FoldedNote = { id: number; folded: string; current: 0 | 1 };

/** Reads notes in the order of `ids`, a page at a time, and no further than they are asked for. */
export async function* readFolded(read: Reader, ids: number[]): AsyncGenerator<FoldedNote> {
  const select = `SELECT notes.id, folded, ${IS_CURRENT} AS current FROM json_each(?) CROSS JOIN notes ON notes.id = value`;
  for (let at = 0; at < ids.length; at += NOTES_PER_READ)
    yield* await read((store) => store.all<FoldedNote>(select, JSON.stringify(ids.slice(at, at + NOTES_PER_READ))));
}
