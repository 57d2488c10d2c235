import { lstatSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin, resolveLinks } from "../base/paths.ts";
import { readGitConfig } from "../git/config.ts";
import { findMainCheckout, findRepository, type Repository } from "../git/repository.ts";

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

/** The files besides each `.gitignore` that decide what a repository ignores, or a folder that lies in none. */
function listRuleSources(repository: Repository | undefined): string[] {
  const { files, excludesFile } = readGitConfig(repository);
  return [...files, excludesFile, ...(repository ? [`${repository.commonFolder}/info/exclude`] : [])];
}

/**
 * Whether writing to a resolved path could change what git ignores in a shared folder, and so publish a hidden file.
 * A folder that holds such rules counts too, since a tool may write into it, move it or delete it.
 */
export function reachesIgnoreRules(target: string, sharedDir: string): boolean {
  const targetRepository = findRepository(target);
  const main = targetRepository && findMainCheckout(targetRepository);
  // A worktree is shared with its repository.
  const shared = main && isWithin(main, resolveLinks(sharedDir)) ? targetRepository.top : resolveLinks(sharedDir);
  const repository = findRepository(shared);
  const top = repository?.top ?? shared;
  const names = isWithin(target, top) ? relative(top, target).split("/") : [];
  if (names.some((name) => RULE_NAME.test(name))) return true;
  if (repository && isWithin(target, repository.gitFolder)) return true;

  // The rule files may be links, or lie outside the repository, so they are also compared by what they resolve to.
  const isFolder = statSync(target, { throwIfNoEntry: false })?.isDirectory();
  const ignoreFiles = [shared, isFolder ? target : dirname(target)]
    .flatMap((folder) => listFoldersUpTo(top, folder))
    .map((folder) => join(folder, ".gitignore"))
    .filter((file) => lstatSync(file, { throwIfNoEntry: false }));
  const repositories = isWithin(target, shared) ? [repository, targetRepository] : [repository];
  return [...repositories.flatMap(listRuleSources), ...ignoreFiles].some(
    (file) => isWithin(file, target) || isWithin(resolveLinks(file), target) || isSameFile(file, target),
  );
}
