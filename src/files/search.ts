import { byteLength, clipAround } from "../base/clip.ts";
import type { BuiltInContext } from "../tools/built-in.ts";
import type { ToolResult } from "../tools/tool.ts";
import { createNotSharedError, toFileErrorResult } from "./errors.ts";
import { addLine, createPage, formatPage, type Page } from "./page.ts";
import type { Entry } from "./sharing.ts";
import { readText, splitLines } from "./text.ts";
import { openSharedView, type SharedView, skipRefused, walkFolder } from "./walk.ts";

const EXCERPT_LENGTH = 500;

function addHit(page: Page, place: string, line: string, match: RegExpExecArray): void {
  const span = { start: match.index, end: match.index + match[0].length };
  const excerpt = clipAround(line, span, EXCERPT_LENGTH, "…", (text) => text.length);
  addLine(page, place + excerpt, (bytes) => place + clipAround(line, span, bytes - byteLength(place), "…"));
}

/** Adds a file's hits to the page, or none of them if the file turns out to be refused. */
async function searchFile({ pace }: SharedView, file: Entry, pattern: RegExp, page: Page): Promise<void> {
  const { room, isFull } = page;
  const count = page.lines.length;
  try {
    await readText(file, pace, (text, firstLine) => {
      if (page.isFull || !pattern.test(text)) return;
      for (const [index, line] of splitLines(text).entries()) {
        const match = !page.isFull && pattern.exec(line);
        if (match) addHit(page, `${file.path}:${firstLine + index}: `, line, match);
      }
    });
  } catch (error) {
    page.lines.length = count;
    Object.assign(page, { room, isFull });
    throw error;
  }
}

async function findRoots({ shares, find }: SharedView): Promise<Entry[]> {
  if (shares.roots.length === 0) throw createNotSharedError();
  const roots = await Promise.all(shares.roots.toSorted().map((root) => skipRefused(() => find(root))));
  return roots.filter((root) => root !== undefined);
}

/** `file_search`: the lines that hold a literal, in one file, in one folder or in all that are shared. */
export async function searchFiles(
  { text, path }: { text: string; path?: string },
  context: BuiltInContext,
): Promise<string | ToolResult> {
  const view = openSharedView(context);
  const pattern = new RegExp(RegExp.escape(text), "iu");
  const page = createPage(context.resultBytes);
  const seen = new Set<string>();

  async function searchFolder(folder: Entry): Promise<void> {
    for await (const file of walkFolder(view, folder, seen)) {
      if (page.isFull) return;
      await skipRefused(() => searchFile(view, file, pattern, page));
    }
  }

  try {
    for (const target of path === undefined ? await findRoots(view) : [await view.find(path)])
      await (target.kind === "folder" ? searchFolder(target) : searchFile(view, target, pattern, page));
    return formatPage(page, {
      empty: "No line holds that text.",
      rest: "more lines match. Narrow the text or the path",
    });
  } catch (error) {
    return toFileErrorResult(error, context.services.config.shared_dirs);
  }
}
