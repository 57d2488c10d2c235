import { basename } from "node:path";
import { byteLength } from "../base/clip.ts";
import { redactLines } from "../policy/secrets.ts";
import type { BuiltInContext } from "../tools/built-in.ts";
import { addLine, createPage, forEachLine, formatPage, numberLine, type Page } from "./lines.ts";
import type { Entry } from "./sharing.ts";
import { getNotice, mayBeNamed, readText } from "./text.ts";
import { findPath, openSharedView, type SharedView } from "./view.ts";
import { listFolder } from "./walk.ts";

type Range = { offset: number; limit: number };

const describeRest = ({ offset }: Range, page: Page): string => `continue with offset ${offset + page.lines.length}`;

async function readLines({ pace }: SharedView, entry: Entry, range: Range, resultBytes: number): Promise<string> {
  const file = readText(entry);
  // Redacting is slow, so the lines that could fit the page are found first.
  let [start, end, count] = [0, 0, 0];
  function extend(_: string, number: number, next: number): void {
    if (number < range.offset) start = next;
    end = next;
    count = number;
  }
  await forEachLine(
    file.text,
    pace,
    extend,
    () => end - start > resultBytes || count + 1 >= range.offset + range.limit,
  );
  const notice = getNotice(file);
  const page = createPage(resultBytes - byteLength(notice));
  for (const line of await redactLines(file.text, [start, end], file.path, pace))
    addLine(page, numberLine(line, range.offset + page.lines.length));
  page.isFull ||= end < file.text.length && page.lines.length < range.limit;
  return notice + formatPage(page, { empty: `Lines in this file: ${count}.`, rest: describeRest(range, page) });
}

async function readNames(view: SharedView, folder: Entry, range: Range, resultBytes: number): Promise<string> {
  const page = createPage(resultBytes);
  let count = 0;
  for (const { path, entry } of listFolder(view, folder)) {
    await view.pace();
    if (entry && mayBeNamed(entry) && ++count >= range.offset)
      addLine(page, basename(path) + (entry.kind === "folder" ? "/" : ""));
    if (page.isFull || page.lines.length >= range.limit) break;
  }
  return formatPage(page, { empty: `Shared entries in this folder: ${count}.`, rest: describeRest(range, page) });
}

/** `file_read`: up to `limit` numbered lines of a file, or entries of a folder, from the one at `offset`. */
export async function readPath({ path, ...range }: Range & { path: string }, context: BuiltInContext): Promise<string> {
  const view = await openSharedView(context);
  const target = findPath(view, path);
  return (target.kind === "file" ? readLines : readNames)(view, target, range, context.resultBytes);
}
