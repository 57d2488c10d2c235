import { clipText } from "../base/clip.ts";
import type { BuiltInContext } from "../tools/built-in.ts";
import type { ToolResult } from "../tools/tool.ts";
import { expectFileError, toFileErrorResult } from "./errors.ts";
import { openEntry } from "./open.ts";
import { addLine, createPage, formatPage } from "./page.ts";
import type { Entry } from "./sharing.ts";
import { numberLine, readText, splitLines } from "./text.ts";
import { listFolder, openSharedView, type SharedView } from "./walk.ts";

/** A file with a private key in it is not even listed, so each file has to be read. A binary file is listed. */
async function isListed({ pace }: SharedView, entry: Entry): Promise<boolean> {
  try {
    if (entry.kind === "folder") openEntry(entry)[Symbol.dispose]();
    else await readText(entry, pace, () => {});
    return true;
  } catch (error) {
    return expectFileError(error).code === "FILE_NOT_TEXT";
  }
}

/** `file_read`: up to `limit` numbered lines of a file, or entries of a folder, from the one at `offset`. */
export async function readPath(
  { path, offset, limit }: { path: string; offset: number; limit: number },
  context: BuiltInContext,
): Promise<string | ToolResult> {
  const view = openSharedView(context);
  const page = createPage(context.resultBytes);
  const isDone = (): boolean => page.isFull || page.lines.length >= limit;
  const add = (line: string): void => addLine(page, line, (bytes) => clipText(line, bytes));
  let count = 0;
  try {
    const target = await view.find(path);
    if (target.kind === "folder") {
      for await (const { name, entry } of listFolder(view, target)) {
        if ((await isListed(view, entry)) && ++count >= offset) add(entry.kind === "folder" ? `${name}/` : name);
        if (isDone()) break;
      }
    } else {
      await readText(target, view.pace, (text) => {
        for (const line of isDone() ? [] : splitLines(text))
          if (++count >= offset && !isDone()) add(numberLine(line, count));
      });
    }
    return formatPage(page, {
      empty: target.kind === "folder" ? `Shared entries in this folder: ${count}.` : `Lines in this file: ${count}.`,
      rest: `continue with offset ${offset + page.lines.length}`,
    });
  } catch (error) {
    return toFileErrorResult(error, context.services.config.shared_dirs);
  }
}
