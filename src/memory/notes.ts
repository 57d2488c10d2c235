import { redactSecrets } from "../policy/secrets.ts";
import { foldForIndex } from "../search/fold.ts";
import { writeInBatches } from "../store/batches.ts";
import { now } from "../store/clock.ts";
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
  trusted: number;
  client: string | null;
  agent: string | null;
  source: string | null;
  files: number | null;
  successor: number | null;
  challengers: string | null;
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

/**
 * Stores a note without its secrets. The same text in one scope is stored once, and keeps its first author.
 * A caller that adds many notes can save the look-up of the scope's `spellings`.
 */
export function addNote(store: Store, draft: NoteDraft, spellings?: string): Added {
  const { scope = GLOBAL_SCOPE, author, client, agent, file, trusted = false, created_at = now() } = draft;
  const { text, count: redacted } = redactSecrets(draft.text.toWellFormed());
  const digest = Bun.SHA256.hash(text, "base64");
  const twin = findTwin(store, spellings ?? findSpellings(store, [scope.trim()]), digest);
  if (twin) return { id: twin, duplicate: true, redacted };
  const folded = foldForIndex(text);
  const { id } = store.run(
    `INSERT INTO notes (scope, digest, author, trusted, created_at, text, folded, client, agent, files, scanned)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1)`,
    ...[
      scope.trim(),
      digest,
      author,
      Number(trusted),
      created_at,
      text,
      folded,
      client,
      agent,
      file && Number(!file.gone),
    ],
  );
  // A trigger would make FTS5 write a segment for each note. This way it writes one for each transaction.
  for (const index of WORD_INDEXES) store.run(`INSERT INTO ${index} (rowid, folded) VALUES (?, ?)`, id, folded);
  if (file) store.run("INSERT INTO note_sources VALUES (?, ?, ?, ?)", id, file.source, Number(file.gone), file.version);
  return { id, duplicate: false, redacted };
}

/** The note whose text has this digest, in any of a scope's `spellings`. */
export const findTwin = (store: Store, spellings: string, digest: string): number | undefined =>
  store.get<{ id: number }>(
    "SELECT notes.id FROM json_each(?) CROSS JOIN notes ON scope = value AND digest = ?",
    spellings,
    digest,
  )?.id;

/** A note from before format 3 may hold secrets. They are redacted, unless the owner asks for it `whole`. */
export function findNote(store: Store, id: number, { whole = false } = {}): Note | undefined {
  const row = store.get<NoteRow>(
    `SELECT text, scope, author, trusted, created_at, client, agent, files, successor, scanned,
       (SELECT source ${FROM_SHOWN_SOURCE}) AS source,
       (SELECT group_concat(challenger) FROM note_disputes WHERE id = ?1) AS challengers
     FROM notes WHERE id = ?1`,
    id,
  );
  if (!row) return undefined;
  const { scope, author, created_at, client, agent, source } = row;
  return omitNulls<Note>({
    id: formatNoteId(id),
    text: whole ? row.text : redactOldNote(store, { id, ...row }),
    scope,
    author,
    trusted: row.trusted === 1,
    created_at,
    date: formatDate(created_at),
    client,
    agent,
    source,
    replaced_by: row.successor && formatNoteId(row.successor),
    disputed_by: row.challengers?.split(",").map(Number).map(formatNoteId) ?? null,
    retired: row.files === 0 || null,
  });
}

/** Reads each note only when it is asked for, and marks those in `changed`. One that was forgotten meanwhile is skipped. */
export function* readNotes(store: Store, ids: number[], changed?: Set<number>): Generator<Note> {
  for (const id of ids) {
    const note = findNote(store, id);
    if (note) yield changed?.has(id) ? { ...note, source_changed: true } : note;
  }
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

/** The notes from before format 3 that hold a secret. They are read a few at a time, as there may be many. */
export function findNotesWithSecrets(store: Store): number[] {
  const select = "SELECT id, text FROM notes WHERE id > ? AND scanned IS NULL ORDER BY id LIMIT 500";
  const ids: number[] = [];
  for (let after: number | undefined = 0; after !== undefined; ) {
    const rows: { id: number; text: string }[] = store.all(select, after);
    for (const { id, text } of rows) if (redactSecrets(text).count > 0) ids.push(id);
    after = rows.at(-1)?.id;
  }
  return ids;
}

/** Follows each change of a note's sources. A note that is gone from all of them is retired. */
export function recountFiles(store: Store, id: number): void {
  store.run("UPDATE notes SET files = (SELECT sum(NOT gone) FROM note_sources WHERE id = ?1) WHERE id = ?1", id);
}

/** Runs long work in short transactions, each of which ends at a `yield`. If one fails, the earlier ones stay. */
export const writeSteps = (store: Store, steps: Iterator<void>, onCommit?: () => void): Promise<void> =>
  writeInBatches(store, () => !steps.next().done, { durable: true, onCommit });
