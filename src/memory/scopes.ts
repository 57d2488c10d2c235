import type { Project } from "../policy/authority.ts";
import type { Store } from "../store/database.ts";

export const GLOBAL_SCOPE = "global";

/** Stands for every scope where notes are read. */
export const ALL_SCOPES = "*";

/** The scopes to read, in any spelling. Without a list, all are read. */
export type Scopes = string[] | undefined;

/** Spellings with the same key are one scope. SQLite's NOCASE would know only the ASCII letters. */
export const toScopeKey = (scope: string): string => scope.trim().normalize().toLowerCase();

export const toScopes = (scope: string | undefined): Scopes =>
  scope === undefined || toScopeKey(scope) === ALL_SCOPES ? undefined : [scope];

/** The scopes that hold a project's own notes. */
export const listProjectScopes = ({ name, earlierNames = [] }: Project): string[] => [name, ...earlierNames];

/** What a connection reads unless it names a scope: its project's notes and the global ones, or else all. */
export const listDefaultScopes = (project: Project | undefined): Scopes =>
  project && [...listProjectScopes(project), GLOBAL_SCOPE];

/** These scopes as they are given, and their other stored spellings, as a JSON array for `json_each`. */
export function findSpellings(store: Store, scopes: Scopes): string {
  // This hops from one scope to the next in the index, so the number of notes does not matter.
  const rows = store.all<{ scope: string }>(
    `WITH RECURSIVE found (scope) AS (
       SELECT min(scope) FROM notes
       UNION ALL SELECT (SELECT min(scope) FROM notes WHERE scope > found.scope) FROM found WHERE scope IS NOT NULL
     ) SELECT scope FROM found WHERE scope IS NOT NULL`,
  );
  const keys = scopes?.map(toScopeKey);
  const stored = rows.map(({ scope }) => scope).filter((scope) => keys?.includes(toScopeKey(scope)) ?? true);
  return JSON.stringify([...new Set([...(scopes ?? []), ...stored])]);
}
