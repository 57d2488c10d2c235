// Reads again what was imported as documents. The owner names no path here, so nothing else may be read.
import { existsSync } from "node:fs";
import { isWithin, resolveLinks } from "../../base/paths.ts";
import { isHeldBack } from "../../files/walk.ts";
import type { Store } from "../../store/database.ts";
import { listImports, listWords, readImportedWords } from "../sources.ts";
import { type Documents, isDocument, readDocuments } from "./read.ts";

/** What was read, or the reason why it is passed over. */
type Reading = Promise<Documents | string>;

async function readAgain(root: string, stateDirectory: string, skip?: (path: string) => boolean): Reading {
  if (!existsSync(root)) return { root, documents: [], heldBack: 0 };
  // A pull can put a link to any of the owner's files in the place of a document.
  if (resolveLinks(root) !== root) return "it now leads elsewhere, through a link";
  return readDocuments(root, stateDirectory, skip);
}

/** Format 2 did not record whether a file was named, came with its folder, or was only named by an export. */
async function readUnrecorded(store: Store, path: string, stateDirectory: string, isOld: boolean): Reading {
  if (existsSync(path) && (!isDocument(path) || isHeldBack(path, stateDirectory)))
    return "the import of a folder would leave it out";
  const content = await readAgain(path, stateDirectory);
  const [document] = typeof content === "string" ? [] : content.documents;
  const { words } = await store.read(() => readImportedWords(store, path));
  if (isOld && document?.notes.length && 2 * words.intersection(listWords(document.text)).size < words.size)
    return "it has little in common with the notes that name it";
  return content;
}

/** What a refresh imports, one after another. Each is to be stored before the next is asked for. */
export async function* listRefreshable(
  store: Store,
  stateDirectory: string,
): AsyncGenerator<{ path: string; read(): Reading }> {
  const imports = await store.read(() => listImports(store));
  const covered = new Set<string>();
  for (const { path: root, forgotten } of imports) {
    if (forgotten) continue;
    const inner = imports.filter((each) => each.forgotten && isWithin(each.path, root));
    async function read(): Reading {
      const content = await readAgain(root, stateDirectory, (file) => inner.some(({ path }) => isWithin(file, path)));
      for (const { path } of typeof content === "string" ? [] : content.documents) covered.add(path);
      return content;
    }
    yield { path: root, read };
  }
  const sources = await store.read(() =>
    store.all<{ source: string; version: string }>(
      "SELECT source, max(version) AS version FROM note_sources WHERE version IS NOT NULL AND NOT gone GROUP BY source",
    ),
  );
  for (const { source, version } of sources) {
    const isRecorded = covered.has(source) || (version && imports.some(({ path }) => isWithin(source, path)));
    if (!isRecorded) yield { path: source, read: () => readUnrecorded(store, source, stateDirectory, !version) };
  }
}
