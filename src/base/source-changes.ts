import { readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { INTERNAL_ERROR_MESSAGE } from "./errors.ts";

export const RESTART_MESSAGE =
  "The server failed, most likely because openprogram's files have changed since it started. Restart the client.";

/** A folder's time changes when a file in it is deleted, and `ctime` changes even if a file keeps an old date. */
function hasChangedSince(folder: string, time: number): boolean {
  const names = ["", ...readdirSync(folder, { recursive: true, encoding: "utf8" })];
  return names.some((name) => statSync(join(folder, name)).ctimeMs > time);
}

/**
 * What to tell a caller of an unexpected exception. A server loads much of its code on first use, so after a
 * `git pull` or an upgrade it mixes two versions. That can throw any kind of error, so the files are what is checked.
 */
export function describeInternalError(sourceFolder = dirname(Bun.main), startedAt = performance.timeOrigin): string {
  if (Bun.isStandaloneExecutable) return INTERNAL_ERROR_MESSAGE;
  try {
    return hasChangedSince(sourceFolder, startedAt) ? RESTART_MESSAGE : INTERNAL_ERROR_MESSAGE;
  } catch {
    // The folder, or a file in it, has just been removed.
    return RESTART_MESSAGE;
  }
}
