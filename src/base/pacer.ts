import { yieldToStdin } from "./abort.ts";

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
