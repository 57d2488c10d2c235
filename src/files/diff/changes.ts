import { readlinkSync } from "node:fs";
import { relative } from "node:path";
import type { Pacer } from "../../base/async.ts";
import { isWithin, statQuietly } from "../../base/paths.ts";
import { ToolError } from "../../tools/result.ts";
import { type Git, runGit } from "./git.ts";

/** One side of a change. `name` is relative to the repository's top, and `mode` and `id` are git's. */
export type Side = { name: string; mode: string; id?: string };

/** An added file has no `before`, and a deleted one no `after`. `name` is the later one. */
export type Change = { name: string; before?: Side; after?: Side };

export const LINK_MODE = "120000";
export const SUBMODULE_MODE = "160000";

/** One record of `diff-index -z`. A rename has two names. */
const RAW_RECORD = /:(\d+) (\d+) (\w+) \w+ (?:R\d+\0([^\0]+)|[A-Z])\0([^\0]+)\0/g;

/** The commit that a diff from `base` starts at, or the empty tree if there is no commit yet. */
export async function findStart(git: Git, base: string): Promise<string> {
  const isRevision = /^[^-\0][^\0]{0,999}$/.test(base);
  const start = isRevision ? await runGit(git, ["merge-base", base, "HEAD"], "", [0, 1, 128]) : "";
  if (start) return start.trim();
  if (base !== "HEAD")
    throw new ToolError(
      "UNKNOWN_REVISION",
      "That base is no revision here, or has no commit in common with HEAD, as in a shallow clone. Give one branch, tag or commit, such as main, origin/main or HEAD~1.",
    );
  // Where HEAD names a commit that is missing, this gives its id, and the next command fails on it.
  const head = await runGit(git, ["rev-parse", "--quiet", "--verify", "HEAD"], "", [0, 1]);
  return (head || (await runGit(git, ["hash-object", "-t", "tree", "--stdin"]))).trim();
}

/** Git stores a link as a blob that holds its target. */
function hashLink(path: string, idLength: number): string {
  const target = readlinkSync(path, "buffer");
  return new Bun.CryptoHasher(idLength > 40 ? "sha256" : "sha1")
    .update(`blob ${target.length}\0`)
    .update(target)
    .digest("hex");
}

/**
 * `diff-index` lists every file whose time differs from the index's. One has not changed if it hashes to its old id,
 * either as it is or after the conversion of line ends that the repository asks for.
 */
async function dropUnchanged(git: Git, changes: Change[], pace: Pacer): Promise<Change[]> {
  const files: Change[] = [];
  const unchanged = new Set<Change>();
  for (const change of changes) {
    await pace();
    const { name, before, after } = change;
    if (before?.name !== name || before.mode !== after?.mode) continue;
    const stats = statQuietly(`${git.cwd}/${name}`);
    if (stats?.isFile()) files.push(change);
    if (stats?.isSymbolicLink() && hashLink(`${git.cwd}/${name}`, before.id?.length ?? 0) === before.id)
      unchanged.add(change);
  }
  const names = files.map(({ name }) => `"${name.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`).join("");
  const hashFiles = (flag: string): Promise<string> => runGit(git, ["hash-object", "--stdin-paths", flag], names);
  for (const ids of names ? await Promise.all(["--filters", "--no-filters"].map(hashFiles)) : [])
    for (const [index, id] of ids.split("\n").entries())
      if (files[index]?.before?.id === id) unchanged.add(files[index]);
  return changes.filter((change) => !unchanged.has(change));
}

/** Lists what has changed within `scope` between `start` and the working tree, whether or not it is shared. */
export async function listChanges(git: Git, start: string, scope: string, pace: Pacer): Promise<Change[]> {
  const top = git.cwd;
  const [raw, untracked] = await Promise.all([
    // Renames are sought in the whole repository and without a limit. One that is missed would show the lines of a
    // file that has moved to a private name. Looking into a submodule would run its filters.
    runGit(git, ["diff-index", "-z", "-M", "-l0", "--ignore-submodules=dirty", start, "--"]),
    runGit(git, ["ls-files", "-z", "--others", "--exclude-standard", "--", relative(top, scope) || "."]),
  ]);
  const changes = new Map<string, Change>();
  for (const [, oldMode = "", mode = "", id, oldName, name = ""] of raw.matchAll(RAW_RECORD)) {
    const before = Number(oldMode) ? { name: oldName ?? name, mode: oldMode, id } : undefined;
    if ([name, oldName ?? name].some((each) => isWithin(`${top}/${each}`, scope)))
      changes.set(name, { name, before, after: Number(mode) ? { name, mode } : undefined });
  }
  for (const listed of untracked.split("\0").slice(0, -1)) {
    await pace();
    const name = listed.replace(/\/$/, "");
    const stats = statQuietly(`${top}/${name}`);
    const fileMode = (stats?.mode ?? 0) & 0o100 ? "100755" : "100644";
    const mode = stats?.isDirectory() ? SUBMODULE_MODE : stats?.isSymbolicLink() ? LINK_MODE : fileMode;
    // After `git rm --cached`, a file is both deleted and untracked.
    changes.set(name, { name, before: changes.get(name)?.before, after: { name, mode } });
  }
  const sorted = [...changes.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  return dropUnchanged(git, sorted, pace);
}
