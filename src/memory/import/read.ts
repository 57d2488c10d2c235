import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { getErrorMessage, OwnerError } from "../../base/errors.ts";
import { redactTokens } from "../../base/log.ts";
import { decodeOrRefuse } from "../../base/text.ts";
import { type ImportedNote, parseJsonNotes } from "./json.ts";
import { splitMarkdown } from "./markdown.ts";

/** What one file, folder or standard input holds. */
export type Import = {
  notes: ImportedNote[];
  /** For prose, the real paths of what was named and of the files that were read. */
  documents?: { root: string; files: string[] };
};

/** macOS keeps a file's metadata in a binary `._name` beside it. */
const isDocument = (path: string): boolean => /\.(md|markdown|txt)$/i.test(path) && !/(^|\/)\._[^/]*$/.test(path);

/** The real paths of the documents under a folder. Links are followed, but nothing is visited twice. */
function listDocuments(folder: string, visited = new Set([folder])): string[] {
  const names = readdirSync(folder).sort();
  return names.flatMap((name) => {
    const path = join(folder, name);
    if (!existsSync(path)) return [];
    const [real, stats] = [realpathSync(path), statSync(path)];
    const isSkipped = name.startsWith(".") || name === "node_modules";
    if (visited.has(real) || !(stats.isDirectory() ? !isSkipped : stats.isFile() && isDocument(name))) return [];
    visited.add(real);
    return stats.isDirectory() ? listDocuments(real, visited) : [real];
  });
}

const readText = async (path: string): Promise<string> =>
  decodeOrRefuse(await (path === "-" ? Bun.stdin : Bun.file(path)).bytes(), path);

async function readDocument(source: string): Promise<ImportedNote[]> {
  const content = await readText(source);
  // A token that was cut in two could no longer be recognised.
  return splitMarkdown(redactTokens(content)).map((text) => ({ text, source }));
}

/** Reads and checks all of a file or folder. `-` is standard input. */
export async function readImport(path: string): Promise<Import> {
  try {
    const isFolder = path !== "-" && statSync(path).isDirectory();
    if (!isFolder && !isDocument(path)) return { notes: parseJsonNotes(await readText(path), path) };
    const root = realpathSync(path);
    const files = isFolder ? listDocuments(root) : [root];
    const notes: ImportedNote[][] = [];
    for (const file of files) notes.push(await readDocument(file));
    return { notes: notes.flat(), documents: { root, files } };
  } catch (error) {
    if (error instanceof OwnerError) throw error;
    throw new OwnerError(`Cannot read ${path} (${getErrorMessage(error)}). Name a file or folder that you can read.`);
  }
}
