const MAX_DRIFT_MS = 100;

let epoch = performance.timeOrigin;

/** Unix seconds, finer than `Date.now()`. The fine clock stands still while the machine sleeps, and is then set anew. */
export function now(): number {
  const drift = Date.now() - epoch - performance.now();
  if (Math.abs(drift) > MAX_DRIFT_MS) epoch += drift;
  return (epoch + performance.now()) / 1000;
}
