const MAX_DRIFT_MS = 100;

let epoch = performance.timeOrigin;

/** Unix seconds, finer than `Date.now()`. `performance.now()` stops while the machine sleeps, so drift is corrected. */
export function now(): number {
  const drift = Date.now() - epoch - performance.now();
  if (Math.abs(drift) > MAX_DRIFT_MS) epoch += drift;
  return (epoch + performance.now()) / 1000;
}
