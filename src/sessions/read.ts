import * as v from "valibot";
import { greatest, itemBytes } from "../base/clip.ts";
import { closed, text } from "../base/validation.ts";
import type { Store } from "../store/database.ts";
import { branchAfter, type Row, rowOf } from "../store/messages.ts";
import { findSession } from "../store/sessions.ts";
import { recoverSession } from "../store/turns.ts";
import { builtIn, described } from "../tools/built-in.ts";
import { errorResult } from "../tools/result.ts";
import type { Tool } from "../tools/tool.ts";

type Page = { messages: Row[]; next_cursor: string | null };

/** Room for the page's own keys and the longest cursor. */
const PAGE_BYTES = 64;

/** As much of the row as fits, and never half a character. */
function startOf(row: Row, bytes: number): Row {
  const cut = (length: number): Row => ({
    ...row,
    content: row.content.slice(0, length).replace(/[\ud800-\udbff]$/, ""),
  });
  return cut(greatest(2, Math.min(bytes, row.content.length), (length) => itemBytes(cut(length)) <= bytes));
}

/** A cursor is `<message>:<offset>`. Gives nothing if that message is not on the active branch. */
function readPage(store: Store, head: number | null, cursor: string | undefined, bytes: number): Page | undefined {
  const [first = 0, firstOffset = 0] = cursor?.split(":").map(Number) ?? [];
  const messages: Row[] = [];
  let room = bytes - PAGE_BYTES;
  let found = cursor === undefined;
  for (const message of branchAfter(store, head, first)) {
    found ||= message.id === first;
    if (!found) break;
    const whole = rowOf(message);
    if (!whole) continue;
    const offset = message.id === first ? firstOffset : 0;
    const row = { ...whole, content: whole.content.slice(offset) };
    const size = itemBytes(row);
    if (size > room) {
      if (messages.length > 0) return { messages, next_cursor: `${message.id}:0` };
      const start = startOf(row, room);
      return { messages: [start], next_cursor: `${message.id}:${offset + start.content.length}` };
    }
    messages.push(row);
    room -= size;
  }
  return found ? { messages, next_cursor: null } : undefined;
}

export function sessionRead(store: Store, resultBytes: number): Tool {
  return builtIn({
    name: "session_read",
    description:
      "Read a whole session in pages, oldest message first. A long message goes on in the next page under the same id. " +
      "The last page's next_cursor is null.",
    capability: "reply",
    readOnly: true,
    input: closed({
      session_id: described(text, "The session to read."),
      cursor: v.nullish(
        described(v.pipe(text, v.regex(/^\d+:\d+$/, "must be a next_cursor")), "The previous page's next_cursor."),
      ),
    }),
    async execute({ session_id, cursor }) {
      await recoverSession(store, session_id);
      return store.read(() => {
        const session = findSession(store, session_id);
        if (!session) return errorResult("SESSION_NOT_FOUND", "No session has that id. Take one from sessions_list.");
        const page = readPage(store, session.head, cursor ?? undefined, resultBytes);
        return page
          ? JSON.stringify(page)
          : errorResult("STALE_CURSOR", "That cursor is not on the session's active branch. Start again without one.");
      });
    },
  });
}
