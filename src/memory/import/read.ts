import { realpathSync, statSync } from "node:fs";
import { relative } from "node:path";
import { getErrorMessage, OwnerError } from "../../base/errors.ts";
import { decodeOrRefuse } from "../../base/text.ts";
import { listFolderFiles } from "../../files/walk.ts";
import { holdsPrivateKey, redactSecrets } from "../../policy/secrets.ts";
import { toVersion } from "../sources.ts";
import { type ImportedNote, parseJsonNotes } from "./json.ts";
import { type DocumentNote, splitMarkdown } from "./markdown.ts";

const MAX_FILE_BYTES = 512 * 1024 * 1024;

/** `text` has lost the `redacted` secrets already, as one that a note's end cut in two could not be recognised. */
export type Document = { path: string; version: string; text: string; redacted: number; notes: DocumentNote[] };

/** What a file or folder of prose holds. `root` is its real path. */
export type Documents = { root: string; documents: Document[]; heldBack: number };

/** What one file, folder or standard input holds. */
export type Import = Documents | { records: ImportedNote[] };

export const isDocument = (path: string): boolean =>
  /(\.(md|markdown|mdx|mdc|txt)|(^|\/)\.(cursor|windsurf|cline)rules)$/i.test(path);

/** Reads a file whole. `-` is standard input. */
function readBytes(path: string): Promise<Uint8Array<ArrayBuffer>> {
  if (path === "-") return Bun.stdin.bytes();
  if (statSync(path).size > MAX_FILE_BYTES)
    throw new OwnerError(`${path} is over 512 MiB. Split it, and import the parts.`);
  return Bun.file(path).bytes();
}

/** Runs `read`, and makes a failure of the file system the owner's to mend. */
async function explainFailure<Result>(path: string, read: () => Promise<Result>): Promise<Result> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof OwnerError) throw error;
    throw new OwnerError(`Cannot read ${path} (${getErrorMessage(error)}). Name a file or folder that you can read.`);
  }
}

/** Reads a file that the owner named, or those documents of a folder that sharing it would not hold back. */
export const readDocuments = (root: string, stateDirectory: string, skip?: (path: string) => boolean) =>
  explainFailure(root, async (): Promise<Documents> => {
    const isFolder = statSync(root).isDirectory();
    const { files, heldBack } = isFolder ? listFolderFiles(root, stateDirectory) : { files: [root], heldBack: 0 };
    const isWanted = (path: string): boolean =>
      isDocument(path) && !relative(root, path).split("/").includes("node_modules") && !skip?.(path);
    const result: Documents = { root, documents: [], heldBack };
    for (const path of isFolder ? files.filter(isWanted) : files) {
      const bytes = await readBytes(path);
      const content = decodeOrRefuse(bytes, path);
      if (isFolder && holdsPrivateKey(content)) result.heldBack++;
      else {
        const { text, count } = redactSecrets(content.replace(/\r\n?/g, "\n"));
        const notes = splitMarkdown(text, path);
        result.documents.push({ path, version: toVersion(bytes), text, redacted: count, notes });
      }
    }
    return result;
  });

/** Reads and checks all of a file or folder. */
export const readImport = (path: string, stateDirectory: string) =>
  explainFailure(path, async (): Promise<Import> => {
    if (path !== "-" && (statSync(path).isDirectory() || isDocument(path)))
      return readDocuments(realpathSync.native(path), stateDirectory);
    return { records: parseJsonNotes(decodeOrRefuse(await readBytes(path), path), path) };
  });
