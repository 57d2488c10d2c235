// Stores what an import has read. A run that is cut short is completed by the next, as no step acts twice.

import type { Project } from "../../policy/authority.ts";
import { readPrincipalId, type Store } from "../../store/database.ts";
import { StoreError } from "../../store/errors.ts";
import { linkCorrection, markDisputed } from "../corrections.ts";
import { parseDate } from "../fields.ts";
import { type Added, addNote, findNote, type NoteDraft, promoteNote, writeSteps } from "../notes.ts";
import { rememberProjectName } from "../projects.ts";
import { GLOBAL_SCOPE, toScopeKey } from "../scopes.ts";
import type { ImportedNote } from "./json.ts";

export type ImportOptions = {
  /** Where the owner wants every note to go. */
  project?: Project;
  trusted?: boolean;
  isRefresh?: boolean;
  onProgress?: (done: number, total: number) => void;
};

/** What an import did. `scopes` are those that it wrote to. */
export type Tally = { added: number; duplicates: number; retired: number; redacted: number; scopes: Set<string> };

/** An import under way. `add` stores a note, as the owner's unless it has an author, and counts it. */
export type Run = ImportOptions & {
  store: Store;
  tally: Tally;
  add(draft: Omit<NoteDraft, "author"> & { scope: string; author?: string }): Added;
};

/** Runs the steps of an import of `total` notes, and says how far it came if the store fails. */
export async function runImport(
  store: Store,
  total: number,
  options: ImportOptions,
  steps: (run: Run) => Iterator<void>,
): Promise<Tally> {
  const owner = await store.read(() => readPrincipalId(store));
  const tally: Tally = { added: 0, duplicates: 0, retired: 0, redacted: 0, scopes: new Set() };
  const add: Run["add"] = (draft) => {
    const added = addNote(store, { ...draft, author: draft.author ?? owner });
    tally[added.duplicate ? "duplicates" : "added"]++;
    tally.redacted += added.redacted;
    tally.scopes.add(draft.scope.trim());
    return added;
  };

  let committed = 0;
  try {
    await writeSteps(store, steps({ ...options, store, tally, add }), () => {
      committed = tally.added + tally.duplicates;
      options.onProgress?.(committed, total);
    });
    return tally;
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    throw new StoreError(`${error.message}\n${committed} of ${total} notes are in. Import again for the rest.`);
  }
}

type Stored = Added & { record: ImportedNote; scope: string; trusted: boolean };

/** Restores an export's links under the ids that its notes have here. A link to a note that it lacks is dropped. */
function* restoreLinks(store: Store, stored: Stored[]): Generator<void> {
  const byName = new Map(stored.map((each) => [each.record.id, each]));
  for (const { record, id, duplicate, scope, trusted } of stored) {
    // Format 2 allowed links between scopes. They are kept, but must never touch a note that was here before.
    const findLinked = (name?: string): Stored[] => {
      const other = name === undefined ? undefined : byName.get(name);
      return other && other.id !== id && (!duplicate || toScopeKey(other.scope) === toScopeKey(scope)) ? [other] : [];
    };
    for (const challenger of (record.disputed_by ?? []).flatMap(findLinked)) markDisputed(store, id, challenger.id);
    // A note that is trusted here is replaced only if this import vouches for one end of the link.
    for (const successor of findLinked(record.replaced_by))
      linkCorrection(store, id, successor.id, trusted || successor.trusted || !findNote(store, id)?.trusted);
    yield;
  }
}

/** Stores the records of an export or a graph. Only the owner's `trusted` option makes one trusted. */
export const storeRecords = (store: Store, records: ImportedNote[], options: ImportOptions): Promise<Tally> =>
  runImport(store, records.length, options, function* ({ add }) {
    if (options.project) rememberProjectName(store, options.project);
    const stored: Stored[] = [];
    for (const record of records) {
      const { source, date, created_at = date ? parseDate(date) : undefined, retired = false } = record;
      const scope = options.project?.name ?? record.scope ?? GLOBAL_SCOPE;
      const trusted = options.trusted === true && record.trusted !== false;
      const file = source ? { source, gone: retired } : undefined;
      const added = add({ ...record, scope, trusted, created_at, file });
      if (added.duplicate && trusted) promoteNote(store, added.id);
      stored.push({ ...added, record, scope, trusted });
      yield;
    }
    yield* restoreLinks(store, stored);
  });
