import { clipAround, fitJson, fitRankedList } from "../base/clip.ts";
import { createReader } from "../search/indexes.ts";
import { findPassage } from "../search/passage.ts";
import type { Store } from "../store/database.ts";
import { readTranscriptRow } from "../store/messages.ts";
import { findSession } from "../store/sessions.ts";
import { describeBranch, findGap } from "./branch.ts";
import { readPassage, toMessageId } from "./message-index.ts";
import { rankPassages } from "./rank.ts";

export type Hit = {
  session_id: string;
  title: string;
  agent: string;
  project?: string;
  id: string;
  role: string;
  excerpt: string;
  timestamp: number;
};

export type Search = { query: string; sessionId?: string; limit: number };

const EXCERPT_LENGTH = 400;

/** Only the start of a query counts, so that a pasted document costs no more than a question. */
const MAX_QUERY_LENGTH = 2000;

const trimQuery = (query: string): string => query.trim().slice(0, MAX_QUERY_LENGTH).toWellFormed();

/** Returns nothing for a message that was deleted, or that is not on its session's active branch. */
function readHit(store: Store, key: number, query: string): Hit | undefined {
  const id = toMessageId(key);
  const message = store.get<{ session_id: string }>("SELECT session_id FROM messages WHERE id = ?", id);
  const session = message && findSession(store, message.session_id);
  if (!session || findGap(describeBranch(store, session), id)) return undefined;
  const row = readTranscriptRow(store, id);
  if (!row) return undefined;
  const passage = readPassage(store, key, row.content);
  const excerpt = clipAround(passage, findPassage(passage, query), EXCERPT_LENGTH, "…", (text) => text.length);
  return {
    session_id: session.id,
    title: session.title,
    agent: session.agent,
    project: session.project ?? undefined,
    id: row.id,
    role: row.role,
    excerpt,
    timestamp: row.timestamp,
  };
}

/** Searches what `updateIndex` has indexed, and returns the best messages first. */
export async function searchSessions(store: Store, search: Search, signal?: AbortSignal): Promise<Hit[]> {
  const query = trimQuery(search.query);
  const read = createReader(store, signal);
  // The best passages may be on abandoned branches or all in one long message, and then more are needed.
  for (let count = search.limit; ; count *= 16) {
    const keys = await rankPassages(read, query, count, search.sessionId);
    const hits = new Map<number, Hit>();
    for (const key of keys) {
      const hit = hits.has(toMessageId(key)) ? undefined : await read(() => readHit(store, key, query));
      if (hit && hits.set(toMessageId(key), hit).size === search.limit) break;
    }
    if (keys.length < count || hits.size === search.limit) return [...hits.values()];
  }
}

/** `{hits}` as JSON in at most `bytes`. */
export function formatHits(hits: Hit[], query: string, bytes: number): string {
  const findMatch = ({ excerpt }: Hit) => findPassage(excerpt, trimQuery(query));
  return fitJson({ hits: fitRankedList(hits, bytes - '{"hits":}'.length, "excerpt", findMatch) }, bytes);
}
