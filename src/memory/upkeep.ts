// Work on the word indexes that is too long for one transaction. It is recorded in `note_upkeep` until it is done,
// so that any process can finish what another began.

import { foldForIndex } from "../search/fold.ts";
import { purgeIndex } from "../search/indexes.ts";
import { writeInBatches } from "../store/batches.ts";
import type { Store } from "../store/database.ts";
import { WORD_INDEXES } from "./notes.ts";

const REFOLD_STEP = 10;

/** Format 1 folded a text of printable ASCII, with no capital inside a word, just as we do. */
const MAY_FOLD_DIFFERENTLY = /[^\s -~]|\w[A-Z]/;

const readPosition = (store: Store, task: "refold" | "purge"): number | undefined =>
  store.get<{ position: number }>("SELECT position FROM note_upkeep WHERE task = ?", task)?.position;

function refoldNote(store: Store, id: number, before: string, after: string): void {
  if (before === after) return;
  store.run("UPDATE notes SET folded = ? WHERE id = ?", after, id);
  for (const index of WORD_INDEXES) {
    store.run(`INSERT INTO ${index} (${index}, rowid, folded) VALUES ('delete', ?, ?)`, id, before);
    store.run(`INSERT INTO ${index} (rowid, folded) VALUES (?, ?)`, id, after);
  }
}

/** It goes from old to new, because FTS5 can only batch changes whose row ids rise. */
function refoldNext(store: Store): boolean {
  const rows = store.all<{ id: number; text: string; folded: string }>(
    `SELECT id, text, folded FROM notes WHERE id > ? ORDER BY id LIMIT ${REFOLD_STEP}`,
    readPosition(store, "refold"),
  );
  for (const { id, text, folded } of rows)
    if (MAY_FOLD_DIFFERENTLY.test(text)) refoldNote(store, id, folded, foldForIndex(text));
  const last = rows.at(-1);
  if (last) store.run("UPDATE note_upkeep SET position = ? WHERE task = 'refold'", last.id);
  else store.run("DELETE FROM note_upkeep WHERE task = 'refold'");
  return last !== undefined;
}

/** Indexes the words of the notes from format 1 as we index them now. What is not done in `ms` is left for later. */
export async function refoldOldNotes(store: Store, ms = Infinity, signal?: AbortSignal): Promise<void> {
  if (await store.read(() => readPosition(store, "refold") === undefined)) return;
  const deadline = performance.now() + ms;
  await writeInBatches(store, () => refoldNext(store) && performance.now() < deadline, { signal });
}

export function schedulePurge(store: Store): void {
  store.run("INSERT INTO note_upkeep VALUES ('purge', 1) ON CONFLICT DO UPDATE SET position = position + 1");
}

/** Erases the words of forgotten notes from the indexes. Returns whether there were any. */
export async function purgeForgotten(store: Store): Promise<boolean> {
  const deletions = await store.read(() => readPosition(store, "purge"));
  if (deletions === undefined) return false;
  for (const index of WORD_INDEXES) await purgeIndex(store, index);
  // A note that was forgotten meanwhile has changed the count, and so keeps the task open.
  await store.write(() => store.run("DELETE FROM note_upkeep WHERE task = 'purge' AND position = ?", deletions));
  return true;
}
