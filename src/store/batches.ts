import type { Store } from "./database.ts";

/** A batch holds the write lock about this long. */
const BATCH_MS = 25;
const MAX_PAUSE_MS = 250;

/** One step of a merge writes about this many pages of an index. */
const MERGE_PAGES = 50;

type BatchOptions = { durable?: boolean; signal?: AbortSignal; onCommit?: () => void };

/**
 * Repeats `step` for as long as it returns true. One transaction would lock every other process out until the end,
 * so this takes many short ones. If one fails, the earlier ones stay.
 */
export async function writeInBatches(store: Store, step: () => boolean, options: BatchOptions = {}): Promise<void> {
  let start = 0;
  function runBatch(): boolean {
    for (start = performance.now(); step(); ) if (performance.now() >= start + BATCH_MS) return true;
    return false;
  }
  for (let more = true; more; ) {
    more = await store.write(runBatch, options);
    options.onCommit?.();
    // A waiting writer retries after about as long as it has waited, so a shorter pause could miss it again and again.
    if (more) await Bun.sleep(Math.min(performance.now() - start, MAX_PAUSE_MS) + 2);
  }
}

/** FTS5 only marks a row as deleted, and its words stay in the file until the whole index is merged. This merges it. */
export async function purgeIndex(store: Store, index: string): Promise<void> {
  // With the default of 4, two or three segments that others add meanwhile would make FTS5 see nothing to merge.
  await store.write(() => store.run(`INSERT INTO ${index} (${index}, rank) VALUES ('usermerge', 2)`));
  const countChanges = (): number => store.get<{ count: number }>("SELECT total_changes() AS count")?.count ?? 0;
  // A negative number of pages starts a merge of all segments, and a positive one continues it.
  let pages = -MERGE_PAGES;
  await writeInBatches(store, () => {
    const before = countChanges();
    store.run(`INSERT INTO ${index} (${index}, rank) VALUES ('merge', ?)`, pages);
    pages = MERGE_PAGES;
    // A step that wrote fewer pages than it was allowed has reached the end.
    return countChanges() - before >= MERGE_PAGES;
  });
}
