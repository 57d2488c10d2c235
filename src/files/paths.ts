import { OwnerError } from "../base/errors.ts";
import { findUserHome, isWithin, resolveLinks } from "../base/paths.ts";

// Every start of the server loads this check, so it stands apart from the rest of the rules for sharing.

export const containsHome = (folder: string): boolean => isWithin(resolveLinks(findUserHome()), resolveLinks(folder));

/** Throws an `OwnerError` if an entry of `shared_dirs` is or contains the home directory, after links. */
export function checkSharedDirs(sharedDirs: string[]): void {
  const folder = sharedDirs.find(containsHome);
  if (folder === undefined) return;
  throw new OwnerError(
    `shared_dirs cannot hold ${folder}, which is or contains your home directory. Share the folders of your projects instead.`,
  );
}
