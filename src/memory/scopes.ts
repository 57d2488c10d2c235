import type { Store } from "../store/database.ts";
import { ALL_SCOPES } from "./fields.ts";

/** The scopes to read, in any spelling. Without a list, all are read. */
export type Scopes = string[] | undefined;

export const toScopes = (scope: string | undefined): Scopes =>
  scope === undefined || scope === ALL_SCOPES ? undefined : [scope];

/** Spellings with the same key are one scope. SQLite's NOCASE would know only the ASCII letters. */
export const toScopeKey = (scope: string): string => scope.normalize().toLowerCase();

/** Every stored spelling. It hops from one to the next in the index, so the number of notes does not matter. */
function listSpellings(store: Store): string[] {
  const rows = store.all<{ scope: string }>(
    `WITH RECURSIVE found (scope) AS (
       SELECT min(scope) FROM notes
       UNION ALL SELECT (SELECT min(scope) FROM notes WHERE scope > found.scope) FROM found WHERE scope IS NOT NULL
     ) SELECT scope FROM found WHERE scope IS NOT NULL`,
  );
  return rows.map(({ scope }) => scope);
}

/** These scopes as they are given, and their other stored spellings, as a JSON array for `json_each`. */
export function findSpellings(store: Store, scopes: string[]): string {
  const keys = new Set(scopes.map(toScopeKey));
  const stored = listSpellings(store).filter((spelling) => keys.has(toScopeKey(spelling)));
  return JSON.stringify([...new Set([...scopes, ...stored])]);
}
