import { type Dirent, readdirSync, type Stats } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import { containsHome, findTrueSpelling, isWithin, resolveLinks, statQuietly } from "../base/paths.ts";
import { type IgnoreRules, isIgnored, readIgnoreRules } from "../git/ignore.ts";
import { findRepository, GitFileError } from "../git/repository.ts";
import { ToolError } from "../tools/result.ts";

/** The shared folders, deepest first, and the state directory, as they resolve during one call. */
export type Shares = {
  roots: string[];
  stateDirectory: string;
  /** The paths that this call has allowed. No later call uses them, so a changed rule applies at once. */
  judged: Map<string, Entry>;
};

/** A resolved path that the rules allow. A file may still be refused for what it holds, when it is read. */
export type Entry = { path: string; kind: "file" | "folder" | "missing"; rules: IgnoreRules };

/** No system takes a longer path, and resolving one would only cost time. */
const MAX_PATH_LENGTH = 4096;

const ALLOWED_DOT_NAMES = new Set([".github", ".gitlab-ci.yml", ".gitignore", ".editorconfig"]);

const BACKUP_SUFFIX = /(~|\.bak|\.old|\.orig)+$/iu;

const SECRET_NAME =
  /\.(pem|key|p8|p12|pfx|jks|ppk|env|tfvars(\.json)?)$|\.(env\.|tfstate)|^id_(rsa|dsa|ecdsa|ed25519)|^credentials.*\.json$/iu;

/** A name with a line break could slip past an ignore pattern, and pose as another line of a result. */
const LINE_BREAK = /[\n\r\u2028\u2029]/;

/** The causes of a refusal. None may depend on whether something private exists. */
const CAUSES = {
  dotName: "a name in it starts with a dot. The owner can share such a folder with `openprogram init --share DIR`",
  secretName:
    "a name in it is a key's, a secret's or a git folder's, or has a line break. If it is no secret, rename it",
  ignored: "git ignores it. The owner can bring it back with a `!name` line in .gitignore",
};

export const createHeldBackError = (cause: string): ToolError =>
  new ToolError("FILE_NOT_SHARED", `That path is held back, because ${cause}.`);

/** A model in a turn has no other way to learn which folders are shared, so the refusal lists them. */
export function createNotSharedError({ roots }: Shares, message = "That path is not shared."): ToolError {
  const folders = roots.toSorted().join(", ") || "none. The owner adds one with `openprogram init --share DIR`";
  return new ToolError("FILE_NOT_SHARED", `${message} Shared folders: ${folders}.`);
}

/** Returns the refusal that `work` throws as a value. Any other error is thrown on. */
export function catchRefusal<Result>(work: () => Result): Result | ToolError {
  try {
    return work();
  } catch (error) {
    if (error instanceof ToolError) return error;
    throw error;
  }
}

export const isNotShared = (result: unknown): boolean =>
  result instanceof ToolError && result.code === "FILE_NOT_SHARED";

/** If one of git's files cannot be used, nobody knows what it hides, so all that it governs is held back. */
export function readOrHoldBack<Result>(read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof GitFileError)) throw error;
    throw createHeldBackError(`${error.message}, so what git ignores there is unknown. The owner can correct that`);
  }
}

/** A link may have changed since the server started, so the home directory is ruled out again here. */
export function resolveShares(sharedDirs: string[], stateDirectory: string): Shares {
  const roots = sharedDirs.map(resolveLinks).filter((root) => statQuietly(root)?.isDirectory() && !containsHome(root));
  roots.sort((a, b) => b.length - a.length);
  return { roots, stateDirectory: resolveLinks(stateDirectory), judged: new Map() };
}

function checkName(name: string, mayBeFolder: boolean): void {
  if (name.startsWith(".") && !ALLOWED_DOT_NAMES.has(name)) throw createHeldBackError(CAUSES.dotName);
  const original = name.replace(BACKUP_SUFFIX, "");
  const isGitFolder = mayBeFolder && /\.git$/i.test(original);
  if (isGitFolder || LINE_BREAK.test(name) || SECRET_NAME.test(original)) throw createHeldBackError(CAUSES.secretName);
}

const openFolder = (path: string, parent?: Entry): Entry => ({
  path,
  kind: "folder",
  rules: readOrHoldBack(() => readIgnoreRules(path, parent?.rules)),
});

/** Goes one name down from `parent`, and throws if git ignores the result. It follows no link, and takes one for a file. */
function descend(shares: Shares, parent: Entry, path: string, type: Stats | Dirent | undefined): Entry {
  const kind = type ? (type.isDirectory() ? "folder" : "file") : "missing";
  if (isWithin(path, shares.stateDirectory)) throw createNotSharedError(shares);
  // What is missing is refused if either a file or a folder of its name would be.
  if ((kind !== "folder" && isIgnored(parent.rules, path)) || (kind !== "file" && isIgnored(parent.rules, `${path}/`)))
    throw createHeldBackError(CAUSES.ignored);
  return kind === "folder" ? openFolder(path, parent) : { path, kind, rules: parent.rules };
}

const listNamesBetween = (folder: string, path: string): string[] => relative(folder, path).split("/").filter(Boolean);

function findRoot(shares: Shares, path: string): string {
  const root = shares.roots.find((folder) => isWithin(path, folder));
  if (root === undefined || isWithin(path, shares.stateDirectory)) throw createNotSharedError(shares);
  return root;
}

/** Throws unless the names and the ignore rules allow a path as it is written. It follows no link, and allows one. */
export function judgePath(shares: Shares, path: string): Entry {
  const root = findRoot(shares, path);
  const names = listNamesBetween(root, path);
  for (const [index, name] of names.entries())
    checkName(name, index < names.length - 1 || !statQuietly(path)?.isFile());

  // A nested repository has other rules when it is reached from above than when it is shared by itself.
  const judgeOnce = (key: string, judge: () => Entry): Entry =>
    shares.judged.getOrInsertComputed(`${root}\0${key}`, judge);
  let entry = judgeOnce("", () => openFolder(readOrHoldBack(() => findRepository(root))?.top ?? root));
  for (const name of listNamesBetween(entry.path, path)) {
    const [parent, next] = [entry, join(entry.path, name)];
    entry = judgeOnce(next, () =>
      descend(shares, parent, next, parent.kind === "folder" ? statQuietly(next) : undefined),
    );
  }
  return entry;
}

function followLinks(shares: Shares, given: string): Entry {
  const resolved = resolveLinks(given);
  // This comes first because finding the spelling may open the file, and closing the database would drop our locks.
  findRoot(shares, resolved);
  const entry = judgePath(shares, findTrueSpelling(resolved));
  if (entry.kind === "file" && !statQuietly(entry.path)?.isFile()) throw createNotSharedError(shares);
  return entry;
}

/** The names in a folder with their types, in order. A folder that cannot be read is not shared. */
export function readFolder(shares: Shares, folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch {
    throw createNotSharedError(shares);
  }
}

/** macOS names a screenshot with a narrow space, and may store an accent apart from its letter. Nobody types those. */
const foldName = (name: string): string => name.normalize().replace(/\p{Zs}/gu, " ");

/** The shared entry whose path differs from a missing one only in its kinds of space and accent, if there is one. */
function findLookAlike(shares: Shares, path: string): Entry | undefined {
  const root = findRoot(shares, path);
  let entry: Entry | ToolError = followLinks(shares, root);
  for (const name of listNamesBetween(root, path)) {
    const folder: Entry = entry;
    const children = folder.kind === "folder" ? readFolder(shares, folder.path) : [];
    const child =
      children.find((each) => each.name === name) ?? children.find((each) => foldName(each.name) === foldName(name));
    if (!child) return undefined;
    entry = catchRefusal(() => findChild(shares, folder, child));
    if (entry instanceof ToolError) return undefined;
  }
  return entry;
}

/** Returns what an absolute path leads to, which may be missing. Every path from a caller passes through here. */
export function findEntry(shares: Shares, given: string): Entry {
  if (!isAbsolute(given) || given.length > MAX_PATH_LENGTH || given.includes("\0")) throw createNotSharedError(shares);
  try {
    const entry = followLinks(shares, given);
    return (entry.kind === "missing" && findLookAlike(shares, entry.path)) || entry;
  } catch (error) {
    // A name that is held back gives its own cause, or the refusal would tell that a link of that name exists.
    if (shares.roots.some((root) => isWithin(resolve(given), root))) judgePath(shares, resolve(given));
    throw error;
  }
}

/** Returns what a name in a shared folder leads to, or throws a `ToolError`. A link's own name must be shared too. */
export function findChild(shares: Shares, folder: Entry, child: Dirent): Entry {
  const path = `${folder.path}/${child.name}`;
  if (shares.roots.includes(path)) return judgePath(shares, path);
  checkName(child.name, !child.isFile());
  const entry = descend(shares, folder, path, child);
  if (child.isFile() || child.isDirectory()) return entry;
  const target = followLinks(shares, path);
  if (target.kind === "missing") throw createNotSharedError(shares);
  return target;
}
