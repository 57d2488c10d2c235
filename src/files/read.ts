import { basename } from "node:path";
import type { BuiltInContext } from "../tools/built-in.ts";
import { addLine, createPage, formatPage } from "./page.ts";
import { listBlocks, mayBeNamed, NOT_UTF8, numberLine, readText } from "./text.ts";
import { findPath, openSharedView } from "./view.ts";
import { listFolder } from "./walk.ts";

/** `file_read`: up to `limit` numbered lines of a file, or entries of a folder, from the one at `offset`. */
export async function readPath(
  { path, offset, limit }: { path: string; offset: number; limit: number },
  context: BuiltInContext,
): Promise<string> {
  const view = await openSharedView(context);
  const target = findPath(view, path);
  const file = target.kind === "file" ? readText(target) : undefined;
  const notice = file?.isValid === false ? `[This file ${NOT_UTF8}.]\n` : "";
  const page = createPage(context.resultBytes - Buffer.byteLength(notice));
  const isDone = (): boolean => page.isFull || page.lines.length >= limit;
  let count = 0;

  if (file) {
    for (const { firstLine, lineCount, readLines } of listBlocks(file, view.pace)) {
      await view.pace();
      count += lineCount;
      for (const [index, line] of count >= offset ? (await readLines()).entries() : [])
        if (firstLine + index >= offset && !isDone()) addLine(page, numberLine(line, firstLine + index));
      if (isDone()) break;
    }
  } else {
    for (const { path, entry } of listFolder(view, target)) {
      await view.pace();
      if (entry && mayBeNamed(entry) && ++count >= offset)
        addLine(page, basename(path) + (entry.kind === "folder" ? "/" : ""));
      if (isDone()) break;
    }
  }
  const empty = file ? `Lines in this file: ${count}.` : `Shared entries in this folder: ${count}.`;
  return notice + formatPage(page, { empty, rest: `continue with offset ${offset + page.lines.length}` });
}
