import * as v from "valibot";
import { OwnerError } from "../../base/errors.ts";
import { isObject, parseJson } from "../../base/json.ts";
import { describeIssues, strictObject, text } from "../../base/validation.ts";
import { parseJsonc } from "../../config/jsonc.ts";
import { localDate, noteText, shortText, writableScope } from "../fields.ts";
import { listGraphRecords, parseGraphRecord } from "./graph.ts";

/** Models wrote a knowledge graph, so its notes are neither the owner's nor trusted. */
const GRAPH_AUTHOR = "import/server-memory";
const YEAR_10000 = 253_402_300_800;

const NOT_JSON =
  "this is not JSON; a line is one whole object, with no comment, Markdown fence or trailing comma " +
  "(prose is read only from .md, .markdown, .mdx, .mdc and .txt files)";

const flag = v.optional(v.boolean("must be true or false"));

const exportedNote = strictObject({
  id: v.optional(v.unknown()),
  text: noteText,
  scope: v.optional(writableScope),
  author: v.optional(shortText),
  trusted: flag,
  created_at: v.optional(
    v.pipe(
      v.number("must be a number, without quotes"),
      v.check((time) => time >= 0 && time < YEAR_10000, "must be a Unix time in seconds"),
    ),
  ),
  date: v.optional(localDate),
  client: v.optional(shortText),
  agent: v.optional(shortText),
  source: v.optional(text),
  source_changed: flag,
  replaced_by: v.optional(text),
  disputed_by: v.optional(v.array(text, "must be a list of ids")),
  retired: flag,
});

/** A note as a file has it. One with no author is the owner's. Its links use the ids of that file. */
export type ImportedNote = v.InferOutput<typeof exportedNote>;

/** Each record with its place in the file, for an error message. */
function splitRecords(content: string, file: string): [place: string, record: unknown][] {
  const whole = content.trimStart().startsWith("[") ? parseJsonc(content, file) : parseJson(content);
  const items = Array.isArray(whole) ? whole : listGraphRecords(whole);
  if (items) return items.map((record, at) => [`item ${at + 1}`, record]);
  if (whole !== undefined) return [["line 1", whole]];
  const lines = content.split(/\r\n?|\n/).map((line) => line.trim());
  return lines.flatMap((line, at) => (line ? [[`line ${at + 1}`, parseJson(line)]] : []));
}

/** Two exports joined in one file may use one id for different notes, and a link to it could mean either. */
function assertLinksAreClear(notes: ImportedNote[], file: string): void {
  const byId = Map.groupBy(notes, ({ id }) => id);
  const links = notes.flatMap(({ replaced_by = [], disputed_by = [] }) => disputed_by.concat(replaced_by));
  const unclear = links.find((link) => new Set(byId.get(link)?.map((note) => note.text)).size > 1);
  if (unclear)
    throw new OwnerError(`${file} has several notes called ${unclear}. Import each export from a file of its own.`);
}

/** The notes in JSON lines, a JSON array or a knowledge graph. Throws at the first bad record, and names it. */
export function parseJsonNotes(content: string, file: string): ImportedNote[] {
  const notes = splitRecords(content, file).flatMap(([place, record]): ImportedNote[] => {
    const fail = (problem: string): never => {
      throw new OwnerError(`${file}, ${place}: ${problem}. Nothing was imported.`);
    };
    if (record === undefined) fail(NOT_JSON);
    // mcp-knowledge-graph starts its file with a marker of this type.
    if (isObject(record) && record.type === "_aim") return [];
    const parsed = (isObject(record) && parseGraphRecord(record)) || v.safeParse(exportedNote, record);
    if (!parsed.success) return fail(describeIssues(parsed.issues, "it"));
    const { output } = parsed;
    return Array.isArray(output) ? output.map((fact) => ({ text: fact, author: GRAPH_AUTHOR })) : [output];
  });
  assertLinksAreClear(notes, file);
  return notes;
}
