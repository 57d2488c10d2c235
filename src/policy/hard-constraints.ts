import { lstatSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { isWithin, resolveLinks } from "../base/paths.ts";
import type { Capability } from "../config/schema.ts";
import { readGitConfig } from "../git/config.ts";
import { findMainCheckout, findRepository, type Repository } from "../git/repository.ts";

/** The folders that decide where a tool may write. */
export type WriteBounds = { working_dirs: string[]; shared_dirs?: string[]; stateDirectory: string };

/** The capability that a reserved name always has. A mounted tool is reserved by its own name, after the `__`. */
export function getReservedCapability(name: string): Capability | undefined {
  if (/(^|__)(bash|exec|shell|execute_code|process)$/i.test(name)) return "process.exec";
  if (/(^|__)(write|write_file|edit|edit_file|apply_patch|worktree_.*)$/i.test(name)) return "fs.write";
  return undefined;
}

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
function reachesIgnoreRules(target: string, sharedDir: string): boolean {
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

/** Why a tool may not write to `path`, if it may not. Whatever cannot be resolved is refused. */
export function checkWritePath(
  path: unknown,
  { working_dirs, shared_dirs = [], stateDirectory }: WriteBounds,
): string | undefined {
  if (typeof path !== "string" || !isAbsolute(path)) return "must be an absolute path";
  try {
    const state = resolveLinks(stateDirectory);
    const allowed = working_dirs.map(resolveLinks);
    // The kernel follows a link before the `..` behind it, and `path.resolve` after. A tool may use either.
    for (const target of [resolveLinks(path), resolveLinks(resolve(path))]) {
      if (resolveLinks(target) !== target) throw new Error("The path has too many links.");
      // This throws for a loop of links, a name that is too long, and a folder that may not be entered.
      statSync(target, { throwIfNoEntry: false });
      if (isWithin(target, state) || isWithin(state, target)) return "must be outside the state directory";
      if (!allowed.some((folder) => isWithin(target, folder))) return "must be inside one of the owner's working_dirs";
      if (shared_dirs.some((folder) => reachesIgnoreRules(target, folder)))
        return "must not reach a shared folder's .gitignore, .git, git config or global ignore list, as they decide what is shared";
    }
    return undefined;
  } catch {
    return "must be a path that can be resolved";
  }
}
