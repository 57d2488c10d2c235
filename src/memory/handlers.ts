import {
  byteLength,
  CLIP_MARK,
  clipText,
  escapedLength,
  findLargestPassing,
  fitJson,
  fitRankedList,
  measureJsonItem,
} from "../base/clip.ts";
import type { Caller } from "../policy/authority.ts";
import { createReader } from "../search/indexes.ts";
import { findPassage } from "../search/passage.ts";
import type { Store } from "../store/database.ts";
import { StoreError } from "../store/errors.ts";
import type { BuiltInContext } from "../tools/built-in.ts";
import { ToolError } from "../tools/result.ts";
import { appendNote, findInOtherScope } from "./corrections.ts";
import { isDate, NOTE_BYTES, parseDate, toPeriod } from "./fields.ts";
import { findNote, formatNoteId, listNoteIds, type Note, parseNoteId } from "./notes.ts";
import { rememberProjectName } from "./projects.ts";
import { GLOBAL_SCOPE, listDefaultScopes, type Scopes, toScopeKey, toScopes } from "./scopes.ts";
import { findSimilar } from "./search/similar.ts";
import { createSearcher, type Searcher } from "./searcher.ts";
import { readNotes } from "./sources.ts";
import type { AppendArguments, BrowseArguments, GetArguments, SearchArguments } from "./tools.ts";

const DEFAULT_HITS = 10;
const DEFAULT_PAGE = 20;
const MAX_NOTES = 1000;
const SIMILAR_TEXT_BYTES = 1000;

const searchers = new WeakMap<Store, Searcher>();

const createNotFoundError = (problem = "No note has that id."): ToolError =>
  new ToolError("NOTE_NOT_FOUND", `${problem} Use an id from an earlier result, such as note_12.`);

const chooseScopes = async (scope: string | null | undefined, caller: Caller): Promise<Scopes> =>
  scope ? toScopes(scope) : listDefaultScopes(await caller.findProject());

/** The note is stored by now, so a store that fails here costs only the hint. */
async function listSimilar(store: Store, note: Parameters<typeof findSimilar>[1], signal: AbortSignal) {
  try {
    const ids = await findSimilar(createReader(store, signal), note);
    const notes = await store.read(() => ids.flatMap((id) => findNote(store, id) ?? []));
    return notes.map(({ id, text }) => ({ id, text: clipText(text, SIMILAR_TEXT_BYTES) }));
  } catch (error) {
    if (error instanceof StoreError) return [];
    throw error;
  }
}

/** Throws unless each of the notes exists and may be replaced by one of `scope`. */
function assertReplaceable(store: Store, ids: number[], scope: string): void {
  if (!ids.every((id) => findNote(store, id, { whole: true })))
    throw createNotFoundError("An id in `replaces` is no note's, so nothing was stored.");
  const other = findInOtherScope(store, scope, ids);
  if (!other) return;
  throw new ToolError(
    "NOTE_IN_OTHER_SCOPE",
    `${other.id} is in the scope ${JSON.stringify(other.scope)}, and a note replaces only notes of its own scope, so ` +
      "nothing was stored. Pass that `scope` if the note is wrong there too, or leave out `replaces`.",
  );
}

export async function handleAppend(args: AppendArguments, context: BuiltInContext): Promise<string> {
  const { services, caller, turn, signal, resultBytes } = context;
  const { store } = services;
  const project = await caller.findProject();
  const writer = { author: caller.authority.speaker_id, client: caller.clientName, agent: turn?.agent };
  const replaces = (args.replaces ?? []).map(parseNoteId);
  function append() {
    // The project's name may be settled only by a write that goes just ahead of this one.
    const scope = args.scope?.trim() ?? project?.name ?? GLOBAL_SCOPE;
    assertReplaceable(store, replaces, scope);
    if (project) rememberProjectName(store, project, scope);
    const appended = appendNote(store, { text: args.text, scope, ...writer }, replaces);
    return { ...appended, scope, text: findNote(store, appended.id)?.text ?? "" };
  }
  const { id, text, scope, duplicate, disputed, redacted } = await store.write(append, { durable: true, signal });

  const similar = replaces.length === 0 ? await listSimilar(store, { id, text, scope }, signal) : [];
  const isRead = listDefaultScopes(project)?.map(toScopeKey).includes(toScopeKey(scope)) ?? true;
  const notice = `This connection reads the scopes "${project?.name}" and "global". To find this note, pass its \`scope\`.`;
  const result = {
    id: formatNoteId(id),
    duplicate,
    redacted: redacted || undefined,
    notice: isRead ? undefined : notice,
    disputed: disputed.length > 0 ? disputed.map(formatNoteId) : undefined,
    similar: similar.length > 0 ? similar : undefined,
  };
  return fitJson(result, resultBytes);
}

export async function handleSearch(args: SearchArguments, context: BuiltInContext): Promise<string> {
  const { services, caller, signal, resultBytes } = context;
  const { home, config, store } = services;
  const searcher = searchers.getOrInsertComputed(store, () => createSearcher(home, config, store));
  const scopes = await chooseScopes(args.scope, caller);
  const limit = Math.min(args.limit ?? DEFAULT_HITS, MAX_NOTES);
  const ids = await searcher.search({ query: args.query, scopes, limit, ...toPeriod(args) }, signal);
  const findMatch = ({ text }: Note) => findPassage(text, args.query);
  return readNotes(store, ids, (notes) => fitJson(fitRankedList(notes, resultBytes, "text", findMatch), resultBytes));
}

export async function handleGet({ id, offset }: GetArguments, context: BuiltInContext): Promise<string> {
  const { services, resultBytes } = context;
  const note = await readNotes(services.store, [parseNoteId(id)], ([first]) => first);
  if (!note || note.retired) throw createNotFoundError();
  const rest = offset ? [...note.text].slice(offset).join("") : note.text;
  const whole = JSON.stringify({ ...note, text: rest });
  if (byteLength(whole) <= resultBytes) return whole;

  const room = resultBytes - measureJsonItem({ ...note, text: "", next_offset: NOTE_BYTES });
  const text = clipText(rest, room, CLIP_MARK, escapedLength);
  const shown = findLargestPassing(0, text.length, (length) => rest.startsWith(text.slice(0, length)));
  return fitJson({ ...note, text, next_offset: (offset ?? 0) + [...rest.slice(0, shown)].length }, resultBytes);
}

/** Reads notes until there are more than a result could show, and marks the last one if some are left out. */
function readPage(notes: Iterable<Note>, count: number, resultBytes: number): Note[] {
  const page: Note[] = [];
  // A page of the default length is always read whole, and its notes then share the room.
  let room = resultBytes + DEFAULT_PAGE * NOTE_BYTES;
  for (const note of notes) {
    page.push(note);
    room -= byteLength(note.text);
    if (room > 0 || page.length === count) continue;
    note.text += ` … [clipped: ${count - page.length} more left out]`;
    break;
  }
  return page;
}

function parseBefore(store: Store, before: BrowseArguments["before"]): Note | number | undefined {
  if (typeof before !== "string") return before ?? undefined;
  const found = isDate(before) ? parseDate(before) : findNote(store, parseNoteId(before));
  if (found === undefined) throw createNotFoundError("`before` is neither a note's id nor a date such as 2026-03-31.");
  return found;
}

export async function handleBrowse(args: BrowseArguments, context: BuiltInContext): Promise<string> {
  const { services, caller, resultBytes } = context;
  const { store } = services;
  const scopes = await chooseScopes(args.scope, caller);
  const listing = { scopes, limit: Math.min(args.limit ?? DEFAULT_PAGE, MAX_NOTES), ...toPeriod(args) };
  const ids = await store.read(() => listNoteIds(store, { ...listing, before: parseBefore(store, args.before) }));
  return readNotes(store, ids, (notes) => fitJson(readPage(notes, ids.length, resultBytes), resultBytes));
}
