import { now } from "../store/clock.ts";
import type { Store } from "../store/database.ts";
import { addNote, findNote, isCurrent, type NoteDraft, promoteNote } from "./notes.ts";
import { schedulePurge } from "./upkeep.ts";

export const findSuccessor = (store: Store, id: number): number | undefined =>
  store.get<{ successor: number | null }>("SELECT successor FROM notes WHERE id = ?", id)?.successor ?? undefined;

/** The end of a note's chain of replacements. `known` remembers it for each note on the way, for later calls. */
export function findLatest(store: Store, id: number, known = new Map<number, number>()): number {
  const chain: number[] = [];
  let latest = id;
  for (let next: number | undefined = id; next; next = findSuccessor(store, latest)) {
    chain.push(next);
    latest = known.get(next) ?? next;
  }
  for (const each of chain) known.set(each, latest);
  return latest;
}

/** The caller makes sure that `successor` does not lead back to `id`. */
export function markReplaced(store: Store, id: number, successor: number): void {
  store.run("UPDATE notes SET successor = ? WHERE id = ? AND successor IS NULL", successor, id);
}

export function markDisputed(store: Store, id: number, challenger: number): void {
  store.run("INSERT OR IGNORE INTO note_disputes VALUES (?, ?)", id, challenger);
}

/** Makes a replaced or retired note current again, as the newest. Nobody vouches for it yet, or disputes it. */
function reviveNote(store: Store, id: number): void {
  store.run("DELETE FROM note_disputes WHERE id = ?", id);
  store.run("DELETE FROM note_sources WHERE id = ? AND gone", id);
  store.run(
    "UPDATE notes SET created_at = ?, trusted = 0, successor = NULL, files = nullif(files, 0) WHERE id = ?",
    now(),
    id,
  );
}

export type Appended = { id: number; duplicate: boolean; disputed: number[] };

/**
 * Stores a note as current, in place of the existing notes in `replaces`. Only the owner's draft is trusted, and only
 * a trusted draft replaces a trusted note. Any other leaves it standing, as disputed.
 */
export function appendNote(store: Store, draft: NoteDraft, replaces: number[] = []): Appended {
  const { id, duplicate } = addNote(store, draft);
  if (duplicate && !isCurrent(store, id)) reviveNote(store, id);
  if (duplicate && draft.trusted) promoteNote(store, id);
  const disputed: number[] = [];
  // Somebody else may have corrected a note since it was read. Replacing its latest version leaves one fact, not two.
  for (const target of new Set(replaces.map((each) => findLatest(store, each)))) {
    if (target === id) continue;
    if (draft.trusted || !findNote(store, target)?.trusted) markReplaced(store, target, id);
    else {
      markDisputed(store, target, id);
      disputed.push(target);
    }
  }
  return { id, duplicate, disputed };
}

/** Deletes a note. What it replaced passes to its successor, or is current again if it has none. */
export function forgetNote(store: Store, id: number): void {
  const successor = findSuccessor(store, id);
  if (successor) store.run("UPDATE notes SET successor = ? WHERE successor = ?", successor, id);
  store.run("DELETE FROM notes WHERE id = ?", id);
  schedulePurge(store);
}
