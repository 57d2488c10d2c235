import { selectIds } from "../../search/indexes.ts";
import { guessLanguage } from "../../search/language.ts";
import type { Store } from "../../store/database.ts";
import { findLastId } from "../search/reader.ts";
import { embed } from "./model.ts";

/** Each process picks at random among this many of the newest notes, so that two seldom embed the same one. */
const SPREAD = 16;

/** A shorter note takes hardly less time to embed. */
const MIN_COST = 80;

/** Returns what the note cost, in characters. */
async function indexNote(store: Store, id: number): Promise<number> {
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

/** Returns a function that gives every note its vector, newest first. Calls that overlap share one run. */
export function createIndexer(store: Store, onIndexed: (characters: number) => void): () => Promise<void> {
  const waiting: number[] = [];
  let lastSeen = 0;
  let running: Promise<void> | undefined;

  function findNewNotes(): void {
    const select = "SELECT id FROM notes WHERE id > ? AND id NOT IN (SELECT id FROM note_vectors) ORDER BY id";
    for (const id of selectIds(store, select, lastSeen)) waiting.push(id);
    lastSeen = findLastId(store);
  }

  async function run(): Promise<void> {
    for (await store.read(findNewNotes); waiting.length > 0; await store.read(findNewNotes)) {
      const at = waiting.length - 1 - Math.floor(Math.random() * Math.min(SPREAD, waiting.length));
      onIndexed(await indexNote(store, waiting[at] ?? 0));
      waiting.splice(at, 1);
      // A search that has arrived goes ahead of the next note.
      await Bun.sleep(1);
    }
  }

  return () =>
    (running ??= run().finally(() => {
      running = undefined;
    }));
}
