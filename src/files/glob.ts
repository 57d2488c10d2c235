import { ToolError } from "../tools/result.ts";
import { catchRefusal, type Entry, findEntry } from "./sharing.ts";
import { findIfShared, findPath, type SharedView, toAbsolute } from "./view.ts";

/** Returns a test of whether a path matches a glob from one of `folders`. A glob with no slash matches any file's name. */
export function createGlobTest(pattern: string, folders: string[]): (path: string) => boolean {
  const glob = new Bun.Glob(pattern.replace(/^(\.\/)+/, "").normalize());
  const matches = (text: string): boolean => glob.match(text.normalize());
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
  while (start < names.length - 1 && findIfShared(view, getFolder(start + 1), "folder")) start++;
  return { folder: findPath(view, getFolder(start)), pattern: `./${names.slice(start).join("/")}` };
}
