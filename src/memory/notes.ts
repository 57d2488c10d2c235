import { now } from "../base/async.ts";
import { redactSecrets } from "../policy/secrets.ts";
import { foldForIndex } from "../search/fold.ts";
import { writeInBatches } from "../store/batches.ts";
import { omitNulls, type Store } from "../store/database.ts";
import { formatDate, type Period } from "./fields.ts";
import { redactOldNote } from "./pinned.ts";
import { findSpellings, GLOBAL_SCOPE, type Scopes, toScopeKey } from "./scopes.ts";

export type Note = {
  id: string;
  text: string;
  scope: string;
  author: string;
  trusted: boolean;
  created_at: number;
  date: string;
  /** The name of the token that it was written with, unless that is the default token. */
  client?: string;
  /** The agent whose model wrote it during a turn. */
  agent?: string;
  /** The file that it was imported from. */
  source?: string;
  source_changed?: true;
  replaced_by?: string;
  disputed_by?: string[];
  /** It is gone from the file that it was imported from. */
  retired?: true;
};

export type NoteDraft = Pick<Note, "text" | "author"> &
  Partial<Pick<Note, "scope" | "trusted" | "created_at" | "client" | "agent">> & {
    /** The file that holds it, as a row of `note_sources`. */
    file?: { source: string; gone: boolean; version?: string };
  };

/** `redacted` counts the secrets that were taken out of the text. */
export type Added = { id: number; duplicate: boolean; redacted: number };

type NoteRow = Pick<Note, "text" | "scope" | "author" | "created_at"> & {
  trusted: 0 | 1;
  disputed_by: string | null;
  files: number | null;
  scanned: 1 | null;
};

/** The full-text indexes of `notes.folded`: by stemmed word, and by any three characters. */
export const WORD_INDEXES = ["note_words", "note_trigrams"] as const;

/** An SQL condition on a row of `notes`: it is neither replaced nor retired. */
export const IS_CURRENT = "(successor IS NULL AND files IS NOT 0)";

/** An SQL query for the row of `note_sources` that a row of `notes` shows. It prefers a file that still holds the note. */
export const FROM_SHOWN_SOURCE = "FROM note_sources WHERE id = notes.id ORDER BY gone, version IS NULL, source LIMIT 1";

/** Inside the memory a note is known by its row's number. Clients and the owner see `note_<number>`. */
export const formatNoteId = (id: number): string => `note_${id}`;
export const parseNoteId = (name: string): number => Number(/^note_(\d{1,15})$/.exec(name)?.[1] ?? 0);

/** Stores a note without its secrets. The same text in one scope is stored once, and keeps its first author. */
export function addNote(store: Store, draft: NoteDraft): Added {
  const { author, client, agent, file, trusted = false, created_at = now() } = draft;
  const scope = draft.scope?.trim() ?? GLOBAL_SCOPE;
  const { text, count: redacted } = redactSecrets(draft.text.toWellFormed());
  const digest = Bun.SHA256.hash(text, "base64");
  const [twin] = findTwins(store, scope, digest);
  if (twin) return { id: twin, duplicate: true, redacted };
  const folded = foldForIndex(text);
  const { id } = store.run(
    `INSERT INTO notes (scope, digest, author, trusted, created_at, text, folded, client, agent, files, scanned)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)`,
    ...[scope, digest, author, trusted, created_at, text, folded, client, agent, file && !file.gone],
  );
  // A trigger would make FTS5 write a segment for each note. This way it writes one for each transaction.
  for (const index of WORD_INDEXES) store.run(`INSERT INTO ${index} (rowid, folded) VALUES (?, ?)`, id, folded);
  if (file) store.run("INSERT INTO note_sources VALUES (?, ?, ?, ?)", id, file.source, file.gone, file.version);
  return { id, duplicate: false, redacted };
}

/** The notes whose text has this digest, in any spelling of the scope. */
export function findTwins(store: Store, scope: string, digest: string): number[] {
  const rows = store.all<{ id: number; scope: string }>("SELECT id, scope FROM notes WHERE digest = ?", digest);
  return rows.filter((row) => toScopeKey(row.scope) === toScopeKey(scope)).map(({ id }) => id);
}

/** A note from before format 3 may hold secrets. They are redacted, unless the owner asks for it `whole`. */
export function findNote(store: Store, id: number, { whole = false } = {}): Note | undefined {
  const row = store.get<NoteRow>(
    `SELECT text, scope, author, trusted, created_at, client, agent, files, scanned,
       (SELECT source ${FROM_SHOWN_SOURCE}) AS source, 'note_' || successor AS replaced_by,
       (SELECT group_concat('note_' || challenger) FROM note_disputes WHERE id = ?1) AS disputed_by
     FROM notes WHERE id = ?1`,
    id,
  );
  if (!row) return undefined;
  const { text, scope, author, trusted, created_at, disputed_by, files, scanned, ...rest } = row;
  return omitNulls<Note>({
    id: formatNoteId(id),
    text: whole ? text : redactOldNote(text, scanned),
    scope,
    author,
    trusted: trusted === 1,
    created_at,
    date: formatDate(created_at),
    ...rest,
    disputed_by: disputed_by?.split(",") ?? null,
    retired: files === 0 || null,
  });
}

/** Whether the note exists, and is neither replaced nor retired. */
export const isCurrent = (store: Store, id: number): boolean =>
  store.get(`SELECT 1 FROM notes WHERE id = ? AND ${IS_CURRENT}`, id) !== undefined;

type Listing = Period & {
  scopes?: Scopes;
  /** A note to go on from, or a time. */
  before?: Note | number;
  limit?: number;
  /** Includes replaced and retired notes. */
  all?: boolean;
};

/** The ids of the current notes, newest first. With no `limit`, all of them. */
export function listNoteIds(store: Store, listing: Listing): number[] {
  const { scopes, since = -Number.MAX_VALUE, until = Number.MAX_VALUE, before = until, limit = -1, all } = listing;
  const [time, lastId] = typeof before === "number" ? [before, 0] : [before.created_at, parseNoteId(before.id)];
  const rows = store.all<{ id: number }>(
    `SELECT id FROM notes INDEXED BY ${scopes && !all ? "current_notes" : "notes_by_age"}
     WHERE ${scopes ? "scope IN (SELECT value FROM json_each(?1))" : "?1 IS NULL"} AND ${all ? "TRUE" : IS_CURRENT}
       AND created_at >= ?2 AND (created_at, id) < (?3, ?4)
     ORDER BY created_at DESC, id DESC LIMIT ?5`,
    scopes && findSpellings(store, scopes),
    since,
    ...(time < until ? [time, lastId] : [until, 0]),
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

/** Runs long work in short transactions, each of which ends at a `yield`. If one fails, the earlier ones stay. */
export const writeSteps = (store: Store, steps: Iterator<void>, onCommit?: () => void): Promise<void> =>
  writeInBatches(store, () => !steps.next().done, { durable: true, onCommit });
