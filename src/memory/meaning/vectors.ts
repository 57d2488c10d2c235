import type { Store } from "../../store/database.ts";
import { type Scopes, toScopeKey } from "../scopes.ts";

/** A unit vector's components stay within about ±0.3, so at this scale each fits a signed byte. */
export const SCALE = 400;

export type Embed = (text: string) => Promise<Int8Array>;

export type EmbeddedNote = {
  id: number;
  vector: Int8Array;
  /** Where notes follow on from each other, as in a conversation: the ids of those at `NEIGHBOURS`, or 0 for none. */
  neighbours?: number[];
};

/** The notes that give a note its context, and how much a word of theirs counts for it. */
export const NEIGHBOURS = [
  { distance: -1, weight: 0.8 },
  { distance: -2, weight: 0.6 },
  { distance: 1, weight: 0.5 },
  { distance: 2, weight: 0.4 },
];

/** Notes are in a thread where, over `WINDOW` on each side, those two apart are this much closer than distant ones. */
const THREAD_MARGIN = 0.03;
const WINDOW = 20;

export function measureCosine(a: Int8Array, b: Int8Array): number {
  let sum = 0;
  // This runs for every note in every search. `imul` and `| 0` keep it in integers, which saves a third.
  for (let at = 0; at < a.length; at++) sum = (sum + Math.imul(a[at] as number, b[at] as number)) | 0;
  return sum / SCALE ** 2;
}

function linkNeighbours(notes: EmbeddedNote[]): void {
  const margins = notes.map(({ vector }, at) => {
    const [near, far] = [notes[at - 2], notes[at - WINDOW]];
    return near && far ? measureCosine(vector, near.vector) - measureCosine(vector, far.vector) : 0;
  });
  notes.forEach((note, at) => {
    const around = margins.slice(Math.max(WINDOW, at - WINDOW), at + WINDOW + 1);
    const isInThread = around.reduce((sum, margin) => sum + margin, 0) > THREAD_MARGIN * around.length;
    note.neighbours = isInThread ? NEIGHBOURS.map(({ distance }) => notes[at + distance]?.id ?? 0) : undefined;
  });
}

/**
 * Keeps the notes' vectors in memory. The function that it returns runs inside a read. It catches up with the store,
 * and returns the notes of the scopes.
 */
export function createVectorCache(store: Store): (scopes: Scopes) => EmbeddedNote[] {
  const byScope = new Map<string, EmbeddedNote[]>();
  const changed = new Set<EmbeddedNote[]>();
  let loaded = { count: 0, sequence: 0 };

  function loadNew(): void {
    const rows = store.all<{ sequence: number; id: number; scope: string; vector: Uint8Array | null }>(
      `SELECT sequence, id, scope, vector FROM note_vectors CROSS JOIN notes USING (id)
       WHERE sequence > ? ORDER BY sequence`,
      loaded.sequence,
    );
    for (const { id, scope, vector } of rows) {
      if (!vector) continue;
      const notes = byScope.getOrInsert(toScopeKey(scope), []);
      notes.push({ id, vector: new Int8Array(vector), neighbours: undefined });
      changed.add(notes);
    }
    loaded = { count: loaded.count + rows.length, sequence: rows.at(-1)?.sequence ?? loaded.sequence };
  }

  return (scopes) => {
    loadNew();
    // Fewer rows than were loaded means that a note was forgotten or has moved to another scope.
    if (store.get<{ count: number }>("SELECT count(*) AS count FROM note_vectors")?.count !== loaded.count) {
      byScope.clear();
      changed.clear();
      loaded = { count: 0, sequence: 0 };
      loadNew();
    }
    const lists = [...new Set(scopes?.map(toScopeKey) ?? byScope.keys())].map((key) => byScope.get(key) ?? []);
    for (const notes of lists) if (changed.delete(notes)) linkNeighbours(notes.sort((a, b) => a.id - b.id));
    return lists.flat();
  };
}
