import { selectIds } from "../../search/indexes.ts";
import { guessLanguage } from "../../search/language.ts";
import type { Store } from "../../store/database.ts";
import { findLastId } from "../search/words.ts";
import type { Embed } from "./vectors.ts";

/** Processes that index everything pick at random among this many of the newest notes, so that two seldom pick the same. */
const SPREAD = 16;

/** A shorter note takes hardly less time to embed. */
const MIN_COST = 80;

/** The indexer is known by its lock, which the kernel frees however the process ends. */
export const isIndexingInBackground = (store: Store): boolean =>
  store.all<{ process: string }>("SELECT process FROM note_indexer").some((row) => store.liveness.isAlive(row.process));

/** Runs inside a write. Makes this process the one that indexes in the background, unless there is one. */
export function claimBackgroundIndexing(store: Store): boolean {
  if (isIndexingInBackground(store)) return false;
  store.run("REPLACE INTO note_indexer (rowid, process) VALUES (1, ?)", store.liveness.claim());
  return true;
}

/** Returns what the note cost, in characters. */
async function indexNote(store: Store, embed: Embed, id: number): Promise<number> {
  const select = "SELECT text FROM notes WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM note_vectors WHERE id = ?1)";
  const text = (await store.read(() => store.get<{ text: string }>(select, id)))?.text;
  if (text === undefined) return MIN_COST;
  // The model knows only English, and finds any two texts in another script alike.
  const vector = guessLanguage(text) === "other" ? null : new Uint8Array((await embed(text)).buffer);
  // The note may have been forgotten or indexed meanwhile.
  const insert = "INSERT OR IGNORE INTO note_vectors (id, vector) SELECT id, ? FROM notes WHERE id = ?";
  await store.write(() => store.run(insert, vector, id));
  return Math.max(text.length, MIN_COST);
}

/** Returns a function that gives vectors to about `characters` of the notes added since its last call, newest first. */
export function createIndexer(store: Store, embed: Embed): (characters: number) => Promise<void> {
  const select = "SELECT id FROM notes WHERE id > ? AND id NOT IN (SELECT id FROM note_vectors) ORDER BY id";
  let lastSeen = 0;
  return async (characters) => {
    const spread = characters === Infinity ? SPREAD : 1;
    const waiting: number[] = [];
    for (let spent = 0; spent < characters; ) {
      await store.read(() => {
        for (const id of selectIds(store, select, lastSeen)) waiting.push(id);
        lastSeen = findLastId(store);
      });
      const [id] = waiting.splice(-1 - Math.floor(Math.random() * spread), 1);
      if (id === undefined) return;
      spent += await indexNote(store, embed, id);
      // This lets the process notice that its input has ended.
      await Bun.sleep(1);
    }
  };
}
