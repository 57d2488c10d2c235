import type { Store } from "../store/database.ts";
import { readTranscriptRow, type TranscriptRow } from "../store/messages.ts";
import type { Session } from "../store/sessions.ts";

type Gap = [first: number, last: number];

/**
 * A session's active branch. A child's id is above its parent's, so the branch is the session's messages in the order
 * of their ids, without the `gaps` that rewinds left. That lets a page start anywhere without a walk from the head.
 */
export type Branch = { sessionId: string; gaps: Gap[]; rowCount: number };

type Link = { id: number; parentId: number | null; role: string; isPlain: number };

const SELECT_LINKS = `SELECT id, parent_id AS parentId, role, detail IS NULL AS isPlain FROM messages
  WHERE session_id = ? ORDER BY id DESC`;

function traceBranch(store: Store, { id: sessionId, head }: Session): Branch {
  const branch: Branch = { sessionId, gaps: [], rowCount: 0 };
  let next = head;
  let gap: Gap | undefined;
  for (const { id, parentId, role, isPlain } of store.all<Link>(SELECT_LINKS, sessionId)) {
    if (id === next) {
      next = parentId;
      gap = undefined;
      // A step with no detail has no calls, so its text need not be loaded to know that clients see it.
      if (role !== "tool" && (isPlain || readTranscriptRow(store, id))) branch.rowCount++;
    } else if (gap) gap[0] = id;
    else {
      gap = [id, id];
      branch.gaps.push(gap);
    }
  }
  return branch;
}

/** Returns the stored description of the branch. After an upgrade or a rewind there is none, so it is traced once. */
export function describeBranch(store: Store, session: Session): Branch {
  const stored = store.get<{ rowCount: number; gaps: string }>(
    "SELECT row_count AS rowCount, gaps FROM active_branches WHERE session_id = ?",
    session.id,
  );
  if (stored) return { sessionId: session.id, rowCount: stored.rowCount, gaps: JSON.parse(stored.gaps) };
  const branch = traceBranch(store, session);
  // The write is deferred, as a reader must work on a locked store. It changes nothing if the head moves meanwhile.
  store.deferWrite(() =>
    store.run(
      `INSERT OR IGNORE INTO active_branches (session_id, row_count, gaps)
       SELECT id, ?, ? FROM sessions WHERE id = ? AND head IS ? AND updated_at = ?`,
      branch.rowCount,
      JSON.stringify(branch.gaps),
      session.id,
      session.head,
      session.updated_at,
    ),
  );
  return branch;
}

export const findGap = ({ gaps }: Branch, id: number): Gap | undefined =>
  gaps.find(([first, last]) => first <= id && id <= last);

const NEXT_ID = "SELECT id FROM messages WHERE session_id = ? AND role != 'tool' AND id >= ? ORDER BY id LIMIT 1";
const PREVIOUS_ID =
  "SELECT id FROM messages WHERE session_id = ? AND role != 'tool' AND id <= ? ORDER BY id DESC LIMIT 1";

/** The ids of the branch's prompts and steps, from `start` on, forward or backward. */
export function* walkBranch(store: Store, branch: Branch, start: number, step: 1 | -1): Generator<number> {
  for (let from = start; ; ) {
    const id = store.get<{ id: number }>(step > 0 ? NEXT_ID : PREVIOUS_ID, branch.sessionId, from)?.id;
    if (id === undefined) return;
    const gap = findGap(branch, id);
    if (!gap) yield id;
    from = (gap?.[step > 0 ? 1 : 0] ?? id) + step;
  }
}

/** The rows that a client sees, newest first. Each is read only when it is consumed. */
export function* readRowsBackward(store: Store, branch: Branch): Generator<TranscriptRow> {
  for (const id of walkBranch(store, branch, Number.MAX_SAFE_INTEGER, -1)) {
    const row = readTranscriptRow(store, id);
    if (row) yield row;
  }
}
