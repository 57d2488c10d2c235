import { OwnerError, UsageError } from "../../../base/errors.ts";
import { findHome } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import { storeDocuments } from "../../../memory/import/documents.ts";
import { type Import, readImport } from "../../../memory/import/read.ts";
import { listRefreshable } from "../../../memory/import/refresh.ts";
import { type ImportOptions, storeRecords, type Tally } from "../../../memory/import/store.ts";
import { indexAllNotes } from "../../../memory/indexing.ts";
import { findNamedProject } from "../../../memory/projects.ts";
import { explainWordsOnly } from "../../../memory/search-process.ts";
import { refoldOldNotes } from "../../../memory/upkeep.ts";
import type { Store } from "../../../store/database.ts";
import { StoreError } from "../../../store/errors.ts";
import { type Command, defineCommand, reportFailure } from "../../command.ts";
import { formatCount, print, toOneLine, withProgress } from "../../output.ts";
import { eraseDeletedSessions, withStore } from "../../with-store.ts";
import { checkScope, registerKeys } from "./arguments.ts";
import { eraseForgotten } from "./edit.ts";

const BAR_WIDTH = 30;

/** Runs `work` under a progress bar. */
const withBar = <Result>(label: string, work: (onProgress: (done: number, total: number) => void) => Promise<Result>) =>
  withProgress(`${label}…`, (update) =>
    work((done, total) => {
      const filled = "█".repeat(Math.round((BAR_WIDTH * done) / Math.max(total, 1)));
      update(`${label} ${filled.padEnd(BAR_WIDTH, "░")} ${done} of ${total}`);
    }),
  );

const indexByMeaning = (store: Store): Promise<number> =>
  withBar("Indexing", (onProgress) => indexAllNotes(findHome(), store, onProgress));

function describeImport(content: Import, { added, duplicates, retired, redacted, scopes }: Tally): string {
  const { documents, heldBack = 0 } = "records" in content ? {} : content;
  const into = scopes.size > 0 ? ` into ${scopes.size > 5 ? `${scopes.size} scopes` : [...scopes].join(", ")}` : "";
  const retiring = retired > 0 ? `, retired ${retired}` : "";
  const passing = duplicates > 0 ? `, and passed over ${formatCount(duplicates, "duplicate")}` : "";
  const cause = documents?.length === 0 ? "There is no Markdown or .txt file to take" : "The file is empty";
  const sentences = [
    added + duplicates + retired === 0
      ? `${cause}, so nothing was imported.`
      : `Imported ${formatCount(added, "note")}${into}${retiring}${passing}.`,
    redacted > 0 && `Redacted ${formatCount(redacted, "secret")}.`,
    heldBack > 0 && `Left out ${heldBack} that sharing would hold back; name a file to import it all the same.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

async function storeAndReport(store: Store, content: Import, options: ImportOptions, path?: string): Promise<void> {
  const tally = await withBar("Importing", (onProgress) =>
    "records" in content
      ? storeRecords(store, content.records, { ...options, onProgress })
      : storeDocuments(store, content, { ...options, onProgress }),
  );
  await print(toOneLine((path ? `${path}: ` : "") + describeImport(content, tally)));
}

/** A file that cannot be read keeps no other from being refreshed. Returns the exit code. */
async function refresh(store: Store, trusted?: boolean): Promise<number> {
  let [count, exitCode] = [0, 0];
  for await (const { path, read } of listRefreshable(store, findHome().directory)) {
    count++;
    try {
      const content = await read();
      if (typeof content !== "string") await storeAndReport(store, content, { trusted, isRefresh: true }, path);
      else await print(toOneLine(`${path}: Passed over, as ${content}. Name it to import it all the same.`));
    } catch (error) {
      if (error instanceof StoreError || !(error instanceof OwnerError)) throw error;
      exitCode = reportFailure(error);
    }
  }
  if (count === 0) await print("No document has been imported, so there is nothing to refresh.");
  return exitCode;
}

async function importPaths(store: Store, paths: string[], scope?: string, trusted?: boolean): Promise<void> {
  const contents: Import[] = [];
  for (const path of paths) contents.push(await readImport(path, findHome().directory));
  const options = { project: scope ? await findNamedProject(store, scope) : undefined, trusted };
  for (const [at, content] of contents.entries())
    await storeAndReport(store, content, options, paths.length > 1 ? paths[at] : undefined);
}

export const commands: Command[] = [
  defineCommand({
    name: "memory import",
    summary: "Add the notes of Markdown files and folders, an export, or a knowledge graph. - reads JSON from stdin.",
    details:
      "A document (.md, .markdown, .mdx, .mdc, .txt, .cursorrules, .windsurfrules or .clinerules) is split at its\n" +
      "headings, paragraphs and list items. Importing it again retires the notes that it no longer holds. A folder\n" +
      "leaves out what sharing it would hold back. Any other file is JSON: an export, or the file of\n" +
      "@modelcontextprotocol/server-memory. Everything is checked before a note is stored.",
    operands: ["[file…]"],
    flags: {
      scope: { value: "S", help: "Put every note in this scope. A new document otherwise goes to its repository's." },
      trusted: { help: 'Vouch for every note, but for a record that says "trusted": false.' },
      refresh: { help: "Import every file and folder of documents again, each into its scope." },
      "no-index": { help: "Leave it to `memory index` or a server to make the notes findable by meaning." },
    },
    async run([paths], flags) {
      const scope = checkScope(flags.scope);
      if (flags.refresh ? paths.length > 0 || scope : paths.length === 0)
        throw new UsageError("Name files or folders to import, or give --refresh with neither a file nor --scope.");
      registerKeys();
      return withStore(async (store) => {
        const result = await (flags.refresh
          ? refresh(store, flags.trusted)
          : importPaths(store, paths, scope, flags.trusted));
        if (!flags["no-index"] && !explainWordsOnly(loadConfig(findHome()))) await indexByMeaning(store);
        return result;
      });
    },
  }),
  defineCommand({
    name: "memory index",
    summary: "Make every note findable by meaning now. Otherwise a server does it after its next search.",
    details: "It also finishes a `memory forget` or `sessions delete` that was interrupted.",
    run: () =>
      withStore(async (store) => {
        await withProgress("Erasing deleted sessions…", () => eraseDeletedSessions(store));
        await withProgress("Indexing words…", () => refoldOldNotes(store));
        await eraseForgotten(store);
        const wordsOnly = explainWordsOnly(loadConfig(findHome()));
        if (wordsOnly) return print(`Search is by words alone: ${wordsOnly}`);
        const count = await indexByMeaning(store);
        return print(count > 0 ? `Indexed ${formatCount(count, "note")}.` : "Every note is indexed.");
      }),
  }),
];
