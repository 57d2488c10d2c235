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
