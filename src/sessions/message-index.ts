import { foldForIndex } from "../search/fold.ts";
import { purgeIndex, writeInBatches } from "../store/batches.ts";
import type { Store } from "../store/database.ts";
import { readTranscriptRow } from "../store/messages.ts";

/** A passage's key is this times its message's id, plus its own number. The schema's trigger has the same figure. */
export const KEYS_PER_MESSAGE = 4096;

/** A long message is indexed in passages, so that no step takes long and a hit tells where in it to look. */
const PASSAGE_LENGTH = 16_000;

/** Passages overlap by about this much, so that a phrase on a boundary is whole in one of them. */
const OVERLAP = 200;

/** One step of indexing takes up to this many messages, or about one passage's worth of text. */
const STEP_MESSAGES = 100;

export const toMessageId = (key: number): number => Math.floor(key / KEYS_PER_MESSAGE);

/** The part of a message's text that `key` stands for. It starts and ends between words where it can. */
export function slicePassage(text: string, key: number): string {
  const findBreak = (at: number): number => at + Math.max(0, text.slice(at, at + OVERLAP / 2).search(/\s/));
  const start = (key % KEYS_PER_MESSAGE) * PASSAGE_LENGTH;
  return text.slice(start && findBreak(start), findBreak(start + PASSAGE_LENGTH + OVERLAP)).toWellFormed();
}

const readNextKey = (store: Store): number =>
  store.get<{ next_key: number }>("SELECT next_key FROM message_index")?.next_key ?? 0;

function findUnindexedMessage(store: Store, key: number): number | undefined {
  const select = "SELECT id FROM messages WHERE id >= ? ORDER BY id LIMIT 1";
  return store.get<{ id: number }>(select, toMessageId(key))?.id;
}

/** Returns a step for `writeInBatches`. Where it goes on is stored, so any number of processes can share the work. */
function createIndexingStep(store: Store): () => boolean {
  let message = { id: 0, text: "" };
  return () => {
    let key = readNextKey(store);
    let id = findUnindexedMessage(store, key);
    for (let count = 0, length = 0; id !== undefined && count < STEP_MESSAGES && length < PASSAGE_LENGTH; count++) {
      if (message.id !== id) message = { id, text: readTranscriptRow(store, id)?.content ?? "" };
      key = Math.max(key, id * KEYS_PER_MESSAGE);
      const passage = slicePassage(message.text, key);
      if (passage) store.run("INSERT INTO message_words (rowid, folded) VALUES (?, ?)", key, foldForIndex(passage));
      length += passage.length;
      const hasMore = ((key % KEYS_PER_MESSAGE) + 1) * PASSAGE_LENGTH < message.text.length;
      key = hasMore ? key + 1 : (id + 1) * KEYS_PER_MESSAGE;
      id = findUnindexedMessage(store, key);
    }
    store.run("UPDATE message_index SET next_key = ?", key);
    return id !== undefined;
  };
}

/**
 * Indexes the messages that were stored since the last search, on every branch. Turns never touch the index, so it
 * costs nothing until somebody searches. Work that was done before an abort is kept.
 */
export async function updateIndex(store: Store, options?: { signal: AbortSignal }): Promise<void> {
  if ((await store.read(() => findUnindexedMessage(store, readNextKey(store)))) === undefined) return;
  await writeInBatches(store, createIndexingStep(store), options);
}

/** Removes one passage of a deleted message from the index. Returns false when there is nothing left to remove. */
function removeDeletedPassage(store: Store): boolean {
  const id = store.get<{ id: number }>("SELECT id FROM deleted_messages ORDER BY id LIMIT 1")?.id;
  if (id === undefined) return false;
  const select = "SELECT rowid AS key FROM message_words WHERE rowid >= ? AND rowid < ? LIMIT 1";
  const key = store.get<{ key: number }>(select, id * KEYS_PER_MESSAGE, (id + 1) * KEYS_PER_MESSAGE)?.key;
  if (key === undefined) store.run("DELETE FROM deleted_messages WHERE id = ?", id);
  else store.run("DELETE FROM message_words WHERE rowid = ?", key);
  return true;
}

/** Erases the words of deleted messages from the index, in short transactions. Searches skip them in the meantime. */
export async function eraseDeletedMessages(store: Store): Promise<void> {
  await writeInBatches(store, () => removeDeletedPassage(store));
  await purgeIndex(store, "message_words");
}
