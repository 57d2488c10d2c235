import { resolve } from "node:path";
import { OwnerError, UsageError } from "../../../base/errors.ts";
import { toPrintable } from "../../../base/log.ts";
import { resolveLinks } from "../../../base/paths.ts";
import { appendNote, findInOtherScope, findLatest, forgetNote, moveScope } from "../../../memory/corrections.ts";
import { noteText } from "../../../memory/fields.ts";
import { findNote, formatNoteId, isCurrent, parseNoteId, promoteNote } from "../../../memory/notes.ts";
import { findNamedProject, rememberProjectName } from "../../../memory/projects.ts";
import { forgetSource } from "../../../memory/sources.ts";
import { purgeForgotten } from "../../../memory/upkeep.ts";
import { readPrincipalId, type Store } from "../../../store/database.ts";
import { type Command, defineCommand, readArgumentOrStdin } from "../../command.ts";
import { formatCount, print, toOneLine, withProgress } from "../../output.ts";
import { truncateLogOrWarn, withStore } from "../../with-store.ts";
import { checkArgument, checkScope, registerKeys } from "./arguments.ts";

/** Makes the change if every name is a note's id, and none otherwise. */
function changeNotes<Result>(store: Store, names: string[], change: (ids: number[]) => Result): Promise<Result> {
  function work(): Result {
    const unknown = names.filter((name) => !findNote(store, parseNoteId(name)));
    if (unknown.length === 0) return change([...new Set(names.map(parseNoteId))]);
    throw new OwnerError(
      `There is no note ${unknown.join(", ")}, so nothing was changed. \`openprogram memory list\` shows the ids.`,
    );
  }
  return store.write(work, { durable: true });
}

export async function eraseForgotten(store: Store): Promise<void> {
  if (await withProgress("Rewriting the search index…", () => purgeForgotten(store))) await truncateLogOrWarn(store);
}

/** A correction goes to the scope of the note that it replaces, and any other note to the project. */
async function addOwnNote(store: Store, text: string, named: string | undefined, names: string[]) {
  const project = await findNamedProject(store, named);
  return changeNotes(store, names, (replaces) => {
    const [first] = named ? [] : replaces;
    const scope = (first && findNote(store, findLatest(store, first))?.scope) || project.name;
    const other = findInOtherScope(store, scope, replaces);
    if (other)
      throw new OwnerError(
        `${other.id} is in the scope ${other.scope}, and a note of ${scope} cannot replace it, so nothing was stored. ` +
          "Correct each scope's notes by themselves, without --scope.",
      );
    rememberProjectName(store, project, scope);
    return { scope, ...appendNote(store, { text, scope, author: readPrincipalId(store), trusted: true }, replaces) };
  });
}

export const commands: Command[] = [
  defineCommand({
    name: "memory add",
    summary: "Store a note of your own, as trusted, and print its id. - reads the text from stdin.",
    operands: ["<text…>"],
    flags: {
      scope: { value: "S", help: "A project, a topic, or global. The default is the working directory's project." },
      replaces: { value: "ID", repeats: true, help: "A note that this one corrects, in its scope. May be repeated." },
    },
    async run([words], { scope: flag, replaces = [] }) {
      const text = checkArgument(noteText, await readArgumentOrStdin(words.join(" ")), "A note");
      const named = checkScope(flag);
      registerKeys();
      const { id, scope, redacted } = await withStore((store) => addOwnNote(store, text, named, replaces));
      const secrets = redacted > 0 ? `, with ${formatCount(redacted, "secret")} redacted` : "";
      console.warn(`Stored in the scope ${toOneLine(scope)}${secrets}.`);
      return print(formatNoteId(id));
    },
  }),
  defineCommand({
    name: "memory promote",
    summary: "Mark notes as trusted: you vouch for them. Unless a document brought them, that pins them.",
    operands: ["<id…>"],
    async run([names]) {
      const done = await withStore((store) =>
        changeNotes(store, names, (ids) => ids.map((id) => promoteNote(store, id))),
      );
      return print(`Promoted ${formatCount(done.length, "note")}.`);
    },
  }),
  defineCommand({
    name: "memory move",
    summary: "Move all notes of a scope to another, with their ids and links. auto is the working directory's project.",
    operands: ["<from>", "<to>"],
    run: ([source, target]) =>
      withStore(async (store) => {
        const from = await findNamedProject(store, checkScope(source, "<from>"));
        const to = await findNamedProject(store, checkScope(target, "<to>"));
        const count = await withProgress("Moving…", () => moveScope(store, from.name, to.name));
        if (count === 0)
          throw new OwnerError(`${from.name} has no notes to move. \`openprogram memory scopes\` lists the scopes.`);
        await store.write(() => rememberProjectName(store, to));
        return print(toPrintable(`Moved ${formatCount(count, "note")} from ${from.name} to ${to.name}.`));
      }),
  }),
  defineCommand({
    name: "memory forget",
    summary: "Delete notes for good, from the search index and the database's file too.",
    details:
      "What a note replaced becomes current again, unless the note has a successor itself.\n" +
      "A session in which a tool quoted the note keeps its copy until that session is deleted.",
    operands: ["[id…]"],
    flags: { source: { value: "PATH", help: "Forget what was imported from this file or folder, for a refresh too." } },
    async run([names], { source }) {
      if (names.length > 0 === Boolean(source)) throw new UsageError("Give either the ids of notes or --source PATH.");
      await withStore(async (store) => {
        const forgotten = source
          ? await forgetSource(store, resolveLinks(resolve(source)))
          : await changeNotes(store, names, (ids) => ({
              count: ids.length,
              freed: ids.flatMap((id) => forgetNote(store, id)),
            }));
        await eraseForgotten(store);
        await print(`Forgot ${formatCount(forgotten.count, "note")}.`);
        const current = await store.read(() => forgotten.freed.filter((id) => isCurrent(store, id)));
        for (const id of current) await print(`${formatNoteId(id)} is current again.`);
      });
    },
  }),
];
