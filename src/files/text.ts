import { decodeText } from "../base/text.ts";
import { holdsPrivateKey } from "../policy/secrets.ts";
import { ToolError } from "../tools/result.ts";
import { isNotebook, renderNotebook } from "./notebook.ts";
import { type Content, MAX_FILE_BYTES, openEntry, readContent } from "./open.ts";
import { catchRefusal, createHeldBackError, type Entry, isNotShared } from "./sharing.ts";

/** The text of a shared file, which must be redacted before it is shown or matched. `isValid` says that it is UTF-8. */
export type FileText = { path: string; text: string; isValid: boolean };

export const NOT_UTF8 = "is not UTF-8, so \ufffd stands for each byte that could not be decoded";

/** The line that goes ahead of a file's text, if it needs one. */
export const getNotice = ({ isValid }: FileText): string => (isValid ? "" : `[This file ${NOT_UTF8}.]\n`);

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
