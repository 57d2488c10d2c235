/** Settles as `work` does, or rejects as soon as `signal` aborts. */
export function raceAbort<Result>(signal: AbortSignal, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

const nextTick = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/**
 * Resolves once input that was already in the pipe has been read, so that a cancel sent during synchronous work
 * is not missed. It takes two turns of the event loop, as the first may end before the loop polls.
 */
export const yieldToStdin = (): Promise<void> => nextTick().then(nextTick);

const SLICE_MS = 5;

/** Await it between the small steps of a long job. It rejects once the job is aborted. */
export type Pacer = () => Promise<void>;

/** The pacer lets the event loop run every few milliseconds, so that a long job holds up no ping or cancel. */
export function createPacer(signal?: AbortSignal): Pacer {
  let sliceEnd = performance.now() + SLICE_MS;
  return async () => {
    if (performance.now() > sliceEnd) {
      await yieldToStdin();
      sliceEnd = performance.now() + SLICE_MS;
    }
    signal?.throwIfAborted();
  };
}

export type AwakeTimer = { refresh(): void; clear(): void };

const TICK_MS = 250;

/**
 * Like `setTimeout`, but time in which the process was paused does not count. It counts in short ticks, and a tick
 * that comes very late adds no more than two ticks' worth, unless `isBusy` says that we held up the event loop ourselves.
 * `refresh` starts the count again.
 */
export function setAwakeTimeout(callback: () => void, ms: number, isBusy = (): boolean => false): AwakeTimer {
  let remaining = ms;
  let lastTick = performance.now();
  let timer = setTimeout(tick, Math.min(remaining, TICK_MS));

  function tick(): void {
    const time = performance.now();
    const elapsed = time - lastTick;
    lastTick = time;
    // After a pause, input that arrived meanwhile must get its chance to be read before the time runs out.
    remaining = elapsed > 2 * TICK_MS && !isBusy() ? Math.max(remaining - 2 * TICK_MS, 10) : remaining - elapsed;
    if (remaining <= 0) callback();
    else timer = setTimeout(tick, Math.min(Math.ceil(remaining), TICK_MS));
  }

  return {
    refresh() {
      remaining = ms;
      lastTick = performance.now();
    },
    clear: () => clearTimeout(timer),
  };
}

const MAX_DRIFT_MS = 100;

let epoch = performance.timeOrigin;

/** Unix seconds, finer than `Date.now()`. `performance.now()` stops while the machine sleeps, so drift is corrected. */
export function now(): number {
  const drift = Date.now() - epoch - performance.now();
  if (Math.abs(drift) > MAX_DRIFT_MS) epoch += drift;
  return (epoch + performance.now()) / 1000;
}
