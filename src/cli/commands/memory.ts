import * as v from "valibot";
import { OwnerError, UsageError } from "../../base/errors.ts";
import { describeIssues } from "../../base/validation.ts";
import { findHome } from "../../config/home.ts";
import { loadConfig } from "../../config/load.ts";
import { appendNote, forgetNote } from "../../memory/corrections.ts";
import { noteText, writableScope } from "../../memory/fields.ts";
import { type Import, readImport } from "../../memory/import/read.ts";
import { type ImportCounts, storeImport } from "../../memory/import/store.ts";
import { indexAllNotes } from "../../memory/indexing.ts";
import {
  countNotesByScope,
  findNote,
  formatNoteId,
  listNoteIds,
  type Note,
  parseNoteId,
  promoteNote,
  readNotes,
} from "../../memory/notes.ts";
import { toScopes } from "../../memory/scopes.ts";
import { explainWordsOnly } from "../../memory/search-process.ts";
import { createSearcher } from "../../memory/searcher.ts";
import { purgeForgotten, refoldOldNotes } from "../../memory/upkeep.ts";
import type { Store } from "../../store/database.ts";
import { readPrincipalId } from "../../store/database.ts";
import { type Command, defineCommand, parseLimit, readArgumentOrStdin } from "../command.ts";
import {
  formatCount,
  formatLocalTime,
  JSON_FLAG,
  print,
  printList,
  toJson,
  toOneLine,
  withProgress,
} from "../output.ts";
import { truncateLogOrWarn, withStore } from "../with-store.ts";

const IN_SCOPE = { scope: { value: "S", help: "Only the notes of this scope." } };
const BAR_WIDTH = 30;

const COLUMNS: Record<string, (note: Note) => string> = {
  ID: ({ id }) => id,
  DATE: ({ created_at }) => formatLocalTime(created_at).slice(0, 10),
  SCOPE: ({ scope }) => scope,
  BY: ({ author, client }) => client ?? author.split("/")[0] ?? "",
  TRUSTED: ({ trusted }) => (trusted ? "yes" : "no"),
  TEXT: (note) => describeState(note) + note.text,
};

function describeState({ retired, replaced_by, disputed_by }: Note): string {
  if (replaced_by) return `[replaced by ${replaced_by}] `;
  if (retired) return "[retired] ";
  return disputed_by ? `[disputed by ${disputed_by.join(", ")}] ` : "";
}

function formatBar(label: string, done: number, total: number): string {
  const filled = "█".repeat(Math.round((BAR_WIDTH * done) / total));
  return `${label} ${filled.padEnd(BAR_WIDTH, "░")} ${done} of ${total}`;
}

function checkArgument<Value>(schema: v.GenericSchema<Value>, value: Value, name: string): Value {
  const result = v.safeParse(schema, value);
  if (result.success) return value;
  throw new UsageError(`${describeIssues(result.issues, name)}.`);
}

const checkScope = (flag?: string): string | undefined => checkArgument(v.optional(writableScope), flag, "--scope");

/** Makes the change if every name is a note's id, and none otherwise. */
function changeNotes<Result>(store: Store, names: string[], change: (ids: number[]) => Result): Promise<Result> {
  function work(): Result {
    const unknown = names.filter((name) => !findNote(store, parseNoteId(name)));
    if (unknown.length === 0) return change(names.map(parseNoteId));
    throw new OwnerError(
      `There is no note ${unknown.join(", ")}, so nothing was changed. \`openprogram memory list\` shows the ids.`,
    );
  }
  return store.write(work, { durable: true });
}

async function eraseForgotten(store: Store): Promise<void> {
  if (await withProgress("Rewriting the search index…", () => purgeForgotten(store))) await truncateLogOrWarn(store);
}

function describeImport({ notes, documents }: Import, { added, duplicates, retired }: ImportCounts): string {
  if (notes.length + retired === 0) {
    const cause = documents?.files.length === 0 ? "The folder has no .md, .markdown or .txt file" : "The file is empty";
    return `${cause}, so nothing was imported.`;
  }
  const retiring = retired > 0 ? `, retired ${retired}` : "";
  const passing = duplicates > 0 ? `, and passed over ${formatCount(duplicates, "duplicate")}` : "";
  return `Imported ${formatCount(added, "note")}${retiring}${passing}.`;
}

export const commands: Command[] = [
  defineCommand({
    name: "memory list",
    summary: "List the current notes, newest first.",
    flags: {
      ...JSON_FLAG,
      ...IN_SCOPE,
      limit: { value: "N", help: "List only this many." },
      all: { help: "Include replaced and retired notes." },
    },
    async run(_, { json, scope, limit, all }) {
      const listing = { scopes: toScopes(scope), limit: parseLimit(limit), all };
      const notes = await withStore((store) => store.read(() => [...readNotes(store, listNoteIds(store, listing))]));
      return printList(notes, { json, empty: `There are no notes${scope ? " in that scope" : ""}.`, columns: COLUMNS });
    },
  }),
  defineCommand({
    name: "memory scopes",
    summary: "List the scopes, each with its number of current notes.",
    flags: JSON_FLAG,
    async run(_, { json }) {
      return printList(await withStore((store) => store.read(() => countNotesByScope(store))), {
        json,
        empty: "There are no notes.",
        columns: { SCOPE: ({ scope }) => scope, NOTES: ({ notes }) => String(notes) },
      });
    },
  }),
  defineCommand({
    name: "memory search",
    summary: "Search the notes as a client does, best match first.",
    operands: ["<query…>"],
    flags: { ...JSON_FLAG, ...IN_SCOPE, limit: { value: "N", help: "The most notes to list. The default is 10." } },
    async run([words], { json, scope, limit = "10" }) {
      const query = checkArgument(noteText, words.join(" "), "The query");
      const request = { query, scopes: toScopes(scope), limit: parseLimit(limit) };
      const notes = await withStore(async (store) => {
        await using searcher = createSearcher(findHome(), loadConfig(findHome()), store);
        const ids = await withProgress("Searching…", () => searcher.search(request));
        return store.read(() => [...readNotes(store, ids)]);
      });
      return printList(notes, { json, empty: "No note matches.", columns: COLUMNS });
    },
  }),
  defineCommand({
    name: "memory add",
    summary: "Store a note of your own, as trusted, and print its id. - reads the text from stdin.",
    operands: ["<text…>"],
    flags: {
      scope: { value: "S", help: "A project or topic. The default is that of the note it replaces, or else global." },
      replaces: { value: "ID", repeats: true, help: "A note that this one corrects. May be repeated." },
    },
    async run([words], flags) {
      const text = checkArgument(noteText, await readArgumentOrStdin(words.join(" ")), "A note");
      const named = checkScope(flags.scope);
      const { id } = await withStore((store) =>
        changeNotes(store, flags.replaces ?? [], (replaces) => {
          const scope = named ?? findNote(store, replaces[0] ?? 0)?.scope;
          return appendNote(store, { text, scope, author: readPrincipalId(store), trusted: true }, replaces);
        }),
      );
      return print(formatNoteId(id));
    },
  }),
  defineCommand({
    name: "memory promote",
    summary: "Mark notes as trusted: you vouch for them.",
    operands: ["<id…>"],
    async run([names]) {
      await withStore((store) => changeNotes(store, names, (ids) => ids.map((id) => promoteNote(store, id))));
      return print(`Promoted ${formatCount(new Set(names).size, "note")}.`);
    },
  }),
  defineCommand({
    name: "memory forget",
    summary: "Delete notes for good, from the search index and the database's file too.",
    details:
      "What a note replaced becomes current again, unless the note has a successor itself.\n" +
      "A session in which a tool quoted the note keeps its copy until that session is deleted.",
    operands: ["<id…>"],
    async run([names]) {
      await withStore(async (store) => {
        await changeNotes(store, names, (ids) => ids.map((id) => forgetNote(store, id)));
        await eraseForgotten(store);
      });
      return print(`Forgot ${formatCount(new Set(names).size, "note")}.`);
    },
  }),
  defineCommand({
    name: "memory index",
    summary: "Make every note findable by meaning now. Otherwise a server does it after its next search.",
    details: "It also finishes a `memory forget` that was interrupted.",
    async run() {
      const home = findHome();
      const wordsOnly = explainWordsOnly(loadConfig(home));
      await withStore(async (store) => {
        await withProgress("Indexing words…", () => refoldOldNotes(store));
        await eraseForgotten(store);
        if (wordsOnly) return print(`Search is by words alone: ${wordsOnly}`);
        const count = await withProgress("Indexing…", (update) =>
          indexAllNotes(home, store, (done, total) => update(formatBar("Indexing", done, total))),
        );
        return print(count > 0 ? `Indexed ${formatCount(count, "note")}.` : "Every note is indexed.");
      });
    },
  }),
  defineCommand({
    name: "memory export",
    summary: "Print the notes and their links as JSON lines, oldest first, for `memory import`.",
    flags: IN_SCOPE,
    async run(_, { scope }) {
      const listing = { scopes: toScopes(scope), all: true };
      const notes = await withStore((store) => store.read(() => [...readNotes(store, listNoteIds(store, listing))]));
      // A retired note is left out, unless a chain of replacements runs through it.
      const successors = new Set(notes.map((note) => note.replaced_by));
      for (const note of notes.reverse()) if (!note.retired || successors.has(note.id)) await print(toJson(note));
    },
  }),
  defineCommand({
    name: "memory import",
    summary: "Add the notes of Markdown files and folders, an export, or a knowledge graph. - reads JSON from stdin.",
    details:
      "A .md, .markdown or .txt file is split at its headings, paragraphs and list items. Importing it again\n" +
      "retires the notes that it no longer holds. Any other file is JSON: an export, or the file of\n" +
      "@modelcontextprotocol/server-memory. Everything is checked before a note is stored, and duplicates are\n" +
      "passed over. Run `memory index` afterwards to find many new notes by meaning without delay.",
    operands: ["<file…>"],
    flags: {
      scope: { value: "S", help: "Put every note in this scope." },
      trusted: { help: "Vouch for every note." },
    },
    async run([paths], flags) {
      const options = { scope: checkScope(flags.scope), trusted: flags.trusted };
      await withStore(async (store) => {
        const contents: Import[] = [];
        for (const path of paths) contents.push(await readImport(path));
        for (const [at, content] of contents.entries()) {
          const counts = await withProgress("Importing…", (update) =>
            storeImport(store, content, options, (done) => update(formatBar("Importing", done, content.notes.length))),
          );
          await print((paths.length > 1 ? `${toOneLine(paths[at] ?? "")}: ` : "") + describeImport(content, counts));
        }
      });
    },
  }),
];
