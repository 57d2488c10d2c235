import { now } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { foldText, planSearches } from "./query.ts";

export type Note = { id: string; text: string; scope: string; author: string; trusted: boolean; created_at: number };

export type NoteDraft = Pick<Note, "text" | "author"> & Partial<Pick<Note, "scope" | "trusted" | "created_at">>;

export const DEFAULT_SCOPE = "global";
export const NOTE_BYTES = 64 * 1024;

type Stored = Omit<Note, "id" | "trusted"> & { id: number; trusted: number };

const COLUMNS = "notes.id, text, scope, author, trusted, created_at";

const noteName = (id: number): string => `note_${id}`;
const rowId = (name: string): number => Number(/^note_(\d+)$/.exec(name)?.[1] ?? 0);
const decode = (stored: Stored): Note => ({ ...stored, id: noteName(stored.id), trusted: stored.trusted === 1 });

/** The same text in one scope is stored once, and keeps its first author. */
export function addNote(store: Store, draft: NoteDraft): { id: string; duplicate: boolean } {
  const { scope = DEFAULT_SCOPE, author, trusted = false, created_at = now() } = draft;
  // Redacted before it is folded, as folding would disguise the token.
  const text = store.redact(draft.text.toWellFormed());
  const digest = Bun.SHA256.hash(text, "base64");
  const twin = store.get<{ id: number }>("SELECT id FROM notes WHERE scope = ? AND digest = ?", scope, digest);
  if (twin) return { id: noteName(twin.id), duplicate: true };
  const { id } = store.run(
    "INSERT INTO notes (scope, digest, author, trusted, created_at, text, folded) VALUES (?, ?, ?, ?, ?, ?, ?)",
    scope,
    digest,
    author,
    Number(trusted),
    created_at,
    text,
    foldText(text),
  );
  return { id: noteName(id), duplicate: false };
}

export function findNote(store: Store, id: string): Note | undefined {
  const stored = store.get<Stored>(`SELECT ${COLUMNS} FROM notes WHERE id = ?`, rowId(id));
  return stored && decode(stored);
}

/** Newest first. `before` is a note to go on from, or a time. With no `limit`, all of them. */
export function browseNotes(
  store: Store,
  { scope, before = Number.MAX_VALUE, limit = -1 }: { scope?: string; before?: Note | number; limit?: number },
): Note[] {
  const [time, id] = typeof before === "number" ? [before, 0] : [before.created_at, rowId(before.id)];
  return store
    .all<Stored>(
      `SELECT ${COLUMNS} FROM notes WHERE (?1 IS NULL OR scope = ?1) AND (created_at, id) < (?2, ?3)
       ORDER BY created_at DESC, id DESC LIMIT ?4`,
      scope,
      time,
      id,
      limit,
    )
    .map(decode);
}

/** Best first: each search fills what the stricter ones before it left of the limit. */
export function searchNotes(
  store: Store,
  { query, scope, limit }: { query: string; scope?: string; limit: number },
): Note[] {
  const found = new Map<number, Stored>();
  for (const { index, match, pattern, lastResort } of planSearches(query)) {
    if (found.size >= (lastResort ? 1 : limit)) break;
    const filter = "(?1 IS NULL OR scope = ?1) AND (?2 IS NULL OR ' ' || notes.folded || ' ' GLOB ?2)";
    const hits = index
      ? store.all<Stored>(
          `SELECT ${COLUMNS} FROM ${index} JOIN notes ON notes.id = ${index}.rowid
           WHERE ${index} MATCH ?4 AND ${filter} ORDER BY rank LIMIT ?3`,
          scope,
          pattern,
          limit,
          match,
        )
      : store.all<Stored>(
          `SELECT ${COLUMNS} FROM notes WHERE ${filter} ORDER BY id DESC LIMIT ?3`,
          scope,
          pattern,
          limit,
        );
    for (const hit of hits) found.set(hit.id, hit);
  }
  return [...found.values()].slice(0, limit).map(decode);
}

export function promoteNote(store: Store, id: string): void {
  store.run("UPDATE notes SET trusted = 1 WHERE id = ?", rowId(id));
}

export function forgetNotes(store: Store, ids: string[]): void {
  for (const id of ids) store.run("DELETE FROM notes WHERE id = ?", rowId(id));
  // FTS5 only marks a row as deleted; its words stay in the index until that is merged.
  for (const index of ["note_words", "note_trigrams"]) store.run(`INSERT INTO ${index} (${index}) VALUES ('optimize')`);
}
