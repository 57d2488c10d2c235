import { dirname } from "node:path";
import { resolveLinks } from "../base/paths.ts";
import { ToolError } from "../tools/result.ts";
import { catchRefusal, type Entry, findChild, findEntry, readFolder, type Shares } from "./sharing.ts";
import { findFolderIfShared, findPath, type SharedView, toAbsolute } from "./view.ts";

/** A name below a folder, and the entry that it leads to, which is elsewhere if the name is a link. */
export type Child = { path: string; entry?: Entry };

/** The names in a folder, in order. One that is held back has no `entry`. Open a file before showing even its name. */
export function* listFolder(shares: Shares, folder: Entry): Generator<Child> {
  for (const child of readFolder(shares, folder.path)) {
    if (child.name === ".git") continue;
    const entry = catchRefusal(() => findChild(shares, folder, child));
    yield { path: `${folder.path}/${child.name}`, entry: entry instanceof ToolError ? undefined : entry };
  }
}

/** All that lies below a folder, in order, without the folders that it enters. Like git, it enters no link to a folder. */
export function* walkFolder(shares: Shares, folder: Entry): Generator<Child> {
  try {
    for (const child of listFolder(shares, folder)) {
      if (child.entry?.kind === "folder" && child.entry.path === child.path) yield* walkFolder(shares, child.entry);
      else yield child;
    }
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    yield { path: folder.path };
  }
}

/** Returns a test of whether a path matches a glob from one of `folders`. A glob with no slash matches any file's name. */
export function createGlobTest(pattern: string, folders: string[]): (path: string) => boolean {
  const source = pattern.replace(/^(\.\/)+/, "").normalize();
  // Brackets are a class of characters, but web frameworks also put them in names, as in `app/[id]/page.tsx`.
  const globs = [source, source.replace(/[[\]]/g, "\\$&")].map((each) => new Bun.Glob(each));
  const matches = (text: string): boolean => globs.some((glob) => glob.match(text.normalize()));
  if (!pattern.includes("/")) return (path) => matches(path.slice(path.lastIndexOf("/") + 1));
  if (pattern.startsWith("/")) return matches;
  return (path) => folders.some((folder) => path.startsWith(`${folder}/`) && matches(path.slice(folder.length + 1)));
}

/**
 * Splits a glob into the folder to walk and the pattern below it. Returns nothing for a path: one without wildcards,
 * or one that exists. Whether a path that is held back exists must make no difference.
 */
export function parseGlob(view: SharedView, given: string): { folder: Entry; pattern: string } | undefined {
  const names = given.split("/");
  let start = names.findIndex((name) => /[*?[{]/.test(name));
  if (start < 0) return undefined;
  const literal = catchRefusal(() => findEntry(view, toAbsolute(view, given)));
  if (literal instanceof ToolError ? !/[*?]/.test(given) : literal.kind !== "missing") return undefined;
  if (names.length === 1) return { folder: findPath(view, "."), pattern: given };
  const getFolder = (count: number): string => toAbsolute(view, [...names.slice(0, count), "."].join("/"));
  // A folder such as `app/[id]` is taken as it is written, too.
  while (start < names.length - 1 && findFolderIfShared(view, getFolder(start + 1))) start++;
  return { folder: findPath(view, getFolder(start)), pattern: `./${names.slice(start).join("/")}` };
}

/** What `path` would be if only `folder` were shared. An import follows the same rules in a folder that is not. */
function findAsIfShared(folder: string, path: string, stateDirectory: string): [Shares, Entry | ToolError] {
  const shares = { roots: [resolveLinks(folder)], stateDirectory: resolveLinks(stateDirectory), judged: new Map() };
  return [shares, catchRefusal(() => findEntry(shares, path))];
}

/** Whether sharing its folder would hold a file back, for its name or by an ignore rule. */
export const isHeldBack = (file: string, stateDirectory: string): boolean =>
  findAsIfShared(dirname(file), file, stateDirectory)[1] instanceof ToolError;

/**
 * The real paths of the files that sharing `folder` would allow, and how many it would hold back. Whoever reads these
 * files must still hold back one with a private key.
 */
export function listFolderFiles(folder: string, stateDirectory: string): { files: string[]; heldBack: number } {
  const [shares, top] = findAsIfShared(folder, folder, stateDirectory);
  const entries = top instanceof ToolError ? [undefined] : [...walkFolder(shares, top)].map(({ entry }) => entry);
  const files = new Set(entries.flatMap((entry) => (entry?.kind === "file" ? entry.path : [])));
  return { files: [...files], heldBack: entries.filter((entry) => !entry).length };
}
