import * as v from "valibot";
import { getErrorMessage, OwnerError, UsageError } from "../../base/errors.ts";
import { decodeText } from "../../base/files.ts";
import { describeIssues } from "../../base/validation.ts";
import { readNotes, storeNotes } from "../../memory/import.ts";
import {
  addNote,
  browseNotes,
  findNote,
  forgetNotes,
  type Note,
  promoteNote,
  searchNotes,
} from "../../memory/notes.ts";
import { noteScope, noteText } from "../../memory/tools.ts";
import type { Store } from "../../store/database.ts";
import { readPrincipalId } from "../../store/installation.ts";
import { type Command, defineCommand, parseLimit, readArgumentOrStdin } from "../command.ts";
import { formatCount, formatLocalTime, JSON_FLAG, print, printList, toJson, withProgress } from "../output.ts";
import { truncateLogOrWarn, withStore } from "../with-store.ts";

const IN_SCOPE = { scope: { value: "S", help: "Only the notes of this scope." } };

const COLUMNS: Record<string, (note: Note) => string> = {
  ID: ({ id }) => id,
  DATE: ({ created_at }) => formatLocalTime(created_at).slice(0, 10),
  SCOPE: ({ scope }) => scope,
  BY: ({ author }) => author.split("/")[0] ?? "",
  TRUSTED: ({ trusted }) => (trusted ? "yes" : "no"),
  TEXT: ({ text }) => text,
};

function checked<Value>(schema: v.GenericSchema<Value>, value: Value, name: string): Value {
  const result = v.safeParse(schema, value);
  if (result.success) return value;
  throw new UsageError(`${describeIssues(result.issues, name)}.`);
}

const parseScope = (flag: string | undefined): string | undefined => checked(v.optional(noteScope), flag, "--scope");

/** Makes the change if every id is a note's, and none otherwise. */
function changeNotes(store: Store, ids: string[], change: () => void): Promise<void> {
  const work = (): void => {
    const unknown = ids.filter((id) => !findNote(store, id));
    if (unknown.length === 0) change();
    else {
      throw new OwnerError(
        `There is no note ${unknown.join(", ")}, so nothing was changed. \`openprogram memory list\` shows the ids.`,
      );
    }
  };
  return store.write(work, { durable: true });
}

async function readFile(path: string): Promise<string> {
  const bytes = await (path === "-" ? Bun.stdin : Bun.file(path)).bytes().catch((error: unknown) => {
    throw new OwnerError(`Cannot read ${path} (${getErrorMessage(error)}). Give the path of a file that you can read.`);
  });
  return decodeText(bytes, path);
}

export const commands: Command[] = [
  defineCommand({
    name: "memory list",
    summary: "List the notes, newest first.",
    flags: { ...JSON_FLAG, ...IN_SCOPE, limit: { value: "N", help: "List only this many." } },
    async run(_, { json, scope, limit }) {
      const filter = { scope, limit: parseLimit(limit) };
      const notes = await withStore((store) => store.read(() => browseNotes(store, filter)));
      return printList(notes, { json, empty: `There are no notes${scope ? " in that scope" : ""}.`, columns: COLUMNS });
    },
  }),
  defineCommand({
    name: "memory search",
    summary: "Search the notes as a client does, best match first.",
    operands: ["<query…>"],
    flags: { ...JSON_FLAG, ...IN_SCOPE, limit: { value: "N", help: "The most notes to list. The default is 10." } },
    async run([words], { json, scope, limit = "10" }) {
      const search = { query: checked(noteText, words.join(" "), "The query"), scope, limit: parseLimit(limit) };
      const notes = await withStore((store) => store.read(() => searchNotes(store, search)));
      return printList(notes, { json, empty: "No note matches.", columns: COLUMNS });
    },
  }),
  defineCommand({
    name: "memory add",
    summary: "Store a note of your own, as trusted, and print its id. - reads the text from stdin.",
    operands: ["<text…>"],
    flags: { scope: { value: "S", help: "A project or topic. The default is global." } },
    async run([words], flags) {
      const draft = {
        text: checked(noteText, await readArgumentOrStdin(words.join(" ")), "A note"),
        scope: parseScope(flags.scope),
      };
      const add = (store: Store): string => {
        const { id } = addNote(store, { ...draft, author: readPrincipalId(store) });
        // Apart from the adding, as a client may have stored the same text first.
        promoteNote(store, id);
        return id;
      };
      return print(await withStore((store) => store.write(() => add(store), { durable: true })));
    },
  }),
  defineCommand({
    name: "memory promote",
    summary: "Mark notes as trusted: you vouch for them.",
    operands: ["<id…>"],
    async run([ids]) {
      await withStore((store) => changeNotes(store, ids, () => ids.map((id) => promoteNote(store, id))));
      return print(`Promoted ${formatCount(new Set(ids).size, "note")}.`);
    },
  }),
  defineCommand({
    name: "memory forget",
    summary: "Delete notes for good, from the search index and the database's file too.",
    details: "A session in which a tool quoted the note keeps its copy until that session is deleted.",
    operands: ["<id…>"],
    async run([ids]) {
      await withStore(async (store) => {
        await withProgress("Rewriting the search index…", () => changeNotes(store, ids, () => forgetNotes(store, ids)));
        await truncateLogOrWarn(store);
      });
      return print(`Forgot ${formatCount(new Set(ids).size, "note")}.`);
    },
  }),
  defineCommand({
    name: "memory export",
    summary: "Print the notes as JSON lines, oldest first, for `memory import`.",
    flags: IN_SCOPE,
    async run(_, { scope }) {
      const notes = await withStore((store) => store.read(() => browseNotes(store, { scope })));
      for (const note of notes.reverse()) await print(toJson(note));
    },
  }),
  defineCommand({
    name: "memory import",
    summary: "Add the notes of an export, or of @modelcontextprotocol/server-memory's file. - reads stdin.",
    details: "The whole file is checked before a note is stored. Notes that are there already are passed over.",
    operands: ["<file>"],
    flags: { scope: { value: "S", help: "Put every note in this scope." } },
    async run([file], flags) {
      const scope = parseScope(flags.scope);
      const notes = readNotes(await readFile(file), file);
      if (notes.length === 0) return print("The file is empty, so nothing was imported.");
      const added = await withStore(async (store) => {
        const owner = await store.read(() => readPrincipalId(store));
        const drafts = notes.map((note) => ({ ...note, author: note.author ?? owner, scope: scope ?? note.scope }));
        return withProgress("Importing…", (update) =>
          storeNotes(store, drafts, (done) => update(`Importing: ${done} of ${drafts.length}`)),
        );
      });
      const rest = notes.length > added ? `, and passed over ${formatCount(notes.length - added, "duplicate")}` : "";
      return print(`Imported ${formatCount(added, "note")}${rest}.`);
    },
  }),
];
