import { join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { findExcludeFile, isRepositoryTop, readGitFile } from "../git/repository.ts";
import { createNotSharedError } from "./errors.ts";

/** The patterns of one ignore file. `base` is the folder that they are relative to, with a trailing slash. */
type RuleFile = { base: string; patterns: Ignore };

/** The ignore files that apply in a folder, the deepest first. */
export type IgnoreRules = RuleFile[];

/** Git ignores case where the file system usually does. */
const createPatterns = (): Ignore => ignore({ ignorecase: process.platform === "darwin" });

/** If one of a folder's ignore files cannot be read, nobody knows what it hides, so the folder is not shared. */
function readIgnoreFiles(folder: string): string[] {
  try {
    const files = [join(folder, ".gitignore"), ...(isRepositoryTop(folder) ? [findExcludeFile(folder)] : [])];
    return files.map(readGitFile).filter((text) => text !== "");
  } catch {
    throw createNotSharedError();
  }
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
  return [
    ...readIgnoreFiles(folder).map((text) => ({ base, patterns: createPatterns().add(text.replace(/^\ufeff/, "")) })),
    ...inherited.map((file) => allowFolder(file, base)),
  ];
}
