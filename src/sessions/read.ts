import { escapedLength, measureJsonItem, takeStart } from "../base/clip.ts";
import type { Store } from "../store/database.ts";
import { readTranscriptRow, type TranscriptRow } from "../store/messages.ts";
import { type Branch, walkBranch } from "./branch.ts";

type Page = { messages: TranscriptRow[]; next_cursor: string | null };

/** Room for the page's own keys and the longest cursor. */
const PAGE_BYTES = 64;

/** The row that the last page stopped in. SQLite would read all of a long message again for each of its pages. */
const unfinishedRows = new WeakMap<Store, { id: number; row: TranscriptRow }>();

/** A cursor is `<message>:<offset>`. Returns nothing if that message is not on the branch. */
export function readPage(store: Store, branch: Branch, cursor: string | undefined, bytes: number): Page | undefined {
  const [first = 0, firstOffset = 0] = cursor?.split(":").map(Number) ?? [];
  const unfinished = unfinishedRows.get(store);
  unfinishedRows.delete(store);
  const messages: TranscriptRow[] = [];
  let room = bytes - PAGE_BYTES;
  let found = cursor === undefined;
  for (const id of walkBranch(store, branch, first, 1)) {
    found ||= id === first;
    if (!found) break;
    const row = unfinished?.id === id ? unfinished.row : readTranscriptRow(store, id);
    if (!row) continue;
    const offset = id === first ? firstOffset : 0;
    room -= measureJsonItem({ ...row, content: "" });
    const content = takeStart(row.content.slice(offset), room, escapedLength);
    if (room < 0 || offset + content.length < row.content.length) {
      unfinishedRows.set(store, { id, row });
      // Only a message that needs more than a page of its own is split.
      if (messages.length > 0) return { messages, next_cursor: `${id}:0` };
      return { messages: [{ ...row, content }], next_cursor: `${id}:${offset + content.length}` };
    }
    messages.push({ ...row, content });
    room -= escapedLength(content);
  }
  return found ? { messages, next_cursor: null } : undefined;
}
