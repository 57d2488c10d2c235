// Long jobs on the database, done in steps between which other processes can write.
import type { Store } from "./database.ts";
import { withStoreErrors } from "./errors.ts";

/** A batch holds the write lock about this long. */
const BATCH_MS = 25;
const MAX_PAUSE_MS = 250;

const TRUNCATE_ATTEMPTS = 100;
const TRUNCATE_PAUSE_MS = 30;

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

/** Overwrites the copies of deleted rows that linger in the write-ahead log. False if other programs left no gap. */
export async function truncateLog(store: Store): Promise<boolean> {
  for (let attempt = 0; attempt < TRUNCATE_ATTEMPTS; attempt++) {
    if (!withStoreErrors(() => store.get<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")?.busy)) return true;
    await Bun.sleep(TRUNCATE_PAUSE_MS);
  }
  return false;
}
