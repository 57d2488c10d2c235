// Keeps the notes of a file or folder in step with it.
import { existsSync } from "node:fs";
import { dirname, relative } from "node:path";
import { isWithin } from "../../base/paths.ts";
import type { Project } from "../../policy/authority.ts";
import type { Store } from "../../store/database.ts";
import { inheritLinks } from "../corrections.ts";
import { findNote, type Note, promoteNote, recountFiles } from "../notes.ts";
import { findProject, rememberProjectName } from "../projects.ts";
import { GLOBAL_SCOPE, toScopeKey } from "../scopes.ts";
import { type ImportRow, listImports, listSourcesWithin, type SourceRow } from "../sources.ts";
import { traceLineage } from "./lineage.ts";
import type { Document, Documents } from "./read.ts";
import { type ImportOptions, type Run, runImport, type Tally } from "./store.ts";

const listRows = (store: Store, source: string): (SourceRow & { scope: string })[] =>
  store.all("SELECT note_sources.*, scope FROM note_sources JOIN notes USING (id) WHERE source = ?", source);

function* retire({ store, tally }: Run, rows: SourceRow[]): Generator<void> {
  for (const { id, source } of rows) {
    store.run("UPDATE note_sources SET gone = 1 WHERE id = ? AND source = ?", id, source);
    recountFiles(store, id);
    if (findNote(store, id)?.retired) tally.retired++;
    yield;
  }
}

/** Records that the document still holds, or again holds, a note that is already stored. */
function renewNote({ store, tally, trusted }: Run, id: number, { path, version }: Document): void {
  const stored = findNote(store, id, { whole: true });
  // A note that somebody wrote by itself does not depend on a file that happens to say the same.
  if (stored?.source) {
    store.run("INSERT OR REPLACE INTO note_sources VALUES (?, ?, 0, ?)", id, path, version);
    recountFiles(store, id);
  }
  if (stored?.retired) {
    // Text that comes back is new, so nobody vouches for it yet.
    store.run("UPDATE notes SET trusted = 0 WHERE id = ?", id);
    tally.added++;
    tally.duplicates--;
  }
  if (trusted) promoteNote(store, id);
}

/** Adds what is new in the document, and retires what is gone from it. */
function* syncDocument(run: Run, document: Document, scope: string): Generator<void> {
  const { store, add } = run;
  const file = { source: document.path, gone: false, version: document.version };
  const earlier = listRows(store, file.source).filter(
    (row) => !row.gone && toScopeKey(row.scope) === toScopeKey(scope),
  );
  const readOld = () => earlier.map(({ id }) => ({ ...(findNote(store, id) as Note), id }));
  const lineages = earlier.some((row) => !row.version) ? traceLineage(document, readOld()) : undefined;
  const missing = new Map(earlier.map((row) => [row.id, row]));
  for (const note of document.notes) {
    const { ancestors = [], trusted = false } = lineages?.get(note) ?? {};
    const created_at = ancestors[0]?.note.created_at;
    const { id, duplicate } = add({ text: note.text, scope, trusted: trusted || run.trusted, created_at, file });
    // A correction of a small part of a note only disputes it, as replacing it would hide the rest.
    if (!duplicate) for (const { note, isMain } of ancestors) inheritLinks(store, note.id, id, isMain);
    else if (run.trusted || missing.get(id)?.version !== file.version) renewNote(run, id, document);
    missing.delete(id);
    yield;
  }
  yield* retire(run, [...missing.values()]);
}

/** The rows of the folder's files that are gone or are now held back. */
function listLost(store: Store, { root, documents }: Documents): SourceRow[] {
  const read = new Set(documents.map(({ path }) => path));
  const inner = listImports(store).filter(({ path }) => path !== root && isWithin(path, root));
  return listSourcesWithin(store, root).filter(({ source, gone, version }) => {
    if (gone || read.has(source)) return false;
    if (!existsSync(source)) return true;
    // Format 2 did not record what was named, but its folders brought nothing from a dot folder or `node_modules`.
    const wasNamed = version === "" && /(^|\/)(\.[^/]*|node_modules)\//.test(relative(root, source));
    return version !== null && !wasNamed && !inner.some(({ path }) => isWithin(source, path));
  });
}

/** A document stays in the scopes that it was imported into. A new one goes to `fallback`, or else to its project. */
async function chooseProjects(store: Store, path: string, fallback?: string | null): Promise<Project[]> {
  const rows = await store.read(() => listRows(store, path).filter(({ version }) => version !== null));
  const known = new Map(rows.map(({ scope }) => [toScopeKey(scope), { name: scope }]));
  if (known.size > 0) return [...known.values()];
  return [fallback ? { name: fallback } : ((await findProject(store, dirname(path))) ?? { name: GLOBAL_SCOPE })];
}

/** Remembers what the owner named, for a refresh. That also lifts what `forget --source` had left out of it. */
function recordImport(store: Store, root: string, scope: ImportRow["scope"]): void {
  for (const { path, forgotten } of listImports(store))
    if (forgotten && isWithin(path, root)) store.run("DELETE FROM imports WHERE path = ?", path);
  store.run("INSERT OR REPLACE INTO imports VALUES (?, ?, 0)", root, scope);
}

export async function storeDocuments(store: Store, content: Documents, options: ImportOptions): Promise<Tally> {
  const { root, documents } = content;
  const select = "SELECT scope FROM imports WHERE path = ?";
  const named = options.project?.name ?? (await store.read(() => store.get<ImportRow>(select, root)))?.scope ?? null;
  const targets: [Document, Project][] = [];
  for (const document of documents) {
    const projects = options.project ? [options.project] : await chooseProjects(store, document.path, named);
    for (const project of projects) targets.push([document, project]);
  }
  const total = targets.reduce((sum, [{ notes }]) => sum + notes.length, 0);
  return runImport(store, total, options, function* (run) {
    if (!options.isRefresh) recordImport(store, root, named);
    for (const { redacted } of documents) run.tally.redacted += redacted;
    for (const [document, project] of targets) {
      rememberProjectName(store, project);
      yield* syncDocument(run, document, project.name);
    }
    yield* retire(run, listLost(store, content));
  });
}
