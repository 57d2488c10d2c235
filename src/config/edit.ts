import * as v from "valibot";
import { OwnerError } from "../base/errors.ts";
import { lockFile, writePrivateFile } from "../base/files.ts";
import { hasPrefix } from "../base/json.ts";
import { describeIssues } from "../base/validation.ts";
import { createHome, type Home } from "./home.ts";
import { parseJsonc } from "./jsonc.ts";
import { type Change, editJsonc } from "./jsonc-edit.ts";
import { parseConfig, readConfigText } from "./load.ts";
import { type Config, configSchema } from "./schema.ts";

/** The schema skips these names, so a setting under one would be saved and then ignored. */
function applyChange(text: string, change: Change): string {
  const ignored = change.path.find((name) => ["__proto__", "constructor", "prototype"].includes(name));
  if (!ignored || change.value === undefined) return editJsonc(text, change);
  throw new OwnerError(`"${ignored}" cannot be used as a name in the config. Choose another.`);
}

/**
 * Applies all the changes to `config.json`, or none if the result would not be valid. They are computed under the
 * file's lock, from the config as it is then, so that two edits at once both take effect.
 */
export function editConfig(home: Home, computeChanges: (config: Config) => Change[]): Config {
  createHome(home);
  using _ = lockFile(home.config);
  const before = readConfigText(home);
  const after = computeChanges(parseConfig(before, home.config)).reduce(applyChange, before);
  const config = parseConfig(after, home.config);
  if (after !== before) writePrivateFile(home.config, after);
  return config;
}

type Issue = v.BaseIssue<unknown>;

const getIssuePath = (issue: Issue): unknown[] => issue.path?.map(({ key }) => key) ?? [];

/**
 * Sets one key to the first of `values` that is valid there. The whole file must be valid afterwards, unless the change
 * fixes an error, because a file with two errors could never be fixed otherwise. Returns the next error in that case.
 */
export function editKey(home: Home, path: string[], values: unknown[]): string | undefined {
  const findIssues = (text: string): Issue[] => v.safeParse(configSchema, parseJsonc(text, home.config)).issues ?? [];
  createHome(home);
  using _ = lockFile(home.config);
  const before = readConfigText(home);
  const fixesIssue = findIssues(before).some((issue) => hasPrefix(getIssuePath(issue), path));
  const isOwn = (issue: Issue): boolean => hasPrefix(getIssuePath(issue), path) || hasPrefix(path, getIssuePath(issue));
  const refusals: Issue[] = [];
  for (const value of values) {
    const after = applyChange(before, { path, value });
    const issues = findIssues(after);
    const refusal = issues.find(isOwn) ?? (fixesIssue ? undefined : issues[0]);
    if (!refusal) {
      if (after !== before) writePrivateFile(home.config, after);
      return issues[0] && describeIssues([issues[0]], "the whole file");
    }
    refusals.push(refusal);
  }
  throw new OwnerError(`${describeIssues(refusals as [Issue], "the whole file")}. ${home.config} is unchanged.`);
}
