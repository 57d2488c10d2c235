import { basename } from "node:path";
import { byteLength } from "../base/clip.ts";
import type { BuiltInContext } from "../tools/built-in.ts";
import { addLine, createPage, formatPage, type Page } from "./page.ts";
import type { Entry } from "./sharing.ts";
import { forEachLine, getNotice, mayBeNamed, numberLine, readText, redactText } from "./text.ts";
import { findPath, openSharedView, type SharedView } from "./view.ts";
import { listFolder } from "./walk.ts";

type Range = { offset: number; limit: number };

const describeRest = ({ offset }: Range, page: Page): string => `continue with offset ${offset + page.lines.length}`;

async function readLines(view: SharedView, entry: Entry, range: Range, resultBytes: number): Promise<string> {
  const file = readText(entry);
  const page = createPage(resultBytes - byteLength(getNotice(file)));
  const count = await forEachLine(
    (await redactText(file, view.pace)).text,
    view.pace,
    (line, number) => number >= range.offset && addLine(page, numberLine(line, number)),
    () => page.isFull || page.lines.length >= range.limit,
  );
  return (
    getNotice(file) + formatPage(page, { empty: `Lines in this file: ${count}.`, rest: describeRest(range, page) })
  );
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
