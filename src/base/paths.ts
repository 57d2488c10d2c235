import { lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { isAbsolute, join } from "node:path";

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

/** Does not follow a link, and treats a path that cannot be examined as one that does not exist. */
export function statQuietly(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** The link may have been replaced since it was examined. */
function readLinkQuietly(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/**
 * Resolves `..` and links in the kernel's order, even a link whose target does not exist yet. It never fails: it goes on
 * past a name that is too long, is forbidden or lies below a file, because failing there would tell a client what exists
 * outside the shared folders. A caller that needs the path to be usable checks that itself.
 */
export function resolveLinks(path: string): string {
  let reached = "/";
  let deepestFolder = "/";
  let links = 0;
  const names = path.split("/").filter(Boolean);
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(reached, name);
    const stats = statQuietly(next);
    const target = stats?.isSymbolicLink() && links++ < MAX_LINKS && readLinkQuietly(next);
    if (target) {
      if (isAbsolute(target)) reached = deepestFolder = "/";
      names.unshift(...target.split("/"));
    } else {
      reached = next;
      if (stats?.isDirectory()) deepestFolder = next;
    }
  }
  return join(findTrueSpelling(deepestFolder), reached.slice(deepestFolder.length));
}

/** A file system that ignores case accepts many spellings of a path, and the sharing rules need the one on disk. */
export function findTrueSpelling(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

/** Whether a folder is or contains the home directory, after links. */
export const containsHome = (folder: string): boolean => isWithin(resolveLinks(findUserHome()), resolveLinks(folder));
