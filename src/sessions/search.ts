import { createPacer } from "../base/async.ts";
import { clipAround, fitJson, fitRankedList } from "../base/clip.ts";
import { findPassage } from "../search/passage.ts";
import type { Store } from "../store/database.ts";
import { readTranscriptRow } from "../store/messages.ts";
import { findSession } from "../store/sessions.ts";
import { describeBranch, findGap } from "./branch.ts";
import { slicePassage, toMessageId } from "./message-index.ts";
import { rankPassages } from "./rank.ts";

export type Hit = { session_id: string; title: string; id: string; role: string; excerpt: string; timestamp: number };

export type Search = { query: string; sessionId?: string; limit: number };

const EXCERPT_LENGTH = 400;
const FIRST_CANDIDATES = 2000;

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
  const passage = slicePassage(row.content, key);
  const excerpt = clipAround(passage, findPassage(passage, query), EXCERPT_LENGTH, "…", (text) => text.length);
  return {
    session_id: session.id,
    title: session.title,
    id: row.id,
    role: row.role,
    excerpt,
    timestamp: row.timestamp,
  };
}

/** Searches what `updateIndex` has indexed, and returns the best messages first. */
export async function searchSessions(store: Store, search: Search, signal?: AbortSignal): Promise<Hit[]> {
  const query = trimQuery(search.query);
  const pace = createPacer(signal);
  // The newest matches may all be on abandoned branches or in one long message, and then older ones are needed.
  for (let maxCandidates = FIRST_CANDIDATES; ; maxCandidates *= 8) {
    const { keys, isComplete } = await rankPassages(store, { ...search, query, maxCandidates, pace });
    const hits = new Map<number, Hit>();
    for (const key of keys) {
      if (hits.size === search.limit) break;
      if (hits.has(toMessageId(key))) continue;
      await pace();
      const hit = await store.read(() => readHit(store, key, query));
      if (hit) hits.set(toMessageId(key), hit);
    }
    if (isComplete || hits.size === search.limit) return [...hits.values()];
  }
}

/** `{hits}` as JSON in at most `bytes`. */
export function formatHits(hits: Hit[], query: string, bytes: number): string {
  const findMatch = ({ excerpt }: Hit) => findPassage(excerpt, trimQuery(query));
  return fitJson({ hits: fitRankedList(hits, bytes - '{"hits":}'.length, "excerpt", findMatch) }, bytes);
}
