import { raceAbort } from "../base/async.ts";
import { StoreError, withStoreErrors } from "./errors.ts";

const LOCK_TIMEOUT_MS = 5000;
/** Dozens of servers that polled faster than this would take the CPU from the one that holds the lock. */
const MAX_BACKOFF_MS = 1000;

/**
 * Repeats `attempt` while the database is locked. The first attempt is synchronous. It gives up only after five
 * seconds in which no other process has committed, so busy servers queue and never refuse each other.
 */
export async function retryWhileBusy<Result>(attempt: () => Result, signal?: AbortSignal): Promise<Result> {
  let waitedMs = 0;
  for (let backoffMs = 2; ; backoffMs = Math.min(2 * backoffMs, MAX_BACKOFF_MS)) {
    signal?.throwIfAborted();
    try {
      return withStoreErrors(attempt);
    } catch (error) {
      if (!(error instanceof StoreError && error.busy)) throw error;
      if (error.contended) waitedMs = 0;
      if (waitedMs >= LOCK_TIMEOUT_MS) throw error;
    }
    const delayMs = Math.min(backoffMs * (0.5 + Math.random() / 2), Math.ceil(LOCK_TIMEOUT_MS - waitedMs));
    // The delays are summed and no clock is read, so time in which this process was paused does not count.
    waitedMs += delayMs;
    await (signal ? raceAbort(signal, Bun.sleep(delayMs)) : Bun.sleep(delayMs));
  }
}
