import { existsSync } from "node:fs";
import { join } from "node:path";
import { OwnerError } from "../../base/errors.ts";
import { writeInBatches } from "../../store/batches.ts";
import type { Store } from "../../store/database.ts";
import { readPrincipalId } from "../../store/database.ts";
import { findLatest, markDisputed, markReplaced } from "../corrections.ts";
import { GLOBAL_SCOPE } from "../fields.ts";
import { addNote, findNote, prepareText, promoteNote, recountFiles } from "../notes.ts";
import { findSpellings, toScopeKey } from "../scopes.ts";
import type { ImportedNote } from "./json.ts";
import type { Import } from "./read.ts";

export type ImportOptions = { scope?: string; trusted?: boolean };
export type ImportCounts = { added: number; duplicates: number; retired: number };

type Stored = { note: ImportedNote; id: number; isNew: boolean };

/** Maps the items in short transactions. A run that is cut short is completed by the next, as no step acts twice. */
async function mapInBatches<Item, Result>(
  store: Store,
  items: Item[],
  map: (item: Item) => Result,
  onCommit?: (done: number) => void,
): Promise<Result[]> {
  const results: Result[] = [];
  function step(): boolean {
    results.push(map(items[results.length] as Item));
    return results.length < items.length;
  }
  if (items.length > 0)
    await writeInBatches(store, step, { durable: true, onCommit: () => onCommit?.(results.length) });
  return results;
}

/** Records that a file holds a note that is already stored. Returns whether that brought it back from retirement. */
function renewSource(store: Store, id: number, source: string): boolean {
  const stored = findNote(store, id);
  // A note that somebody wrote by itself does not depend on a file that happens to say the same.
  if (!stored?.source) return false;
  store.run(
    "INSERT INTO note_sources VALUES (?, ?, 0, NULL) ON CONFLICT DO UPDATE SET gone = 0 WHERE gone",
    id,
    source,
  );
  recountFiles(store, id);
  if (stored.retired) store.run("UPDATE notes SET trusted = 0 WHERE id = ?", id);
  return stored.retired === true;
}

async function addNotes(
  store: Store,
  { notes, documents }: Import,
  options: ImportOptions,
  onProgress?: (done: number) => void,
): Promise<Stored[]> {
  const owner = await store.read(() => readPrincipalId(store));
  const spellingsByKey = new Map<string, string>();

  /** Looks again only when the import itself brings a new spelling. */
  function findSpellingsOnce(scope: string): string {
    const known = spellingsByKey.get(toScopeKey(scope));
    const spellings = known?.includes(JSON.stringify(scope)) ? known : findSpellings(store, [scope]);
    spellingsByKey.set(toScopeKey(scope), spellings);
    return spellings;
  }

  function add(note: ImportedNote): Stored {
    const { source, retired = false, author = owner } = note;
    const scope = options.scope ?? note.scope ?? GLOBAL_SCOPE;
    const spellings = findSpellingsOnce(scope);
    const { id, duplicate } = addNote(store, { ...note, scope, author }, spellings);
    if (source && !duplicate) store.run("INSERT INTO note_sources VALUES (?, ?, ?, NULL)", id, source, Number(retired));
    if (source) recountFiles(store, id);
    const isBack = duplicate && documents !== undefined && renewSource(store, id, source ?? "");
    if (options.trusted) promoteNote(store, id);
    return { note, id, isNew: !duplicate || isBack };
  }

  let committed = 0;
  try {
    return await mapInBatches(store, notes, add, (done) => {
      committed = done;
      onProgress?.(done);
    });
  } catch (error) {
    if (!(error instanceof OwnerError)) throw error;
    throw new OwnerError(`${error.message}\n${committed} of ${notes.length} notes are in. Import again for the rest.`);
  }
}

/** Restores an export's links under the ids that its notes have here. A link to a note that it lacks is dropped. */
async function restoreLinks(store: Store, stored: Stored[]): Promise<void> {
  const ids = new Map(stored.map(({ note, id }) => [note.id, id]));
  const linked = stored.filter(({ note }) => note.replaced_by ?? note.disputed_by);
  await mapInBatches(store, linked, ({ note, id }) => {
    for (const challenger of (note.disputed_by ?? []).map((name) => ids.get(name)))
      if (challenger && challenger !== id) markDisputed(store, id, challenger);
    const successor = note.replaced_by && ids.get(note.replaced_by);
    if (!successor || findLatest(store, successor) === findLatest(store, id)) return;
    // The owner may have vouched for the note here, which the store that it came from knew nothing of.
    const isProtected = !note.trusted && findNote(store, id)?.trusted && !findNote(store, successor)?.trusted;
    (isProtected ? markDisputed : markReplaced)(store, id, successor);
  });
}

/** Retires the notes that the documents no longer hold, in any scope, and returns how many. */
async function retireMissing(store: Store, { notes, documents }: Import): Promise<number> {
  if (!documents) return 0;
  const files = new Set(documents.files);
  const present = new Set(notes.map(({ source, text }) => `${prepareText(store, text).digest} ${source}`));
  const earlier = await store.read(() =>
    store.all<{ id: number; source: string; digest: string }>(
      `SELECT id, source, digest FROM note_sources JOIN notes USING (id)
       WHERE NOT gone AND (source IN (SELECT value FROM json_each(?1)) OR instr(source, ?2) = 1)`,
      JSON.stringify(documents.files),
      join(documents.root, "/"),
    ),
  );
  // A file under the folder that was not read, as in a dot folder, may have been imported by its own name.
  const missing = earlier.filter(({ source, digest }) =>
    files.has(source) ? !present.has(`${digest} ${source}`) : !existsSync(source),
  );
  const retired = await mapInBatches(store, missing, ({ id, source }) => {
    store.run("UPDATE note_sources SET gone = 1 WHERE id = ? AND source = ?", id, source);
    recountFiles(store, id);
    return findNote(store, id)?.retired;
  });
  return retired.filter(Boolean).length;
}

export async function storeImport(
  store: Store,
  content: Import,
  options: ImportOptions,
  onProgress?: (done: number) => void,
): Promise<ImportCounts> {
  const stored = await addNotes(store, content, options, onProgress);
  await restoreLinks(store, stored);
  const added = stored.filter(({ isNew }) => isNew).length;
  return { added, duplicates: stored.length - added, retired: await retireMissing(store, content) };
}
