// What arrives without being asked for. This runs at every handshake, so it loads neither the search nor valibot.
import { byteLength } from "../base/clip.ts";
import { redactKnownSecrets } from "../base/log.ts";
import type { Project } from "../policy/authority.ts";
import type { Store } from "../store/database.ts";
import { findSpellings, GLOBAL_SCOPE, listDefaultScopes, listProjectScopes, toScopeKey } from "./scopes.ts";

/** What introduces the pinned notes, to a client and to a consulted model alike. */
export const PINNED_HEADING = "The owner's standing notes:";

/** What a note takes in a list beside its text: a dash, a space and a line end. */
const ITEM_BYTES = 3;
const PAGE_NOTES = 100;

type Row = { id: number; created_at: number; text: string; scanned: 1 | null };

/** A stored text without its secrets. The scanner is loaded only for a note from before format 3, which may hold any. */
export function redactOldNote(text: string, scanned: Row["scanned"]): string {
  // A key may have entered the config since the note was scanned.
  if (scanned) return redactKnownSecrets(text);
  const { redactSecrets }: typeof import("../policy/secrets.ts") = require("../policy/secrets.ts");
  return redactSecrets(text).text;
}

/** The current notes that no document brought, newest first, as far as they fit `bytes` whole. */
export function readWrittenNotes(store: Store, scopes: string[], trusted: boolean, bytes: number): string[] {
  const spellings = findSpellings(store, scopes);
  const texts: string[] = [];
  let room = bytes - ITEM_BYTES;
  let last: Row | undefined;
  do {
    const page = store.all<Row>(
      `SELECT id, created_at, text, scanned FROM notes INDEXED BY written_notes
       WHERE scope IN (SELECT value FROM json_each(?)) AND trusted = ? AND successor IS NULL AND files IS NULL
         AND (created_at, id) < (?, ?) AND length(CAST(text AS BLOB)) <= ?
       ORDER BY created_at DESC, id DESC LIMIT ${PAGE_NOTES}`,
      ...[spellings, Number(trusted), last?.created_at ?? Number.MAX_VALUE, last?.id ?? 0, room],
    );
    for (const row of page) {
      // It is measured again once it is redacted, as the mark can be longer than the secret was.
      const text = byteLength(row.text) <= room && redactOldNote(row.text, row.scanned);
      // Marking an old note that holds no secret spares later handshakes the scanner.
      if (text === row.text && !row.scanned)
        store.deferWrite(() => store.run("UPDATE notes SET scanned = 1 WHERE id = ?", row.id));
      if (!text || byteLength(text) > room) continue;
      texts.push(text);
      room -= byteLength(text) + ITEM_BYTES;
    }
    last = page[PAGE_NOTES - 1];
  } while (last && room > 0);
  return texts;
}

/** The texts of the pinned notes that fit whole in a list of `bytes`: the project's, and then the global ones. */
export function readPinnedNotes(store: Store, project: Project | undefined, bytes: number): string[] {
  const scopes = project ? listProjectScopes(project).filter((scope) => toScopeKey(scope) !== GLOBAL_SCOPE) : [];
  const own = scopes.length > 0 ? readWrittenNotes(store, scopes, true, bytes) : [];
  const room = own.reduce((left, text) => left - byteLength(text) - ITEM_BYTES, bytes);
  return [...own, ...readWrittenNotes(store, [GLOBAL_SCOPE], true, room)];
}

/** How many current notes a connection with this project reads unless it names a scope. */
export function countReadableNotes(store: Store, project: Project | undefined): number {
  const row = store.get<{ count: number }>(
    `SELECT count(*) AS count FROM notes INDEXED BY current_notes
     WHERE scope IN (SELECT value FROM json_each(?)) AND successor IS NULL AND files IS NOT 0`,
    findSpellings(store, listDefaultScopes(project)),
  );
  return row?.count ?? 0;
}
