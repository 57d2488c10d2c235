// Work on the word indexes that is too long for one transaction. It is recorded in `note_upkeep` until it is done,
// so that any process can finish what another began.
import type { Store } from "../store/database.ts";
import { purgeIndex, writeInBatches } from "./batches.ts";
import { foldForIndex } from "./fold.ts";
import { WORD_INDEXES } from "./notes.ts";

const REFOLD_STEP = 10;

/** Format 1 folded a text of printable ASCII, with no capital inside a word, just as we do. */
const MAY_FOLD_DIFFERENTLY = /[^\s -~]|\w[A-Z]/;

const readPosition = (store: Store, task: "refold" | "purge"): number | undefined =>
  store.get<{ position: number }>("SELECT position FROM note_upkeep WHERE task = ?", task)?.position;

function refoldNext(store: Store): boolean {
  const rows = store.all<{ id: number; text: string }>(
    `SELECT id, text FROM notes WHERE id <= ? ORDER BY id DESC LIMIT ${REFOLD_STEP}`,
    readPosition(store, "refold"),
  );
  for (const { id, text } of rows) {
    if (MAY_FOLD_DIFFERENTLY.test(text))
      store.run("UPDATE notes SET folded = ?2 WHERE id = ?1 AND folded != ?2", id, foldForIndex(text));
  }
  const last = rows.at(-1);
  if (last) store.run("UPDATE note_upkeep SET position = ? WHERE task = 'refold'", last.id - 1);
  else store.run("DELETE FROM note_upkeep WHERE task = 'refold'");
  return last !== undefined;
}

/** Indexes the words of the notes from format 1 as we index them now. Only the first search has this to wait for. */
export async function refoldOldNotes(store: Store, signal?: AbortSignal): Promise<void> {
  if (await store.read(() => readPosition(store, "refold") === undefined)) return;
  await writeInBatches(store, () => refoldNext(store), { signal });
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
