import type { Failure } from "../../machines/types.ts";
import { setAwakeTimeout } from "../base/async.ts";
import { createFailure } from "./request.ts";
import type { ModelTarget } from "./step.ts";

type SilenceWatch = Disposable & {
  /** Aborts with the target's signal, after `limits.model_idle_seconds` without a refresh, and on disposal. */
  signal: AbortSignal;
  refresh(): void;
  /** Throws if the target's signal has aborted, and returns a failure if the model fell silent. */
  check(): Failure | undefined;
};

export function watchSilence({ config, signal }: ModelTarget): SilenceWatch {
  const seconds = config.limits.model_idle_seconds;
  const idle = new AbortController();
  const timer = setAwakeTimeout(() => idle.abort(), seconds * 1000);
  const message = `The model sent nothing for ${seconds} seconds. Try again, or raise limits.model_idle_seconds.`;
  return {
    signal: AbortSignal.any([signal, idle.signal]),
    refresh: timer.refresh,
    check() {
      signal.throwIfAborted();
      return idle.signal.aborted ? createFailure("MODEL_IDLE", message) : undefined;
    },
    [Symbol.dispose]() {
      timer.clear();
      // This closes the connection of a stream that we stopped reading.
      idle.abort();
    },
  };
}
