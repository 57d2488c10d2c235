import type { Pacer } from "../base/async.ts";
import { decodeText } from "../base/text.ts";
import { holdsPrivateKey, redactSecrets } from "../policy/secrets.ts";
import { ToolError } from "../tools/result.ts";
import { isNotebook, renderNotebook } from "./notebook.ts";
import { type Content, MAX_FILE_BYTES, openEntry, readContent } from "./open.ts";
import { catchRefusal, createHeldBackError, type Entry, isNotShared } from "./sharing.ts";

/** The text of a shared file, which is not yet redacted. `isValid` is false if a byte in it was not UTF-8. */
export type FileText = { path: string; text: string; isValid: boolean };

export const NOT_UTF8 = "is not UTF-8, so \ufffd stands for each byte that could not be decoded";

/** Decodes a file, or one side of a diff. Throws a `ToolError` if it holds a private key, is binary or is too large. */
export function toText({ bytes, size }: Content, path: string): FileText {
  const { text, isValid } = decodeText(bytes);
  // Inside a notebook's JSON the quotes are escaped, which would hide its secrets from the scanner.
  const cells = isNotebook(path) ? renderNotebook(text) : undefined;
  if (holdsPrivateKey(text) || holdsPrivateKey(cells ?? ""))
    throw createHeldBackError("it holds a private key. Move the key to a file of its own");
  if (text.includes("\0"))
    throw new ToolError(
      "FILE_NOT_TEXT",
      "That file is binary. Only text in UTF-8, or in UTF-16 with a BOM, can be read.",
    );
  if (size > MAX_FILE_BYTES) throw new ToolError("FILES_TOO_LARGE", "That file has over 64 MiB. Split it.");
  return { path, text: cells ?? text, isValid };
}

export const readText = (file: Entry): FileText => toText(readContent(file), file.path);

/** Whether an entry may be named in a list. A binary file may, but not one with a private key, so each has to be read. */
export function mayBeNamed(entry: Entry): boolean {
  const result = catchRefusal(() => (entry.kind === "folder" ? openEntry(entry)[Symbol.dispose]() : readText(entry)));
  return !isNotShared(result);
}

/** Why a reviewer does not want the lines of a file that it did not ask for by name, if that is so. */
export function findBulkKind(path: string): string | undefined {
  if (/(\.lock|\.lockfile|[-.]lock\.(json|ya?ml|hcl)|\/npm-shrinkwrap\.json|\/go\.sum)$/i.test(path))
    return "a lock file";
  if (/[.-]min\.([cm]?js|css|json|html|svg)$|\.([cm]?js|css)\.map$/i.test(path)) return "minified";
  return /\.(png|jpe?g|webp|gif|ico|avif|bmp|heic|tiff?)$/i.test(path) ? "an image" : undefined;
}

/** Splits a text into its lines, without their line ends. */
export function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

export const numberLine = (line: string, number: number): string => `${number}\t${line}`;

export async function redactText({ path, text }: FileText, pace: Pacer): Promise<{ text: string; count: number }> {
  await pace();
  return redactSecrets(text, path);
}

/** A run of whole lines. `text` is not redacted, and serves only to decide whether to call `readLines`. */
export type Block = { text: string; firstLine: number; lineCount: number; readLines(): Promise<string[]> };

const BLOCK_LENGTH = 256 * 1024;

/** A secret may stand on another line than the name that gives it away, so a block is redacted with its neighbours. */
const CONTEXT_LENGTH = 32 * 1024;

function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** Divides a file into blocks, so that a page or a hit in a long file costs the redaction of only its own part. */
export function* listBlocks(file: FileText, pace: Pacer): Generator<Block> {
  for (let start = 0, firstLine = 1; start < file.text.length; ) {
    const end = file.text.indexOf("\n", start + BLOCK_LENGTH) + 1 || file.text.length;
    const text = file.text.slice(start, end);
    const before = file.text.slice(Math.max(0, start - CONTEXT_LENGTH), start);
    const lineCount = countLineEnds(text) + (text.endsWith("\n") ? 0 : 1);
    async function readLines(): Promise<string[]> {
      const after = file.text.slice(end, end + CONTEXT_LENGTH);
      const redacted = await redactText({ ...file, text: before + text + after }, pace);
      return splitLines(redacted.text).splice(countLineEnds(before), lineCount);
    }
    yield { text, firstLine, lineCount, readLines };
    start = end;
    firstLine += lineCount;
  }
}
