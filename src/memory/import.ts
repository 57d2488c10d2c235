import * as v from "valibot";
import { OwnerError } from "../base/errors.ts";
import { isObject, parseJson } from "../base/json.ts";
import { describeIssues, strictObject, string } from "../base/validation.ts";
import { parseJsonc } from "../config/jsonc.ts";
import type { Store } from "../store/database.ts";
import { addNote, type NoteDraft } from "./notes.ts";
import { noteScope, noteText } from "./tools.ts";

/** Models wrote a knowledge graph, so its notes are neither the owner's nor trusted. */
const GRAPH_AUTHOR = "import/server-memory";
const YEAR_10000 = 253_402_300_800;

/** A batch holds the write lock about this long. The pause outlasts the interval at which a waiting server asks. */
const BATCH_MS = 100;
const PAUSE_MS = 15;

/** A note with no author is the owner's. */
export type Imported = Omit<NoteDraft, "author"> & { author?: string };

const NOT_JSON = "this is not JSON; a line is one whole object, with no comment, Markdown fence or trailing comma";

const ownRecord = v.pipe(
  strictObject({
    id: v.optional(v.unknown()),
    text: noteText,
    scope: v.optional(noteScope),
    author: v.optional(noteScope),
    trusted: v.optional(v.boolean("must be true or false")),
    created_at: v.optional(
      v.pipe(
        v.number("must be a number, without quotes"),
        v.check((time) => time >= 0 && time < YEAR_10000, "must be a Unix time in seconds"),
      ),
    ),
  }),
  v.transform(({ id: _, ...note }): Imported[] => [note]),
);

/** A line of `@modelcontextprotocol/server-memory`. Each fact becomes a note that can be understood on its own. */
const graphRecord = v.pipe(
  v.variant(
    "type",
    [
      v.object(
        {
          type: v.literal("entity"),
          name: string,
          entityType: string,
          observations: v.array(string, "must be a list of strings"),
        },
        "is missing",
      ),
      v.object({ type: v.literal("relation"), from: string, to: string, relationType: string }, "is missing"),
    ],
    'must be "entity" or "relation"',
  ),
  v.transform((record) => {
    if (record.type === "relation") return [`${record.from} ${record.relationType} ${record.to}`];
    const subject = record.entityType ? `${record.name} (${record.entityType})` : record.name;
    const facts = record.observations.filter((fact) => fact.trim()).map((fact) => `${subject}: ${fact}`);
    return facts.length > 0 ? facts : [subject];
  }),
  v.check(
    (facts) => facts.every((fact) => v.is(noteText, fact)),
    "holds a fact that is blank or over 64 KiB; remove or split it",
  ),
  v.transform((facts): Imported[] => facts.map((text) => ({ text, author: GRAPH_AUTHOR }))),
);

/** The notes in JSON lines, or in the array of `memory list --json`. Throws at the first bad record, and names it. */
export function readNotes(content: string, file: string): Imported[] {
  function extractNotes(record: unknown, place: string): Imported[] {
    const result = v.safeParse(isObject(record) && "type" in record ? graphRecord : ownRecord, record);
    if (result.success) return result.output;
    const fault = record === undefined ? NOT_JSON : describeIssues(result.issues, "it");
    throw new OwnerError(`${file}, ${place}: ${fault}. Nothing was imported.`);
  }
  if (content.trimStart().startsWith("["))
    return (parseJsonc(content, file) as unknown[]).flatMap((record, at) => extractNotes(record, `item ${at + 1}`));
  return content
    .split(/\r\n?|\n/)
    .flatMap((line, at) => (line.trim() ? extractNotes(parseJson(line.trim()), `line ${at + 1}`) : []));
}

/**
 * Stores the notes and gives how many were new. One transaction would lock every server out until the end, so it
 * takes many; a run that is cut short is completed by the next, as no note is stored twice.
 */
export async function storeNotes(
  store: Store,
  notes: NoteDraft[],
  onProgress: (done: number) => void,
): Promise<number> {
  let total = { done: 0, added: 0 };
  function batch(): typeof total {
    let { done, added } = total;
    for (const end = performance.now() + BATCH_MS; done < notes.length && performance.now() < end; done++)
      if (!addNote(store, notes[done] as NoteDraft).duplicate) added++;
    return { done, added };
  }
  while (total.done < notes.length) {
    if (total.done > 0) await Bun.sleep(PAUSE_MS);
    total = await store.write(batch, { durable: true }).catch((error: unknown) => {
      if (!(error instanceof OwnerError)) throw error;
      throw new OwnerError(
        `${error.message}\n${total.done} of ${notes.length} notes are in. Import again for the rest.`,
      );
    });
    onProgress(total.done);
  }
  return total.added;
}
