import { availableParallelism } from "node:os";
import type { Home } from "../config/home.ts";
import { selectIds } from "../search/indexes.ts";
import { guessLanguage } from "../search/language.ts";
import type { Store } from "../store/database.ts";
import { startSearchProcess } from "./search-process.ts";

/** Each process holds its own copy of the model, and needs this many notes to repay loading it. */
const NOTES_PER_PROCESS = 100;
const MAX_PROCESSES = 4;
const PROGRESS_MS = 200;

/** How many notes cannot be found by meaning yet. */
export function countUnindexed(store: Store): number {
  const select = "SELECT (SELECT count(*) FROM notes) - (SELECT count(*) FROM note_vectors) AS count";
  return store.get<{ count: number }>(select)?.count ?? 0;
}

/** Makes the notes unindexed again that an earlier release took for foreign, and that we do not. */
async function revisitForeignNotes(store: Store): Promise<void> {
  const select = "SELECT id FROM note_vectors WHERE vector IS NULL";
  const ids = await store.read(() => selectIds(store, select));
  for (const id of ids) {
    const note = await store.read(() => store.get<{ text: string }>("SELECT text FROM notes WHERE id = ?", id));
    if (note && guessLanguage(note.text) !== "other")
      await store.write(() => store.run("DELETE FROM note_vectors WHERE id = ?", id));
  }
}

/** Gives every note its vector, on several cores if there are many, and returns how many lacked one. */
export async function indexAllNotes(
  home: Home,
  store: Store,
  onProgress: (done: number, total: number) => void,
): Promise<number> {
  await revisitForeignNotes(store);
  const countLeft = (): Promise<number> => store.read(() => countUnindexed(store));
  const total = await countLeft();
  const length = Math.min(Math.ceil(total / NOTES_PER_PROCESS), availableParallelism(), MAX_PROCESSES);
  await using children = new AsyncDisposableStack();
  const finished = Promise.all(Array.from({ length }, () => children.use(startSearchProcess(home)).index(false)));
  while (!(await Promise.race([finished, Bun.sleep(PROGRESS_MS)])))
    onProgress(Math.max(total - (await countLeft()), 0), total);
  return total;
}
