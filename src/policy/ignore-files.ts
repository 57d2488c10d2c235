import { lstatSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin, resolveLinks } from "../base/paths.ts";
import { findExcludeFile, findGitFolder, findRepositoryTop } from "../git/repository.ts";

/** A new or changed `.git` moves the repository's top, and so changes the rules. Some file systems ignore case. */
const RULE_NAME = /^\.git(ignore)?$/i;

/** The folders from `path` up to `top`, or none if the path is not in it. */
function listFoldersUpTo(top: string, path: string): string[] {
  if (!isWithin(path, top)) return [];
  return path === top ? [top] : [path, ...listFoldersUpTo(top, dirname(path))];
}

/** A hard link is the same file under another name. */
function isSameFile(a: string, b: string): boolean {
  const [first, second] = [a, b].map((path) => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return first !== undefined && first.ino === second?.ino && first.dev === second.dev;
}

/**
 * Whether writing to a resolved path could change what git ignores in a shared folder, and so publish a hidden file.
 * A folder that holds such rules counts too, since a tool may write into it, move it or delete it.
 */
export function reachesIgnoreRules(target: string, sharedDir: string): boolean {
  const shared = resolveLinks(sharedDir);
  const top = findRepositoryTop(shared) ?? shared;
  const names = isWithin(target, top) ? relative(top, target).split("/") : [];
  if (names.some((name) => RULE_NAME.test(name))) return true;
  if (isWithin(target, resolveLinks(findGitFolder(top)))) return true;

  // The rule files may be links, or lie outside the repository, so they are also compared by what they resolve to.
  const isFolder = statSync(target, { throwIfNoEntry: false })?.isDirectory();
  const ignoreFiles = [shared, isFolder ? target : dirname(target)]
    .flatMap((folder) => listFoldersUpTo(top, folder))
    .map((folder) => join(folder, ".gitignore"))
    .filter((file) => lstatSync(file, { throwIfNoEntry: false }));
  return [findExcludeFile(top), ...ignoreFiles].some(
    (file) => isWithin(file, target) || isWithin(resolveLinks(file), target) || isSameFile(file, target),
  );
}
