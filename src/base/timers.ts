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
