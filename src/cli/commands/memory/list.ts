import * as v from "valibot";
import { UsageError } from "../../../base/errors.ts";
import { findHome } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import { localDate, noteText, toPeriod } from "../../../memory/fields.ts";
import { countNotesByScope, findNote, listNoteIds, type Note } from "../../../memory/notes.ts";
import { findNamedProject } from "../../../memory/projects.ts";
import { ALL_SCOPES, listProjectScopes, type Scopes } from "../../../memory/scopes.ts";
import { createSearcher } from "../../../memory/searcher.ts";
import { readNotes } from "../../../memory/sources.ts";
import type { Store } from "../../../store/database.ts";
import { type Command, defineCommand, parseLimit } from "../../command.ts";
import { JSON_FLAG, print, printList, toJson, withProgress } from "../../output.ts";
import { withStore } from "../../with-store.ts";
import { checkArgument, registerKeys } from "./arguments.ts";

const IN_SCOPE = {
  scope: { value: "S", help: "Only the notes of this scope. auto is the working directory's project." },
};
const LIST_FLAGS = {
  ...JSON_FLAG,
  ...IN_SCOPE,
  since: { value: "DATE", help: "Only the notes of this day, such as 2026-03-31, or later." },
  until: { value: "DATE", help: "Only the notes of this day or earlier." },
};

const COLUMNS: Record<string, (note: Note) => string> = {
  ID: ({ id }) => id,
  DATE: ({ date }) => date,
  SCOPE: ({ scope }) => scope,
  BY: ({ author, client, agent }) => agent ?? client ?? author.split("/")[0] ?? "",
  TRUSTED: ({ trusted }) => (trusted ? "yes" : "no"),
  TEXT: (note) => describeState(note) + note.text,
};

function describeState({ retired, replaced_by, disputed_by, source_changed }: Note): string {
  if (replaced_by) return `[replaced by ${replaced_by}] `;
  if (retired) return "[retired] ";
  return (disputed_by ? `[disputed by ${disputed_by.join(", ")}] ` : "") + (source_changed ? "[source changed] " : "");
}

const chooseScopes = async (store: Store, flag = ALL_SCOPES): Promise<Scopes> =>
  flag.trim() === ALL_SCOPES ? undefined : listProjectScopes(await findNamedProject(store, flag));

function parsePeriod(flags: { since?: string; until?: string }): ReturnType<typeof toPeriod> {
  const since = checkArgument(v.optional(localDate), flags.since, "--since");
  const until = checkArgument(v.optional(localDate), flags.until, "--until");
  if (since && until && since > until) throw new UsageError("--since is after --until. Swap the two dates.");
  return toPeriod({ since, until });
}

/** Reads notes as a client gets them. */
function showNotes(store: Store, ids: number[]): Promise<Note[]> {
  registerKeys();
  return readNotes(store, ids, (notes) => [...notes]);
}

export const commands: Command[] = [
  defineCommand({
    name: "memory list",
    summary: "List the current notes, newest first.",
    flags: {
      ...LIST_FLAGS,
      limit: { value: "N", help: "List only this many." },
      all: { help: "Include replaced and retired notes." },
    },
    async run(_, { json, scope, limit, all, ...dates }) {
      const listing = { limit: parseLimit(limit), all, ...parsePeriod(dates) };
      const notes = await withStore(async (store) => {
        const scopes = await chooseScopes(store, scope);
        return showNotes(store, await store.read(() => listNoteIds(store, { ...listing, scopes })));
      });
      const where = (scope ? " in that scope" : "") + ((dates.since ?? dates.until) ? " of those days" : "");
      return printList(notes, { json, empty: `There are no notes${where}.`, columns: COLUMNS });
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
    flags: { ...LIST_FLAGS, limit: { value: "N", help: "The most notes to list. The default is 10." } },
    async run([words], { json, scope, limit = "10", ...dates }) {
      const query = checkArgument(noteText, words.join(" "), "The query");
      const request = { query, limit: parseLimit(limit), ...parsePeriod(dates) };
      const notes = await withStore(async (store) => {
        const scopes = await chooseScopes(store, scope);
        await using searcher = createSearcher(findHome(), loadConfig(findHome()), store);
        return await showNotes(store, await withProgress("Searching…", () => searcher.search({ ...request, scopes })));
      });
      return printList(notes, { json, empty: "No note matches.", columns: COLUMNS });
    },
  }),
  defineCommand({
    name: "memory export",
    summary: "Print the notes whole, with their links, as JSON lines, oldest first, for `memory import`.",
    flags: IN_SCOPE,
    async run(_, { scope }) {
      const notes = await withStore(async (store) => {
        const listing = { scopes: await chooseScopes(store, scope), all: true };
        return store.read(() =>
          listNoteIds(store, listing).flatMap((id) => findNote(store, id, { whole: true }) ?? []),
        );
      });
      // A retired note is left out, unless a chain of replacements runs through it.
      const successors = new Set(notes.map((note) => note.replaced_by));
      for (const note of notes.reverse()) if (!note.retired || successors.has(note.id)) await print(toJson(note));
    },
  }),
];
