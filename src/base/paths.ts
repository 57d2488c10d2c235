import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";

const MAX_LINKS = 40;

/** Loading `node:os` would add half a millisecond to every start. */
export const findUserHome = (): string => process.env.HOME || process.getBuiltinModule("node:os").homedir();

/** Clients pass paths on without a shell, so a leading `~` arrives as it was typed. */
export function expandTilde(path: string): string {
  return path === "~" || path.startsWith("~/") ? findUserHome() + path.slice(1) : path;
}

/** Whether a resolved path is the folder or lies under it. */
export const isWithin = (path: string, folder: string): boolean =>
  `${path}/`.startsWith(folder === "/" ? "/" : `${folder}/`);

/** Where the kernel would write: follows every link, even one whose target does not exist yet. */
export function resolveRealPath(path: string): string {
  let reached = "/";
  let links = 0;
  for (const rest = path.split("/"); rest.length > 0; ) {
    const name = rest.shift() as string;
    const next = name === ".." ? dirname(reached) : join(reached, name);
    const stats = lstatSync(next, { throwIfNoEntry: false });
    if (!stats?.isSymbolicLink()) {
      // On a file system that ignores case, realpath returns the spelling that is on disk.
      reached = stats ? realpathSync.native(next) : next;
      continue;
    }
    if (++links > MAX_LINKS) throw new Error("too many symbolic links");
    const target = readlinkSync(next);
    if (isAbsolute(target)) reached = "/";
    rest.unshift(...target.split("/"));
  }
  return reached;
}
