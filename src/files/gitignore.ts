import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import ignore, { type Ignore } from "ignore";
import { getErrorCode } from "../base/errors.ts";
import { createNotSharedError } from "./errors.ts";

/** The patterns of one ignore file. `base` is the folder that they are relative to, with a trailing slash. */
type RuleFile = { base: string; patterns: Ignore };

/** The ignore files that apply in a folder, the deepest first. */
export type IgnoreRules = RuleFile[];

/** Git ignores case where the file system usually does. */
const createPatterns = (): Ignore => ignore({ ignorecase: process.platform === "darwin" });

/** Reads one of git's own files. If it exists but cannot be read, nobody knows what it hides, so nothing is shared. */
function readGitFile(path: string): string {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : "";
  } catch (error) {
    if (getErrorCode(error) === "ENOTDIR") return "";
    throw createNotSharedError();
  }
}

/** In a worktree or a submodule, `.git` is a file that points to the folder with the repository's data. */
function findExcludeFile(top: string): string {
  const pointer = /^gitdir: (.+)/.exec(readGitFile(join(top, ".git")))?.[1];
  const gitFolder = resolve(top, pointer ?? ".git");
  return resolve(gitFolder, readGitFile(join(gitFolder, "commondir")).trim(), "info/exclude");
}

const isRepositoryTop = (folder: string): boolean => existsSync(join(folder, ".git"));

export function findRepositoryTop(folder: string): string | undefined {
  if (isRepositoryTop(folder)) return folder;
  return folder === "/" ? undefined : findRepositoryTop(dirname(folder));
}

/** The deepest file with a verdict wins. A folder's `path` must end in a slash. */
export function isIgnored(rules: IgnoreRules, path: string): boolean {
  for (const { base, patterns } of rules) {
    const { ignored, unignored } = patterns.test(path.slice(base.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/**
 * A deeper file can bring back a folder that this one ignores, but the library would still ignore all that is in it.
 * A further pattern that brings back the folders at that depth stops it from doing so.
 */
function allowFolder({ base, patterns }: RuleFile, folder: string): RuleFile {
  const name = folder.slice(base.length);
  if (!patterns.ignores(name)) return { base, patterns };
  return { base, patterns: createPatterns().add([patterns, `!/${name.replace(/[^/]+/g, "*")}`]) };
}

/** Returns the rules that apply inside `folder`, given those of its parent, under which it must not be ignored. */
export function readIgnoreRules(folder: string, inherited: IgnoreRules = []): IgnoreRules {
  const base = join(folder, "/");
  const files = [join(folder, ".gitignore"), ...(isRepositoryTop(folder) ? [findExcludeFile(folder)] : [])];
  const texts = files.map(readGitFile).filter((text) => text !== "");
  return [
    ...texts.map((text) => ({ base, patterns: createPatterns().add(text.replace(/^\ufeff/, "")) })),
    ...inherited.map((file) => allowFolder(file, base)),
  ];
}
