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
import { findPassage } from "../search/passage.ts";
import type { Store } from "../store/database.ts";
import { StoreError } from "../store/errors.ts";
import type { BuiltInContext } from "../tools/built-in.ts";
import { createErrorResult } from "../tools/result.ts";
import type { ToolResult } from "../tools/tool.ts";
import { appendNote } from "./corrections.ts";
import { GLOBAL_SCOPE, NOTE_BYTES } from "./fields.ts";
import { findNote, formatNoteId, listNoteIds, type Note, parseNoteId, readNotes } from "./notes.ts";
import { type Scopes, toScopes } from "./scopes.ts";
import { createReader } from "./search/reader.ts";
import { findSimilar } from "./search/similar.ts";
import { createSearcher, type Searcher } from "./searcher.ts";
import type { AppendArguments, BrowseArguments, GetArguments, SearchArguments } from "./tools.ts";

type Result = Promise<string | ToolResult>;

const DEFAULT_HITS = 10;
const DEFAULT_PAGE = 20;
const MAX_NOTES = 1000;
const SIMILAR_TEXT_BYTES = 1000;

const searchers = new WeakMap<Store, Searcher>();

const createNotFoundResult = (problem = "No note has that id."): ToolResult =>
  createErrorResult("NOTE_NOT_FOUND", `${problem} Use an id from an earlier result, such as note_12.`);

async function chooseScopes(scope: string | null | undefined, caller: Caller): Promise<Scopes> {
  if (scope) return toScopes(scope);
  const project = await caller.findProject();
  return project && [project.name, GLOBAL_SCOPE];
}

/** The note is stored by now, so a store that fails here costs only the hint. */
async function listSimilar(store: Store, note: Parameters<typeof findSimilar>[1], signal: AbortSignal) {
  try {
    const ids = await findSimilar(createReader(store, signal), note);
    const notes = await store.read(() => [...readNotes(store, ids)]);
    return notes.map(({ id, text }) => ({ id, text: clipText(text, SIMILAR_TEXT_BYTES) }));
  } catch (error) {
    if (error instanceof StoreError) return [];
    throw error;
  }
}

export async function handleAppend(args: AppendArguments, context: BuiltInContext): Result {
  const { services, caller, signal, resultBytes } = context;
  const { store } = services;
  const scope = args.scope ?? (await caller.findProject())?.name ?? GLOBAL_SCOPE;
  const draft = { text: args.text, scope, author: caller.authority.speaker_id, client: caller.clientName };
  const replaces = (args.replaces ?? []).map(parseNoteId);
  const appended = await store.write(
    () => (replaces.every((id) => findNote(store, id)) ? appendNote(store, draft, replaces) : undefined),
    { durable: true, signal },
  );
  if (!appended) return createNotFoundResult("An id in `replaces` is no note's, so nothing was stored.");

  const { id, duplicate, disputed } = appended;
  const similar = replaces.length === 0 ? await listSimilar(store, { id, ...draft }, signal) : [];
  const result = {
    id: formatNoteId(id),
    duplicate,
    disputed: disputed.length > 0 ? disputed.map(formatNoteId) : undefined,
    similar: similar.length > 0 ? similar : undefined,
  };
  return fitJson(result, resultBytes);
}

export async function handleSearch({ query, scope, limit }: SearchArguments, context: BuiltInContext): Result {
  const { services, caller, signal, resultBytes } = context;
  const { home, config, store } = services;
  const searcher = searchers.getOrInsertComputed(store, () => createSearcher(home, config, store));
  const scopes = await chooseScopes(scope, caller);
  const ids = await searcher.search({ query, scopes, limit: Math.min(limit ?? DEFAULT_HITS, MAX_NOTES) }, signal);
  const notes = await store.read(() =>
    fitRankedList(readNotes(store, ids), resultBytes, "text", ({ text }) => findPassage(text, query)),
  );
  return fitJson(notes, resultBytes);
}

export async function handleGet({ id, offset }: GetArguments, { services, resultBytes }: BuiltInContext): Result {
  const { store } = services;
  const note = await store.read(() => findNote(store, parseNoteId(id)));
  if (!note || note.retired) return createNotFoundResult();
  const rest = offset ? [...note.text].slice(offset).join("") : note.text;
  const whole = JSON.stringify({ ...note, text: rest });
  if (byteLength(whole) <= resultBytes) return whole;

  const room = resultBytes - measureJsonItem({ ...note, text: "", next_offset: NOTE_BYTES });
  const text = clipText(rest, room, CLIP_MARK, escapedLength);
  const shown = findLargestPassing(0, text.length, (length) => rest.startsWith(text.slice(0, length)));
  return fitJson({ ...note, text, next_offset: (offset ?? 0) + [...rest.slice(0, shown)].length }, resultBytes);
}

/** Reads notes until there are more than a result could show, and marks the last one if some are left out. */
function readPage(store: Store, ids: number[], resultBytes: number): Note[] {
  const page: Note[] = [];
  // A page of the default length is always read whole, and its notes then share the room.
  let room = resultBytes + DEFAULT_PAGE * NOTE_BYTES;
  for (const note of readNotes(store, ids)) {
    page.push(note);
    room -= byteLength(note.text);
    if (room > 0 || page.length === ids.length) continue;
    note.text += ` … [clipped: ${ids.length - page.length} more left out]`;
    break;
  }
  return page;
}

export async function handleBrowse({ scope, before, limit }: BrowseArguments, context: BuiltInContext): Result {
  const { services, caller, resultBytes } = context;
  const { store } = services;
  const scopes = await chooseScopes(scope, caller);
  return store.read(() => {
    const from = typeof before === "string" ? findNote(store, parseNoteId(before)) : (before ?? undefined);
    if (typeof before === "string" && !from) return createNotFoundResult();
    const ids = listNoteIds(store, { scopes, before: from, limit: Math.min(limit ?? DEFAULT_PAGE, MAX_NOTES) });
    return fitJson(readPage(store, ids, resultBytes), resultBytes);
  });
}
