import { readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { getErrorCode } from "../base/errors.ts";
import { resolveLinks, statQuietly } from "../base/paths.ts";
import { decodeText } from "../base/text.ts";

// Nothing in this folder runs git, because a repository's own config can make git run a program.

/** A checkout, by real paths. Only in a linked worktree does `gitFolder` differ from `commonFolder`, which all share. */
export type Repository = { top: string; gitFolder: string; commonFolder: string };

const MAX_FILE_BYTES = 1024 * 1024;

/** One of git's own files is there, but cannot be used. The message names it and says why. */
export class GitFileError extends Error {}

/** The text of one of git's own files, or "" if no regular file is there. Throws a `GitFileError` if it is unusable. */
export function readGitFile(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return "";
    if (stats.size <= MAX_FILE_BYTES) return decodeText(readFileSync(path)).text;
  } catch (error) {
    if (getErrorCode(error) === "ENOTDIR") return "";
    throw new GitFileError(`${path} cannot be read`);
  }
  throw new GitFileError(`${path} has over 1 MiB`);
}

/** The repository whose top is `top`, a real path. Like git, it passes over a `.git` folder that has no HEAD. */
export function readRepository(top: string): Repository | undefined {
  if (!statQuietly(`${top}/.git`)) return undefined;
  // In a worktree or a submodule, `.git` is a file that points to the git folder.
  const pointer = /^gitdir: (.+)/.exec(readGitFile(join(top, ".git")))?.[1];
  const gitFolder = resolveLinks(resolve(top, pointer ?? ".git"));
  if (!pointer && !statQuietly(join(gitFolder, "HEAD"))) return undefined;
  const commonFolder = resolveLinks(resolve(gitFolder, readGitFile(join(gitFolder, "commondir")).trim()));
  return { top, gitFolder, commonFolder };
}

/** The innermost repository that contains an absolute path, which need not exist. It may throw a `GitFileError`. */
export function findRepository(path: string): Repository | undefined {
  for (let folder = resolveLinks(path); ; folder = dirname(folder)) {
    const repository = readRepository(folder);
    if (repository || folder === "/") return repository;
  }
}

/** Whether git linked this worktree. Anybody can write a `.git` file, but only git's own record points back to it. */
export function isLinkedWorktree({ top, gitFolder, commonFolder }: Repository): boolean {
  if (dirname(gitFolder) !== join(commonFolder, "worktrees")) return false;
  return resolveLinks(resolve(gitFolder, readGitFile(join(gitFolder, "gitdir")).trim())) === join(top, ".git");
}

/** The top of the checkout that git linked this worktree to. A bare repository has none. */
export function findMainCheckout(worktree: Repository): string | undefined {
  const main = isLinkedWorktree(worktree) ? readRepository(dirname(worktree.commonFolder)) : undefined;
  return main?.gitFolder === worktree.commonFolder ? main.top : undefined;
}

/** The branch that is checked out in the repository of `folder`. A detached HEAD has none. */
export function readBranchName(folder: string): string | undefined {
  try {
    const repository = findRepository(folder);
    const head = repository ? readGitFile(join(repository.gitFolder, "HEAD")) : "";
    // No branch has a space or starts with a dot. A repository that keeps its refs in a reftable has `.invalid` here.
    return /^ref: refs\/heads\/(?!\.)(\S{1,255})\s*$/.exec(head)?.[1];
  } catch {
    return undefined;
  }
}
