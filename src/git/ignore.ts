import { join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { readGitConfig } from "./config.ts";
import { GitFileError, readGitFile, readRepository } from "./repository.ts";

/** The patterns of one ignore file. `base` is the folder that they are relative to, in NFC and with a trailing slash. */
type RuleFile = { base: string; getPatterns(): Ignore; hint: RegExp; isGlobal: boolean };

/** The ignore files that apply in a folder, the deepest first, and the `core.ignoreCase` of its repository. */
export type IgnoreRules = { files: RuleFile[]; ignoreCase: boolean };

/** Every path is tested against every rule. */
const MAX_RULES = 10_000;

/** Matches at least the paths that one of the rules does, by looking for a piece of each rule that has no wildcard. */
function createHint(rules: string[]): RegExp {
  const pieces = rules.map((rule) => {
    const plain = rule.replace(/\[(.*\])?/s, "*").match(/[\w.-]{1,12}/g) ?? [];
    return RegExp.escape(plain.reduce((longest, piece) => (piece.length < longest.length ? longest : piece), ""));
  });
  return new RegExp(pieces.join("|"), "i");
}

function readRuleFile(path: string, base: string, ignoreCase: boolean, isGlobal = false): RuleFile[] {
  const text = readGitFile(path).normalize();
  const rules = text.split("\n").filter((line) => /^(?!#)\s*\S/.test(line));
  if (rules.length > MAX_RULES) throw new GitFileError(`${path} has over 10,000 rules`);
  if (rules.length === 0) return [];
  let patterns: Ignore | undefined;
  return [
    { base, getPatterns: () => (patterns ??= ignore({ ignoreCase }).add(text)), hint: createHint(rules), isGlobal },
  ];
}

/** The deepest file with a verdict wins. A folder's `path` must end in a slash. */
export function isIgnored({ files }: IgnoreRules, path: string): boolean {
  for (const { base, getPatterns, hint } of files) {
    const name = path.normalize().slice(base.length);
    // The library compiles the rules and tries each in turn, which would take a fifth of a search's time.
    if (!hint.test(name)) continue;
    const { ignored, unignored } = getPatterns().test(name);
    if (ignored || unignored) return ignored;
  }
  return false;
}

/**
 * A deeper file can bring back a folder that this one ignores, but the library would still ignore all that is in it.
 * A further pattern that brings back the folders at that depth stops it from doing so.
 */
function allowFolder(file: RuleFile, folder: string): RuleFile {
  const name = folder.slice(file.base.length);
  if (!file.hint.test(name) || !file.getPatterns().ignores(name)) return file;
  const patterns = ignore().add([file.getPatterns(), `!/${name.replace(/[^/]+/g, "*")}`]);
  return { ...file, getPatterns: () => patterns };
}

/**
 * Returns the rules that apply inside `folder`, given those of its parent, under which it must not be ignored.
 * It throws a `GitFileError` if a file cannot be used, as nobody then knows what that file hides.
 */
export function readIgnoreRules(folder: string, parent?: IgnoreRules): IgnoreRules {
  const base = join(folder, "/").normalize();
  const inherited = parent?.files.map((file) => allowFolder(file, base)) ?? [];
  const repository = readRepository(folder);
  if (parent && !repository)
    return { ...parent, files: [...readRuleFile(`${folder}/.gitignore`, base, parent.ignoreCase), ...inherited] };

  // A repository has a config of its own, which may name another global list than the one that applied above it.
  const { excludesFile, ignoreCase } = readGitConfig(repository);
  const files = [
    ...readRuleFile(`${folder}/.gitignore`, base, ignoreCase),
    ...(repository ? readRuleFile(`${repository.commonFolder}/info/exclude`, base, ignoreCase) : []),
    ...readRuleFile(excludesFile, base, ignoreCase, true),
    ...inherited.filter(({ isGlobal }) => !isGlobal),
  ];
  return { files, ignoreCase };
}
