import { AsyncLocalStorage } from "node:async_hooks";
import { raceAbort } from "../base/async.ts";
import { StoreError, withStoreErrors } from "./errors.ts";

const LOCK_TIMEOUT_MS = 5000;

/**
 * Each delay is as long as all before it, as dozens of servers that polled faster would take the CPU from the one that
 * holds the lock. But newcomers then try far more often than a writer that has waited long, and would starve it. So the
 * delay falls again with `passedOverMs`, the time in which others have got through: to 100 ms after two seconds.
 */
function chooseDelay(waitedMs: number, passedOverMs: number): number {
  return Math.min(2 + waitedMs, 1000, Math.max(25, 200_000 / passedOverMs));
}

/**
 * Work that starts inside `waitListener.run(listener, …)` tells that listener of each of its waits for a lock: with
 * true when the wait begins, and with false when it ends. So a turn learns of its tools' waits as well as its own.
 */
export const waitListener = new AsyncLocalStorage<(isWaiting: boolean) => void>();

/**
 * Returns a function that says whether any write has got through since the refusal that it was last shown, which
 * tells a busy lock from a stuck one. Each waiter needs its own, or one would use up another's sign of progress.
 */
export function watchProgress(): (refusal: StoreError) => boolean {
  let lastVersion: number | undefined;
  return ({ dataVersion: version = lastVersion }) => {
    const hasChanged = version !== lastVersion;
    lastVersion = version;
    return hasChanged;
  };
}

/**
 * Repeats `attempt` while the database is locked. The first attempt is synchronous. It gives up only after five
 * seconds in which no write has got through, so busy servers queue and never refuse each other.
 */
export async function retryWhileBusy<Result>(attempt: () => Result, signal?: AbortSignal): Promise<Result> {
  const hasProgressed = watchProgress();
  let stuckMs = 0;
  let waitedMs = 0;
  try {
    for (;;) {
      signal?.throwIfAborted();
      try {
        return withStoreErrors(attempt);
      } catch (error) {
        if (!(error instanceof StoreError && error.busy)) throw error;
        if (hasProgressed(error)) stuckMs = 0;
        if (stuckMs >= LOCK_TIMEOUT_MS) throw error;
      }
      if (waitedMs === 0) waitListener.getStore()?.(true);
      const delayMs = chooseDelay(waitedMs, waitedMs - stuckMs) * (0.5 + Math.random() / 2);
      // The delays are summed and no clock is read, so time in which this process was paused does not count.
      waitedMs += delayMs;
      stuckMs += delayMs;
      await (signal ? raceAbort(signal, Bun.sleep(delayMs)) : Bun.sleep(delayMs));
    }
  } finally {
    if (waitedMs > 0) waitListener.getStore()?.(false);
  }
}
