import { byteLength, clipAround } from "../base/clip.ts";
import { expandTilde } from "../base/paths.ts";
import { decodeText } from "../base/text.ts";
import { redactSecretsPaced } from "../policy/secrets.ts";
import type { BuiltInContext } from "../tools/built-in.ts";
import { ToolError } from "../tools/result.ts";
import { addLine, createPage, forEachLine, formatPage, type Page } from "./lines.ts";
import { isNotebook } from "./notebook.ts";
import { peekContent } from "./open.ts";
import { catchRefusal, createNotSharedError, type Entry } from "./sharing.ts";
import { type FileText, mayBeNamed, NOT_UTF8, readText } from "./text.ts";
import { findFolderIfShared, findPath, openSharedView, type SharedView } from "./view.ts";
import { createGlobTest, walkFolder } from "./walk.ts";

type Query = { text?: string | null; path?: string | null; glob?: string | null };

const EXCERPT_LENGTH = 500;

/** The most files that a result names as passed over or not UTF-8, so that such notes cannot crowd out its hits. */
const MAX_NOTES = 10;

/** Redacting is slow, so only a file with a raw hit is redacted. What counts is a match in a redacted line. */
async function addHits({ pace }: SharedView, file: FileText, pattern: RegExp, page: Page): Promise<void> {
  function addHit(line: string, number: number): void {
    const match = pattern.exec(line);
    if (!match) return;
    const place = `${file.path}:${number}: `;
    const span = { start: match.index, end: match.index + match[0].length };
    const excerpt = clipAround(line, span, EXCERPT_LENGTH, "…", (text) => text.length);
    addLine(page, place + excerpt, (bytes) => place + clipAround(line, span, bytes - byteLength(place), "…"));
  }
  if (!pattern.test(file.text)) return;
  const redacted = await redactSecretsPaced(file.text, file.path, pace);
  await forEachLine(redacted.text, pace, addHit, () => page.isFull);
}

/** Sets the bit by which an ASCII letter's cases differ, four bytes at a time. `bytes` must start a larger buffer. */
function foldCase(bytes: Buffer): Buffer {
  const words = new Int32Array(bytes.buffer, 0, Math.ceil(bytes.length / 4));
  for (let at = 0; at < words.length; at++) (words[at] as number) |= 0x20202020;
  return bytes;
}

/** Rules out most files quickly. `folded` is the text as `foldCase` would leave it, if it is ASCII. */
function mayMatch(file: Entry, pattern: RegExp, folded?: Uint8Array): boolean {
  const bytes = isNotebook(file.path) ? undefined : peekContent(file);
  if (!bytes) return true;
  if (folded && bytes[0] !== 0xff) return foldCase(bytes).includes(folded);
  const { text, isValid } = decodeText(bytes);
  return !isValid || pattern.test(text);
}

/** Without a path, a search covers the project if that is shared, and else every shared folder. */
function findTargets(view: SharedView, path: Query["path"]): Entry[] {
  const target = path ? findPath(view, path) : findFolderIfShared(view, view.project);
  if (target) return [target];
  if (view.roots.length === 0) throw createNotSharedError(view, "There is nothing to search.");
  return view.roots.toSorted().flatMap((root) => findFolderIfShared(view, root) ?? []);
}

/** `file_search`: the lines that hold a literal or, without one, the files that match a glob. */
export async function searchFiles({ text, path, glob }: Query, context: BuiltInContext): Promise<string> {
  const view = await openSharedView(context);
  const targets = findTargets(view, path);
  const places = targets.map((target) => target.path);
  const matchesGlob = glob ? createGlobTest(expandTilde(glob), [...places, view.project ?? []].flat()) : () => true;
  const pattern = text ? new RegExp(RegExp.escape(text), "iu") : undefined;
  const isAscii = !/\P{ASCII}/u.test(text ?? "");
  const folded = text && isAscii ? Buffer.from(text).map((byte) => byte | 0x20) : undefined;
  const page = createPage(context.resultBytes);
  const notes: string[] = [];
  let unnamed = 0;

  function addNote(note: string): void {
    if (notes.length < MAX_NOTES && byteLength(note) < page.room / 2) {
      notes.push(note);
      page.room -= byteLength(note) + 1;
    } else unnamed++;
  }

  async function searchFile(entry: Entry, pattern: RegExp): Promise<void> {
    const file = catchRefusal(() => readText(entry));
    if (file instanceof ToolError) {
      if (file.code === "FILES_TOO_LARGE") addNote(`[${entry.path} was passed over, as it has over 64 MiB.]`);
      else if (targets.includes(entry)) throw file;
      return;
    }
    await view.pace();
    const count = page.lines.length;
    await addHits(view, file, pattern, page);
    // A file in another encoding may hold a text that is not ASCII without a match.
    if (!file.isValid && (!isAscii || page.lines.length > count)) addNote(`[${entry.path} ${NOT_UTF8}.]`);
  }

  // A link, or a shared folder inside another, leads to a file a second time.
  const searched = new Set<string>();
  for (const target of targets) {
    const children = target.kind === "folder" ? walkFolder(view, target) : [{ path: target.path, entry: target }];
    for (const { path, entry } of children) {
      if (page.isFull) break;
      await view.pace();
      if (entry?.kind !== "file" || !matchesGlob(path) || searched.has(entry.path)) continue;
      searched.add(entry.path);
      if (!pattern && mayBeNamed(entry)) addLine(page, path);
      if (pattern && (entry === target || mayMatch(entry, pattern, folded))) await searchFile(entry, pattern);
    }
  }
  if (unnamed > 0) notes.push(`[${unnamed} more are too large or not UTF-8.]`);
  const where = `in ${places.join(", ")}`;
  const empty = pattern
    ? `No line holds that text ${where}${glob ? ", in a file that matches the glob" : ""}. The search is literal, and takes no pattern.`
    : `No shared file ${where} matches that glob.`;
  return [formatPage(page, { empty, rest: "there are more. Narrow the search" }), ...notes].join("\n");
}
