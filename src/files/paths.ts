import { lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { isAbsolute, join } from "node:path";
import { OwnerError } from "../base/errors.ts";
import { findUserHome, isWithin } from "../base/paths.ts";

const MAX_LINKS = 40;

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
 * Resolves `..` and links in the kernel's order. Unlike `resolveRealPath` it goes on past a name that is too long, is
 * forbidden or lies below a file, because failing there would tell a client what exists outside the shared folders.
 */
export function resolveQuietly(path: string): string {
  let reached = "/";
  let links = 0;
  const names = path.split("/");
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(reached, name);
    const stats = statQuietly(next);
    const target = stats?.isSymbolicLink() && links++ < MAX_LINKS && readLinkQuietly(next);
    if (target) {
      if (isAbsolute(target)) reached = "/";
      names.unshift(...target.split("/"));
    } else reached = stats?.isDirectory() ? findTrueSpelling(next) : next;
  }
  return reached;
}

/** A file system that ignores case accepts many spellings of a path, and the sharing rules need the one on disk. */
export function findTrueSpelling(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

export const containsHome = (folder: string): boolean =>
  isWithin(resolveQuietly(findUserHome()), resolveQuietly(folder));

/** Throws an `OwnerError` if an entry of `shared_dirs` is or contains the home directory, after links. */
export function checkSharedDirs(sharedDirs: string[]): void {
  const folder = sharedDirs.find(containsHome);
  if (folder === undefined) return;
  throw new OwnerError(
    `shared_dirs cannot hold ${folder}, which is or contains your home directory. Share the folders of your projects instead.`,
  );
}
