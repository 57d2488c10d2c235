import { byteLength, clipAround } from "../base/clip.ts";
import { expandTilde } from "../base/paths.ts";
import type { BuiltInContext } from "../tools/built-in.ts";
import { ToolError } from "../tools/result.ts";
import { addLine, createPage, formatPage, type Page } from "./page.ts";
import { catchRefusal, createNotSharedError, type Entry } from "./sharing.ts";
import { type FileText, listBlocks, mayBeNamed, NOT_UTF8, readText } from "./text.ts";
import { findIfShared, findPath, openSharedView, type SharedView } from "./view.ts";
import { createGlobTest, walkFolder } from "./walk.ts";

type Query = { text?: string | null; path?: string | null; glob?: string | null };

const EXCERPT_LENGTH = 500;

/** The most files that a result names as passed over or not UTF-8, so that such notes cannot crowd out its hits. */
const MAX_NOTES = 10;

function addHit(page: Page, place: string, line: string, match: RegExpExecArray): void {
  const span = { start: match.index, end: match.index + match[0].length };
  const excerpt = clipAround(line, span, EXCERPT_LENGTH, "…", (text) => text.length);
  addLine(page, place + excerpt, (bytes) => place + clipAround(line, span, bytes - byteLength(place), "…"));
}

/** Redacting is slow, so only a block with a raw hit is redacted. What counts is a match in the redacted line. */
async function addHits({ pace }: SharedView, file: FileText, pattern: RegExp, page: Page): Promise<void> {
  for (const { text, firstLine, readLines } of listBlocks(file, pace)) {
    await pace();
    for (const [index, line] of pattern.test(text) ? (await readLines()).entries() : []) {
      const match = pattern.exec(line);
      if (match) addHit(page, `${file.path}:${firstLine + index}: `, line, match);
      if (page.isFull) return;
    }
  }
}

/** Without a path, a search covers the project if that is shared, and else every shared folder. */
function findTargets(view: SharedView, path: Query["path"]): Entry[] {
  const target = path ? findPath(view, path) : findIfShared(view, view.project, "folder");
  if (target) return [target];
  if (view.roots.length === 0) throw createNotSharedError(view, "There is nothing to search.");
  return view.roots.toSorted().flatMap((root) => findIfShared(view, root, "folder") ?? []);
}

/** `file_search`: the lines that hold a literal or, without one, the files that match a glob. */
export async function searchFiles({ text, path, glob }: Query, context: BuiltInContext): Promise<string> {
  const view = await openSharedView(context);
  const targets = findTargets(view, path);
  const places = targets.map((target) => target.path);
  const matchesGlob = glob ? createGlobTest(expandTilde(glob), [...places, view.project ?? []].flat()) : () => true;
  const pattern = text ? new RegExp(RegExp.escape(text), "iu") : undefined;
  // A file in another encoding may hold such a text without a match.
  const mayBeMissed = /\P{ASCII}/u.test(text ?? "");
  const page = createPage(context.resultBytes);
  const notes: string[] = [];

  function addNote(note: string): void {
    if (notes.length >= MAX_NOTES || byteLength(note) > page.room / 2) return;
    notes.push(note);
    page.room -= byteLength(note) + 1;
  }

  async function searchFile(entry: Entry, pattern: RegExp): Promise<void> {
    const file = catchRefusal(() => readText(entry));
    if (file instanceof ToolError) {
      if (path && entry === targets[0] && file.code !== "FILES_TOO_LARGE") throw file;
      if (file.code === "FILES_TOO_LARGE") addNote(`[${entry.path} was passed over, as it has over 64 MiB.]`);
      return;
    }
    const count = page.lines.length;
    if (pattern.test(file.text)) await addHits(view, file, pattern, page);
    if (!file.isValid && (mayBeMissed || page.lines.length > count)) addNote(`[${entry.path} ${NOT_UTF8}.]`);
  }

  const [seen, searched] = [new Set<string>(), new Set<string>()];
  for (const target of targets) {
    const children = target.kind === "folder" ? walkFolder(view, target, seen) : [{ path: target.path, entry: target }];
    for (const { path, entry } of children) {
      if (page.isFull) break;
      await view.pace();
      if (entry?.kind !== "file" || !matchesGlob(path) || searched.has(entry.path)) continue;
      searched.add(entry.path);
      if (pattern) await searchFile(entry, pattern);
      else if (mayBeNamed(entry)) addLine(page, path);
    }
  }
  const where = `in ${places.join(", ")}`;
  const empty = pattern
    ? `No line holds that text ${where}${glob ? ", in a file that matches the glob" : ""}. The search is literal, and takes no pattern.`
    : `No shared file ${where} matches that glob.`;
  return [formatPage(page, { empty, rest: "there are more. Narrow the text, the path or the glob" }), ...notes].join(
    "\n",
  );
}
