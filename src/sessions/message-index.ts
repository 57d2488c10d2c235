import { foldForIndex } from "../search/fold.ts";
import { purgeIndex } from "../search/indexes.ts";
import { joinAttachments, readAttachmentSources, readAttachments } from "../store/attachments.ts";
import { writeInBatches } from "../store/batches.ts";
import type { Store } from "../store/database.ts";
import { readTranscriptRow } from "../store/messages.ts";

/** A passage's key is this times its message's id, plus its own number. The schema's trigger has the same figure. */
const KEYS_PER_MESSAGE = 4096;

/** The number of the passage that names a prompt's attached and changed files. */
const FILES_PASSAGE = KEYS_PER_MESSAGE - 1;

/** A long message is indexed in passages, so that no step takes long and a hit tells where in it to look. */
const PASSAGE_LENGTH = 16_000;

/** Passages overlap by about this much, so that a phrase on a boundary is whole in one of them. */
const OVERLAP = 200;

/** One step of indexing takes up to this many messages, or about one passage's worth of text. */
const STEP_MESSAGES = 100;

export const toMessageId = (key: number): number => Math.floor(key / KEYS_PER_MESSAGE);

function listFiles(store: Store, messageId: number): string[] {
  const paths = readAttachmentSources(store, messageId).flatMap(({ path, changedFiles }) => path ?? changedFiles ?? []);
  if (paths.length > 0) return paths;
  // Format 2 stored no paths, but only the text that the model got.
  const tags = joinAttachments(readAttachments(store, messageId)).matchAll(/(?<=^|\n)<file path="(.*)">\n/g);
  return [...tags].map(([, path = ""]) => path);
}

/** The project's own folder is left out of each path, or its words would match every session that has a file. */
function describeFiles(store: Store, messageId: number): string {
  const select = `SELECT project_folder || '/' AS folder FROM sessions
    WHERE id = (SELECT session_id FROM messages WHERE id = ?)`;
  const folder = store.get<{ folder: string | null }>(select, messageId)?.folder ?? "";
  const names = listFiles(store, messageId).map((path) => (path.startsWith(folder) ? path.slice(folder.length) : path));
  return [...new Set(names)].join("\n");
}

/** What `key` stands for, given its message's text. A part of that starts and ends between words where it can. */
export function readPassage(store: Store, key: number, text: string): string {
  if (key % KEYS_PER_MESSAGE === FILES_PASSAGE) return describeFiles(store, toMessageId(key));
  const findBreak = (at: number): number => at + Math.max(0, text.slice(at, at + OVERLAP / 2).search(/\s/));
  const start = (key % KEYS_PER_MESSAGE) * PASSAGE_LENGTH;
  return text.slice(start && findBreak(start), findBreak(start + PASSAGE_LENGTH + OVERLAP)).toWellFormed();
}

/** Returns the passage's length. */
function indexPassage(store: Store, key: number, text = ""): number {
  const passage = readPassage(store, key, text);
  if (passage) store.run("INSERT INTO message_words (rowid, folded) VALUES (?, ?)", key, foldForIndex(passage));
  return passage.length;
}

const findUnindexedMessage = (store: Store, key: number): number | undefined =>
  store.get<{ id: number }>("SELECT id FROM messages WHERE id >= ? ORDER BY id LIMIT 1", toMessageId(key))?.id;

const readNextKey = (store: Store): number =>
  store.get<{ next_key: number }>("SELECT next_key FROM message_index")?.next_key ?? 0;

/** Returns a step for `writeInBatches`. Where it goes on is stored, so any number of processes can share the work. */
function createTextStep(store: Store): () => boolean {
  let message = { id: 0, text: "" };
  return () => {
    let key = readNextKey(store);
    let id = findUnindexedMessage(store, key);
    for (let count = 0, length = 0; id !== undefined && count < STEP_MESSAGES && length < PASSAGE_LENGTH; count++) {
      if (message.id !== id) message = { id, text: readTranscriptRow(store, id)?.content ?? "" };
      key = Math.max(key, id * KEYS_PER_MESSAGE);
      length += indexPassage(store, key, message.text);
      const hasMore = ((key % KEYS_PER_MESSAGE) + 1) * PASSAGE_LENGTH < message.text.length;
      key = hasMore ? key + 1 : (id + 1) * KEYS_PER_MESSAGE;
      id = findUnindexedMessage(store, key);
    }
    store.run("UPDATE message_index SET next_key = ?", key);
    return id !== undefined;
  };
}

/** Names have a position of their own, as format 2 indexed messages without them. */
const findUnindexedFiles = (store: Store): number | undefined =>
  store.get<{ id: number }>(
    `SELECT message_id AS id FROM attachments WHERE message_id > (SELECT last_with_files FROM message_index)
     ORDER BY message_id LIMIT 1`,
  )?.id;

function indexNextFiles(store: Store): boolean {
  const id = findUnindexedFiles(store);
  if (id === undefined) return false;
  indexPassage(store, id * KEYS_PER_MESSAGE + FILES_PASSAGE);
  store.run("UPDATE message_index SET last_with_files = ?", id);
  return true;
}

/**
 * Indexes the messages that were stored since the last search, on every branch. Turns never touch the index, so it
 * costs nothing until somebody searches. Work that was done before an abort is kept.
 */
export async function updateIndex(store: Store, options?: { signal: AbortSignal }): Promise<void> {
  if (!(await store.read(() => findUnindexedMessage(store, readNextKey(store)) ?? findUnindexedFiles(store)))) return;
  const indexNextText = createTextStep(store);
  // A message's text must go first, because only then does deleting the message take its passages out of the index.
  await writeInBatches(store, () => indexNextText() || indexNextFiles(store), options);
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
