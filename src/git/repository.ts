import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { getErrorCode } from "../base/errors.ts";

/** The text of one of git's own files, or "" if no regular file is there. Throws if it exists but cannot be read. */
export function readGitFile(path: string): string {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : "";
  } catch (error) {
    if (getErrorCode(error) === "ENOTDIR") return "";
    throw error;
  }
}

export const isRepositoryTop = (folder: string): boolean => existsSync(join(folder, ".git"));

export function findRepositoryTop(folder: string): string | undefined {
  if (isRepositoryTop(folder)) return folder;
  return folder === "/" ? undefined : findRepositoryTop(dirname(folder));
}

/** In a worktree or a submodule, `.git` is a file that points to the folder with the repository's data. */
export function findGitFolder(top: string): string {
  return resolve(top, /^gitdir: (.+)/.exec(readGitFile(join(top, ".git")))?.[1] ?? ".git");
}

/** A worktree shares this file with the main checkout, whose git folder its `commondir` names. */
export function findExcludeFile(top: string): string {
  const gitFolder = findGitFolder(top);
  return resolve(gitFolder, readGitFile(join(gitFolder, "commondir")).trim(), "info/exclude");
}
