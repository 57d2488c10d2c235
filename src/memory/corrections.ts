import { now } from "../base/async.ts";
import type { Store } from "../store/database.ts";
import {
  type Added,
  addNote,
  findNote,
  findTwins,
  isCurrent,
  type Note,
  type NoteDraft,
  promoteNote,
  recountFiles,
  writeSteps,
} from "./notes.ts";
import { findSpellings, toScopeKey } from "./scopes.ts";
import { schedulePurge } from "./upkeep.ts";

const findSuccessor = (store: Store, id: number): number | undefined =>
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
function markReplaced(store: Store, id: number, successor: number): void {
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

/** `successor` replaces the note if it `mayReplace`, and else disputes it. A link that would close a loop is dropped. */
export function linkCorrection(store: Store, id: number, successor: number, mayReplace: boolean): void {
  if (findLatest(store, successor) !== findLatest(store, id))
    (mayReplace ? markReplaced : markDisputed)(store, id, successor);
}

/** Gives `heir` the links of a note whose place it takes. The note's correction replaces the heir if it `mayReplace`. */
export function inheritLinks(store: Store, id: number, heir: number, mayReplace: boolean): void {
  const successor = findSuccessor(store, id);
  if (successor) linkCorrection(store, heir, successor, mayReplace);
  const predecessors = store.all<{ id: number }>("SELECT id FROM notes WHERE successor = ?", id);
  for (const predecessor of predecessors) {
    store.run("UPDATE notes SET successor = NULL WHERE id = ?", predecessor.id);
    linkCorrection(store, predecessor.id, heir, true);
  }
  store.run(
    `INSERT OR IGNORE INTO note_disputes
     SELECT ?2, challenger FROM note_disputes WHERE id = ?1 AND challenger != ?2
     UNION SELECT id, ?2 FROM note_disputes WHERE challenger = ?1 AND id != ?2`,
    id,
    heir,
  );
}

/** The first of the notes that a correction in `scope` would replace, and may not because it has another scope. */
export function findInOtherScope(store: Store, scope: string, replaces: number[]): Note | undefined {
  const targets = replaces.flatMap((id) => findNote(store, findLatest(store, id)) ?? []);
  return targets.find((target) => toScopeKey(target.scope) !== toScopeKey(scope));
}

/**
 * Stores a note as current, in place of the existing notes of its scope in `replaces`. Only the owner's draft is
 * trusted, and only a trusted draft replaces a trusted note. Any other leaves it standing, as disputed.
 */
export function appendNote(store: Store, draft: NoteDraft, replaces: number[] = []): Added & { disputed: number[] } {
  const added = addNote(store, draft);
  const { id, duplicate } = added;
  if (duplicate && !isCurrent(store, id)) reviveNote(store, id);
  if (duplicate && draft.trusted) promoteNote(store, id);
  // Somebody else may have corrected a note since it was read. Replacing its latest version leaves one fact, not two.
  const targets = [...new Set(replaces.map((each) => findLatest(store, each)))].filter((target) => target !== id);
  const disputed = draft.trusted ? [] : targets.filter((target) => findNote(store, target)?.trusted);
  for (const target of targets) (disputed.includes(target) ? markDisputed : markReplaced)(store, target, id);
  return { ...added, disputed };
}

/** Deletes a note. What it replaced passes to its successor. Returns the notes that no longer have one. */
export function forgetNote(store: Store, id: number): number[] {
  const successor = findSuccessor(store, id);
  const update = "UPDATE notes SET successor = ? WHERE successor = ? RETURNING id";
  const predecessors = store.all<{ id: number }>(update, successor, id);
  store.run("DELETE FROM notes WHERE id = ?", id);
  schedulePurge(store);
  return successor ? [] : predecessors.map((predecessor) => predecessor.id);
}

/** A text that is in both scopes becomes one note, with the trust, the links and the sources of both. */
function mergeTwins(store: Store, id: number, twin: number): void {
  const [moved, kept] = [findNote(store, id), findNote(store, twin)];
  if (!moved || !kept) return;
  const successor = findSuccessor(store, twin);
  if (moved.trusted && isCurrent(store, id) && successor && !findNote(store, findLatest(store, twin))?.trusted) {
    // A client's correction must never hide a trusted note, and so becomes a dispute.
    store.run("UPDATE notes SET successor = NULL WHERE id = ?", twin);
    markDisputed(store, twin, successor);
  }
  inheritLinks(store, id, twin, moved.trusted || !kept.trusted);
  if (moved.trusted && !moved.retired) promoteNote(store, twin);
  // A note that somebody wrote does not depend on a file that happens to say the same.
  if (!moved.source) store.run("DELETE FROM note_sources WHERE id = ?", twin);
  else if (kept.source) store.run("UPDATE OR IGNORE note_sources SET id = ? WHERE id = ?", twin, id);
  recountFiles(store, twin);
  store.run("DELETE FROM notes WHERE id = ?", id);
}

/** Moves all notes of a scope to another, and returns how many. A run that is cut short is completed by the next. */
export async function moveScope(store: Store, from: string, to: string): Promise<number> {
  let count = 0;
  function* move(): Generator<void> {
    const spellings = findSpellings(store, [from]);
    const inScope = "scope IN (SELECT value FROM json_each(?)) AND scope != ?";
    store.run(`UPDATE imports SET scope = ? WHERE ${inScope}`, to, spellings, to);
    const select = `SELECT id, digest FROM notes WHERE ${inScope}`;
    for (const { id, digest } of store.all<{ id: number; digest: string }>(select, spellings, to)) {
      const twin = findTwins(store, to, digest).find((other) => other !== id);
      if (twin) mergeTwins(store, id, twin);
      else store.run("UPDATE notes SET scope = ? WHERE id = ?", to, id);
      count++;
      yield;
    }
  }
  await writeSteps(store, move());
  return count;
}
