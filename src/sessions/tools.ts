import * as v from "valibot";
import { positiveInteger, strictObject, text } from "../base/validation.ts";
import { findSession } from "../store/sessions.ts";
import { recoverSession } from "../store/turns.ts";
import { type BuiltInTool, defineBuiltIn, withDescription } from "../tools/built-in.ts";
import { createErrorResult } from "../tools/result.ts";
import type { ToolResult } from "../tools/tool.ts";
import { describeBranch } from "./branch.ts";
import { readPage } from "./read.ts";

const MAX_HITS = 200;

const createNotFoundResult = (): ToolResult =>
  createErrorResult("SESSION_NOT_FOUND", "No session has that id. Take one from sessions_list.");

const sessionRead = defineBuiltIn({
  name: "session_read",
  description:
    "Read a whole session in pages, oldest message first. A long message goes on in the next page under the same id. " +
    "The last page's next_cursor is null.",
  usage: "Read all of a session that was too long for one result.",
  capability: "reply",
  readOnly: true,
  input: strictObject({
    session_id: withDescription(text, "The session to read."),
    cursor: v.nullish(
      withDescription(v.pipe(text, v.regex(/^\d+:\d+$/, "must be a next_cursor")), "The previous page's next_cursor."),
    ),
  }),
  async execute({ session_id, cursor }, { services: { store }, resultBytes }) {
    await recoverSession(store, session_id);
    return store.read(() => {
      const session = findSession(store, session_id);
      if (!session) return createNotFoundResult();
      const page = readPage(store, describeBranch(store, session), cursor ?? undefined, resultBytes);
      if (page) return JSON.stringify(page);
      return createErrorResult(
        "STALE_CURSOR",
        "That cursor is not on the session's active branch. Start again without one.",
      );
    });
  },
});

const sessionSearch = defineBuiltIn({
  name: "session_search",
  description:
    "Search the prompts and answers of all sessions by their words, best match first. " +
    "Returns {hits: [{session_id, title, id, role, excerpt, timestamp}]}.",
  usage: "Find what was said or decided in an earlier session.",
  capability: "reply",
  readOnly: true,
  input: strictObject({
    query: withDescription(text, "Words that the message holds. Plain language, not search syntax."),
    session_id: v.nullish(withDescription(text, "Search only this session.")),
    limit: v.nullish(
      withDescription(positiveInteger, `The most hits to return, up to ${MAX_HITS}. The default is 10.`),
    ),
  }),
  async execute({ query, session_id, limit }, { services: { store }, resultBytes, signal }) {
    if (session_id && !(await store.read(() => findSession(store, session_id)))) return createNotFoundResult();
    const { updateIndex } = await import("./message-index.ts");
    const { formatHits, searchSessions } = await import("./search.ts");
    await updateIndex(store, { signal });
    const search = { query, sessionId: session_id ?? undefined, limit: Math.min(limit ?? 10, MAX_HITS) };
    return formatHits(await searchSessions(store, search, signal), query, resultBytes);
  },
});

export const sessionTools: BuiltInTool[] = [sessionRead, sessionSearch];
