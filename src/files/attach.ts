import type { Attachment } from "../store/attachments.ts";
import { ToolError } from "../tools/result.ts";
import { expectFileError, FileError } from "./errors.ts";
import type { Entry } from "./sharing.ts";
import { numberLine, readText, splitLines } from "./text.ts";
import type { FileContext } from "./walk.ts";
import { openSharedView, type SharedView, walkFolder } from "./walk.ts";

/** What the models get, and what the caller is told of it. */
export type Attached = {
  attachments: Attachment[];
  /** The first 50 shared files that were left out. */
  skipped: { path: string; reason: string }[];
  heldBack: number;
  redacted: number;
};

const MAX_FILES = 500;
const MAX_BYTES = 4 * 1024 * 1024;

/** A file as the model gets it, and its size on disk. */
type FileText = { text: string; bytes: number };

/** Every line starts with its number, so no file's text can pose as the end of its element. */
async function readAttachment({ pace }: SharedView, file: Entry): Promise<FileText> {
  let body = "";
  let length = 0;
  const bytes = await readText(file, pace, (text, firstLine) => {
    length += text.length;
    // The call will be refused by now, unless the rest of the file shows that it is to be skipped.
    if (length > 2 * MAX_BYTES) return;
    body += splitLines(text)
      .map((line, index) => `${numberLine(line, firstLine + index)}\n`)
      .join("");
  });
  return { text: `<file path=${JSON.stringify(file.path)}>\n${body}</file>\n\n`, bytes };
}

/**
 * Reads the files and folders that a call names. Returns the text that goes ahead of the prompt, which ends in a blank
 * line, or the error that refuses the call. A file that is named twice is attached once.
 */
export async function attachFiles(
  { files: paths = [] }: { diff?: string; files?: string[] },
  context: FileContext,
): Promise<Attached> {
  const view = openSharedView(context);
  const texts = new Map<string, string>();
  const seen = new Set<string>();
  let totalBytes = 0;

  async function attachFile(file: Entry): Promise<void> {
    if (texts.has(file.path)) return;
    const { text, bytes } = await readAttachment(view, file);
    texts.set(file.path, text);
    totalBytes += bytes;
    if (texts.size > MAX_FILES || totalBytes > MAX_BYTES)
      throw new FileError("FILES_TOO_LARGE", "One call takes up to 500 files and 4 MiB. Name fewer or smaller ones.");
  }

  /** Skips what is not shared or not text. */
  async function attachFolder(folder: Entry): Promise<void> {
    for await (const file of walkFolder(view, folder, seen)) {
      try {
        await attachFile(file);
      } catch (error) {
        if (expectFileError(error).code === "FILES_TOO_LARGE") throw error;
      }
    }
  }

  for (const [index, path] of paths.entries()) {
    try {
      const target = await view.find(path);
      await (target.kind === "folder" ? attachFolder(target) : attachFile(target));
    } catch (error) {
      const { code, message } = expectFileError(error);
      throw new ToolError(code, `files[${index}]: ${message}`);
    }
  }
  const attachments = [...texts].map(([path, text]): Attachment => ({ type: "text", path, text }));
  return { attachments, skipped: [], heldBack: 0, redacted: 0 };
}
