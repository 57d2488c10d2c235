import { isAbsolute, join, relative } from "node:path";
import { findTrueSpelling, isWithin, resolveLinks, statQuietly } from "../base/paths.ts";
import { findRepositoryTop } from "../git/repository.ts";
import { createNotSharedError, FileError } from "./errors.ts";
import { type IgnoreRules, isIgnored, readIgnoreRules } from "./gitignore.ts";
import { containsHome } from "./paths.ts";

/** The shared folders, deepest first, and the state directory, as they resolve during one call. */
export type Shares = { roots: string[]; stateDirectory: string };

/** A resolved path that the rules allow. A file may still be refused for what it holds, when it is read. */
export type Entry = { path: string; kind: "file" | "folder" | "missing"; rules: IgnoreRules };

/** No system takes a longer path, and resolving one would only cost time. */
const MAX_PATH_LENGTH = 4096;

const ALLOWED_DOT_NAMES = new Set([".github", ".gitlab-ci.yml", ".gitignore", ".editorconfig"]);

const SECRET_NAMES = [
  /\.(pem|key|p8|p12|pfx|jks|ppk|env|tfvars)$/iu,
  /\.(env\.|tfstate)/iu,
  /^id_(rsa|dsa|ecdsa|ed25519)/iu,
  /^credentials.*\.json$/iu,
];

/** A name with a line break could slip past an ignore pattern, and pose as another line of a result. */
const LINE_BREAK = /[\n\r\u2028\u2029]/;

function isPrivateName(name: string): boolean {
  if (name.startsWith(".")) return !ALLOWED_DOT_NAMES.has(name);
  return LINE_BREAK.test(name) || SECRET_NAMES.some((pattern) => pattern.test(name));
}

/** A link may have changed since the server started, so the home directory is ruled out again here. */
export function resolveShares(sharedDirs: string[], stateDirectory: string): Shares {
  const roots = sharedDirs.map(resolveLinks).filter((root) => statQuietly(root)?.isDirectory() && !containsHome(root));
  return { roots: roots.sort((a, b) => b.length - a.length), stateDirectory: resolveLinks(stateDirectory) };
}

/** Goes one name down from `parent`, and throws unless the result is shared. It follows no link. */
function descend(shares: Shares, parent: Entry, name: string): Entry {
  const path = join(parent.path, name);
  const stats = statQuietly(path);
  const kind = stats ? (stats.isDirectory() ? "folder" : "file") : "missing";
  const refused =
    isWithin(path, shares.stateDirectory) ||
    (stats && !stats.isFile() && !stats.isDirectory()) ||
    // What is missing is refused if either a file or a folder of its name would be.
    (kind !== "folder" && isIgnored(parent.rules, path)) ||
    (kind !== "file" && isIgnored(parent.rules, `${path}/`));
  if (refused) throw createNotSharedError();
  return { path, kind, rules: kind === "folder" ? readIgnoreRules(path, parent.rules) : parent.rules };
}

const listNamesBetween = (folder: string, path: string): string[] => relative(folder, path).split("/").filter(Boolean);

/** Returns what an absolute path leads to, or throws a `FileError`. Every path from a caller passes through here. */
export function findEntry(shares: Shares, given: string): Entry {
  if (!isAbsolute(given) || given.length > MAX_PATH_LENGTH || given.includes("\0")) throw createNotSharedError();
  const resolved = resolveLinks(given);
  const findRoot = (path: string): string | undefined => shares.roots.find((root) => isWithin(path, root));
  // This comes first because finding the spelling may open the file, and closing the database would drop our locks.
  if (!findRoot(resolved) || isWithin(resolved, shares.stateDirectory)) throw createNotSharedError();
  const path = findTrueSpelling(resolved);
  const root = findRoot(path);
  if (!root || listNamesBetween(root, path).some(isPrivateName)) throw createNotSharedError();

  const top = findRepositoryTop(root) ?? root;
  let entry: Entry = { path: top, kind: "folder", rules: readIgnoreRules(top) };
  for (const name of listNamesBetween(top, path)) entry = descend(shares, entry, name);
  if (entry.kind === "missing") throw new FileError("FILE_NOT_FOUND", "Nothing is at that path. Check its spelling.");
  return entry;
}

/** Returns what a name in a shared folder leads to, or throws a `FileError`. A link's own name must be shared too. */
export function findChild(shares: Shares, folder: Entry, name: string): Entry {
  const path = join(folder.path, name);
  if (shares.roots.includes(path)) return findEntry(shares, path);
  if (isPrivateName(name)) throw createNotSharedError();
  if (!statQuietly(path)?.isSymbolicLink()) return descend(shares, folder, name);
  if (isIgnored(folder.rules, path)) throw createNotSharedError();
  return findEntry(shares, path);
}
