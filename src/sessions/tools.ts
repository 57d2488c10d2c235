import * as v from "valibot";
import { positiveInteger, strictObject, text } from "../base/validation.ts";
import { findSession, type Session } from "../store/sessions.ts";
import { recoverSession } from "../store/turns.ts";
import {
  type BuiltInContext,
  type BuiltInTool,
  defineBuiltIn,
  optionalArgument,
  withDescription,
} from "../tools/built-in.ts";
import { ToolError } from "../tools/result.ts";
import { describeBranch } from "./branch.ts";
import { readPage } from "./read.ts";

const MAX_HITS = 200;

/** A model in a turn must never reach another session, because any file that it reads can tell it to fetch one. */
function requireSession(id: string, { services, turn }: BuiltInContext): Session {
  if (turn && id !== turn.sessionId)
    throw new ToolError("SESSION_NOT_FOUND", `You can reach only your own session, which is ${turn.sessionId}.`);
  const session = findSession(services.store, id);
  if (!session) throw new ToolError("SESSION_NOT_FOUND", "No session has that id. Take one from sessions_list.");
  return session;
}

const sessionRead = defineBuiltIn({
  name: "session_read",
  description:
    "Read a whole session in pages, oldest message first. A long message goes on in the next page under the same id. " +
    "The last page's next_cursor is null. A consulted model can read only its own session.",
  usage: "Read all of a session that was too long for one result.",
  capability: "reply",
  readOnly: true,
  input: strictObject({
    session_id: withDescription(text, "The session to read."),
    cursor: optionalArgument(
      v.pipe(text, v.regex(/^\d+:\d+$/, "must be a next_cursor")),
      "The previous page's next_cursor.",
    ),
  }),
  async execute({ session_id, cursor }, context) {
    const { store } = context.services;
    // A model's own session is live, so there is nothing to recover, and it may not touch another.
    if (!context.turn) await recoverSession(store, session_id);
    const page = await store.read(() => {
      const branch = describeBranch(store, requireSession(session_id, context));
      return readPage(store, branch, cursor ?? undefined, context.resultBytes);
    });
    if (page) return JSON.stringify(page);
    throw new ToolError("STALE_CURSOR", "That cursor is not on the session's active branch. Start again without one.");
  },
});

const sessionSearch = defineBuiltIn({
  name: "session_search",
  description:
    "Search the prompts and answers of sessions, and the names of their attached and changed files, best match first. " +
    "A client searches all sessions, and a consulted model only its own. " +
    "Returns {hits: [{session_id, title, agent, project?, id, role, excerpt, timestamp}]}.",
  usage: "Find what was said or decided in an earlier session.",
  capability: "reply",
  readOnly: true,
  input: strictObject({
    query: withDescription(text, "Words that the message holds. Plain language, not search syntax."),
    session_id: optionalArgument(text, "Search only this session."),
    limit: optionalArgument(positiveInteger, `The most hits to return, up to ${MAX_HITS}. The default is 10.`),
  }),
  async execute({ query, session_id, limit }, context) {
    const { services, resultBytes, signal, turn } = context;
    const { store } = services;
    const sessionId = session_id ?? turn?.sessionId;
    if (sessionId) await store.read(() => requireSession(sessionId, context));
    const { updateIndex } = await import("./message-index.ts");
    const { formatHits, searchSessions } = await import("./search.ts");
    await updateIndex(store, { signal });
    const search = { query, sessionId, limit: Math.min(limit ?? 10, MAX_HITS) };
    return formatHits(await searchSessions(store, search, signal), query, resultBytes);
  },
});

export const sessionTools: BuiltInTool[] = [sessionRead, sessionSearch];
