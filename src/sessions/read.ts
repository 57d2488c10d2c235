import * as v from "valibot";
import { findLargestPassing, measureJsonItem } from "../base/clip.ts";
import { strictObject, text } from "../base/validation.ts";
import type { Store } from "../store/database.ts";
import { readBranchFrom, type TranscriptRow, toTranscriptRow } from "../store/messages.ts";
import { findSession } from "../store/sessions.ts";
import { recoverSession } from "../store/turns.ts";
import { type BuiltInTool, defineBuiltIn, withDescription } from "../tools/built-in.ts";
import { createErrorResult } from "../tools/result.ts";

type Page = { messages: TranscriptRow[]; next_cursor: string | null };

/** Room for the page's own keys and the longest cursor. */
const PAGE_BYTES = 64;

/** As much of the row as fits, and never half a character. */
function takeRowStart(row: TranscriptRow, bytes: number): TranscriptRow {
  const cut = (length: number): TranscriptRow => ({
    ...row,
    content: row.content.slice(0, length).replace(/[\ud800-\udbff]$/, ""),
  });
  return cut(
    findLargestPassing(2, Math.min(bytes, row.content.length), (length) => measureJsonItem(cut(length)) <= bytes),
  );
}

/** A cursor is `<message>:<offset>`. Gives nothing if that message is not on the active branch. */
function readPage(store: Store, head: number | null, cursor: string | undefined, bytes: number): Page | undefined {
  const [first = 0, firstOffset = 0] = cursor?.split(":").map(Number) ?? [];
  const messages: TranscriptRow[] = [];
  let room = bytes - PAGE_BYTES;
  let found = cursor === undefined;
  for (const message of readBranchFrom(store, head, first)) {
    found ||= message.id === first;
    if (!found) break;
    const whole = toTranscriptRow(message);
    if (!whole) continue;
    const offset = message.id === first ? firstOffset : 0;
    const row = { ...whole, content: whole.content.slice(offset) };
    const size = measureJsonItem(row);
    if (size > room) {
      if (messages.length > 0) return { messages, next_cursor: `${message.id}:0` };
      const start = takeRowStart(row, room);
      return { messages: [start], next_cursor: `${message.id}:${offset + start.content.length}` };
    }
    messages.push(row);
    room -= size;
  }
  return found ? { messages, next_cursor: null } : undefined;
}

export const sessionRead: BuiltInTool = defineBuiltIn({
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
      if (!session)
        return createErrorResult("SESSION_NOT_FOUND", "No session has that id. Take one from sessions_list.");
      const page = readPage(store, session.head, cursor ?? undefined, resultBytes);
      return page
        ? JSON.stringify(page)
        : createErrorResult(
            "STALE_CURSOR",
            "That cursor is not on the session's active branch. Start again without one.",
          );
    });
  },
});
