import { foldForIndex } from "../search/fold.ts";
import { now } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { GLOBAL_SCOPE } from "./fields.ts";
import { findSpellings, type Scopes, toScopeKey } from "./scopes.ts";

export type Note = {
  id: string;
  text: string;
  scope: string;
  author: string;
  trusted: boolean;
  created_at: number;
  /** The name of the token that it was written with, unless that is the default token. */
  client?: string;
  /** The file that it was imported from. */
  source?: string;
  replaced_by?: string;
  disputed_by?: string[];
  /** It is gone from the file that it was imported from. */
  retired?: true;
};

export type NoteDraft = Pick<Note, "text" | "author"> &
  Partial<Pick<Note, "scope" | "trusted" | "created_at" | "client">>;

type NoteRow = Pick<Note, "text" | "scope" | "author" | "created_at"> & {
  trusted: number;
  client: string | null;
  source: string | null;
  gone: number | null;
  successor: number | null;
  challengers: string | null;
};

/** The full-text indexes of `notes.folded`: by stemmed word, and by any three characters. */
export const WORD_INDEXES = ["note_words", "note_trigrams"] as const;

/** A scope with fewer notes is quicker to sort than to pick out of all notes in order of age. */
const SMALL_SCOPE = 2000;

/** An SQL condition on a row of `notes`: it is neither replaced nor retired. */
export const IS_CURRENT = "(successor IS NULL AND files IS NOT 0)";

/** Inside the memory a note is known by its row's number. Clients and the owner see `note_<number>`. */
export const formatNoteId = (id: number): string => `note_${id}`;
export const parseNoteId = (name: string): number => Number(/^note_(\d{1,15})$/.exec(name)?.[1] ?? 0);

/** A text as it is stored, with the digest by which its duplicates are found. */
export function prepareText(store: Store, raw: string): { text: string; digest: string } {
  // The token is redacted before the text is folded, as folding would disguise it.
  const text = store.redact(raw.toWellFormed());
  return { text, digest: Bun.SHA256.hash(text, "base64") };
}

/**
 * The same text in one scope is stored once, and keeps its first author.
 * A caller that adds many notes can save the look-up of the scope's `spellings`.
 */
export function addNote(store: Store, draft: NoteDraft, spellings?: string): { id: number; duplicate: boolean } {
  const { scope = GLOBAL_SCOPE, author, client, trusted = false, created_at = now() } = draft;
  const { text, digest } = prepareText(store, draft.text);
  const twin = store.get<{ id: number }>(
    "SELECT notes.id FROM json_each(?) CROSS JOIN notes ON scope = value AND digest = ?",
    spellings ?? findSpellings(store, [scope]),
    digest,
  );
  if (twin) return { id: twin.id, duplicate: true };
  const folded = foldForIndex(text);
  const { id } = store.run(
    "INSERT INTO notes (scope, digest, author, trusted, created_at, text, folded, client) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    scope,
    digest,
    author,
    Number(trusted),
    created_at,
    text,
    folded,
    client,
  );
  // A trigger would make FTS5 write a segment for each note. This way it writes one for each transaction.
  for (const index of WORD_INDEXES) store.run(`INSERT INTO ${index} (rowid, folded) VALUES (?, ?)`, id, folded);
  return { id, duplicate: false };
}

export function findNote(store: Store, id: number): Note | undefined {
  // SQLite takes `source` from the row that has the least `gone`, so it prefers a file that still holds the note.
  const row = store.get<NoteRow>(
    `SELECT text, scope, author, trusted, created_at, client, source, min(gone) AS gone, successor,
       (SELECT group_concat(challenger) FROM note_disputes WHERE id = ?1) AS challengers
     FROM notes LEFT JOIN note_sources USING (id)
     WHERE id = ?1 GROUP BY id`,
    id,
  );
  if (!row) return undefined;
  const { text, scope, author, created_at } = row;
  const note: Note = { id: formatNoteId(id), text, scope, author, trusted: row.trusted === 1, created_at };
  if (row.client) note.client = row.client;
  if (row.source) note.source = row.source;
  if (row.successor) note.replaced_by = formatNoteId(row.successor);
  if (row.challengers) note.disputed_by = row.challengers.split(",").map(Number).map(formatNoteId);
  if (row.gone) note.retired = true;
  return note;
}

/** Reads each note only when it is asked for. One that was forgotten meanwhile is skipped. */
export function* readNotes(store: Store, ids: number[]): Generator<Note> {
  for (const id of ids) {
    const note = findNote(store, id);
    if (note) yield note;
  }
}

/** Whether the note exists, and is neither replaced nor retired. */
export const isCurrent = (store: Store, id: number): boolean =>
  store.get(`SELECT 1 FROM notes WHERE id = ? AND ${IS_CURRENT}`, id) !== undefined;

type Listing = {
  scopes?: Scopes;
  /** A note to go on from, or a time. */
  before?: Note | number;
  limit?: number;
  /** Includes replaced and retired notes. */
  all?: boolean;
};

/** The ids of the current notes, newest first. With no `limit`, all of them. */
export function listNoteIds(store: Store, { scopes, before = Number.MAX_VALUE, limit = -1, all }: Listing): number[] {
  const [time, lastId] = typeof before === "number" ? [before, 0] : [before.created_at, parseNoteId(before.id)];
  const spellings = scopes && findSpellings(store, scopes);
  const inScope = "scope IN (SELECT value FROM json_each(?1))";
  const isSmall = spellings && !store.get(`SELECT 1 FROM notes WHERE ${inScope} LIMIT ${SMALL_SCOPE}, 1`, spellings);
  const filter = isSmall ? `WHERE ${inScope}` : `INDEXED BY notes_by_age WHERE (?1 IS NULL OR ${inScope})`;
  const rows = store.all<{ id: number }>(
    `SELECT id FROM notes ${filter} AND (created_at, id) < (?2, ?3) AND (?4 OR ${IS_CURRENT})
     ORDER BY created_at DESC, id DESC LIMIT ?5`,
    spellings,
    time,
    lastId,
    all ? 1 : 0,
    limit,
  );
  return rows.map(({ id }) => id);
}

/** Each scope that has current notes, under the first of its spellings. */
export function countNotesByScope(store: Store): { scope: string; notes: number }[] {
  const rows = store.all<{ scope: string; notes: number }>(
    `SELECT scope, count(*) AS notes FROM notes WHERE ${IS_CURRENT} GROUP BY scope ORDER BY min(id)`,
  );
  const totals = new Map<string, { scope: string; notes: number }>();
  for (const { scope, notes } of rows) totals.getOrInsert(toScopeKey(scope), { scope, notes: 0 }).notes += notes;
  return [...totals.values()].sort((a, b) => a.scope.localeCompare(b.scope));
}

export function promoteNote(store: Store, id: number): void {
  store.run("UPDATE notes SET trusted = 1 WHERE id = ?", id);
}

/** Follows each change of a note's sources. A note that is gone from all of them is retired. */
export function recountFiles(store: Store, id: number): void {
  store.run("UPDATE notes SET files = (SELECT sum(NOT gone) FROM note_sources WHERE id = ?1) WHERE id = ?1", id);
}
