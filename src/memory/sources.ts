// The files that notes were imported from: whether they have changed, and forgetting them.

import { lstat } from "node:fs/promises";
import { OwnerError } from "../base/errors.ts";
import { isWithin } from "../base/paths.ts";
import { decodeText } from "../base/text.ts";
import type { Store } from "../store/database.ts";
import { forgetNote } from "./corrections.ts";
import { FROM_SHOWN_SOURCE, findNote, type Note, recountFiles, writeSteps } from "./notes.ts";

/** `version` is null if only an export names the file, and empty if the file was imported before format 3. */
export type SourceRow = { id: number; source: string; gone: 0 | 1; version: string | null };

/** No file that is larger is read to see whether it still has the words of its notes. */
const MAX_COMPARED_BYTES = 1024 * 1024;

/** The size comes first, so that most changes are seen without reading the file. */
export const toVersion = (bytes: Uint8Array): string => `${bytes.length} ${Bun.SHA256.hash(bytes, "base64")}`;

/** Numbers that open a line are left out, as the notes from before format 3 have no list numbers. */
export const listWords = (text: string): Set<string> =>
  new Set(text.replace(/^[ \t]*\d{1,9}[.)]/gm, "").match(/[\p{L}\p{N}]+/gu));

/** The words of the notes that a file held when it was last imported, and the time of the newest note. */
export function readImportedWords(store: Store, source: string): { words: Set<string>; time: number } {
  const { text, time } = store.get<{ text: string | null; time: number }>(
    `SELECT group_concat(text, char(10)) AS text, max(created_at) AS time
     FROM note_sources JOIN notes USING (id) WHERE source = ? AND NOT gone`,
    source,
  ) ?? { time: 0 };
  return { words: listWords(text ?? ""), time };
}

async function hasChanged(store: Store, source: string, version: string): Promise<boolean> {
  const stats = await lstat(source);
  if (!stats.isFile()) return true;
  if (version) return !version.startsWith(`${stats.size} `) || toVersion(await Bun.file(source).bytes()) !== version;
  // Format 2 kept no version. A file that was written since counts as changed, unless it has just the same words.
  const { words, time } = await store.read(() => readImportedWords(store, source));
  if (stats.ctimeMs <= time * 1000) return false;
  if (stats.size > MAX_COMPARED_BYTES) return true;
  return listWords(decodeText(await Bun.file(source).bytes()).text).symmetricDifference(words).size > 0;
}

/**
 * Hands `use` the notes as clients get them, marked if their file has changed or gone. Each is read only when `use`
 * asks for it. A path that only an export names is never looked at.
 */
export async function readNotes<Result>(
  store: Store,
  ids: number[],
  use: (notes: Generator<Note>) => Result,
): Promise<Result> {
  const rows = await store.read(() =>
    store.all<SourceRow & { version: string }>(
      `SELECT notes.id, source, version FROM json_each(?) CROSS JOIN notes ON notes.id = value
       CROSS JOIN note_sources AS shown ON shown.id = notes.id AND source = (SELECT source ${FROM_SHOWN_SOURCE})
       WHERE files > 0 AND version IS NOT NULL`,
      JSON.stringify(ids),
    ),
  );
  const answers = new Map<string, Promise<boolean>>();
  const changed = new Set<number>();
  for (const { id, source, version } of rows) {
    const check = (): Promise<boolean> => hasChanged(store, source, version).catch(() => true);
    if (await answers.getOrInsertComputed(`${version} ${source}`, check)) changed.add(id);
  }
  function* read(): Generator<Note> {
    for (const id of ids) {
      const note = findNote(store, id);
      if (note) yield changed.has(id) ? { ...note, source_changed: true } : note;
    }
  }
  return store.read(() => use(read()));
}

/** The rows for a file, or for all files under a folder. */
export const listSourcesWithin = (store: Store, path: string): SourceRow[] =>
  store
    // "0" is the character after "/".
    .all<SourceRow>("SELECT * FROM note_sources WHERE source BETWEEN ?1 AND ?1 || '0'", path.replace(/\/$/, ""))
    .filter(({ source }) => isWithin(source, path));

/** A file or folder that the owner imported, or one inside such a folder whose notes the owner has `forgotten`. */
export type ImportRow = { path: string; scope: string | null; forgotten: 0 | 1 };

export const listImports = (store: Store): ImportRow[] => store.all("SELECT * FROM imports ORDER BY path");

/** Forgets the notes of a file or folder that no other file holds, and keeps a refresh from bringing them back. */
export async function forgetSource(store: Store, path: string): Promise<{ count: number; freed: number[] }> {
  const result = { count: 0, freed: [] as number[] };
  function* forget(): Generator<void> {
    const imports = listImports(store);
    const inner = imports.filter((each) => isWithin(each.path, path));
    const rows = listSourcesWithin(store, path);
    if (inner.length + rows.length === 0)
      throw new OwnerError(`Nothing was imported from ${path}. \`openprogram memory list --json\` shows sources.`);
    for (const each of inner) store.run("DELETE FROM imports WHERE path = ?", each.path);
    if (imports.some((each) => each.path !== path && isWithin(path, each.path)))
      store.run("INSERT INTO imports VALUES (?, NULL, 1)", path);
    for (const { id, source } of rows) {
      store.run("DELETE FROM note_sources WHERE id = ? AND source = ?", id, source);
      if (store.get("SELECT 1 FROM note_sources WHERE id = ? AND NOT gone", id)) recountFiles(store, id);
      else if (store.get("SELECT 1 FROM notes WHERE id = ?", id)) {
        result.freed.push(...forgetNote(store, id));
        result.count++;
      }
      yield;
    }
  }
  await writeSteps(store, forget());
  return result;
}
