import { fitJson, itemBytes } from "../../base/clip.ts";
import { type Row, transcript } from "../../store/messages.ts";
import { findSession } from "../../store/sessions.ts";
import { recoverSession } from "../../store/turns.ts";
import type { Runtime } from "../../tools/services.ts";
import { ToolFailure } from "../errors.ts";

/** The newest rows that fit, oldest first, behind a notice if any is left out or clipped. */
function newest(newestFirst: Iterable<Row>, bytes: number, rest: string): Row[] {
  const rows: Row[] = [];
  let size = 1;
  let total = 0;
  for (const row of newestFirst) {
    total++;
    if (size > bytes) continue;
    rows.push(row);
    size += itemBytes(row);
  }
  if (size <= bytes) return rows.reverse();

  const notice = (): Row => ({
    id: "notice",
    role: "system",
    content: `${total - rows.length} earlier messages are left out. ${rest}`,
    timestamp: (rows.at(-1) as Row).timestamp,
  });
  while (rows.length > 1 && size + itemBytes(notice()) > bytes) size -= itemBytes(rows.pop() as Row);
  // The newest message always stays, if only its start.
  if (rows.length === 1) rows[0] = JSON.parse(fitJson(rows[0], bytes - itemBytes(notice()) - 2));
  return [notice(), ...rows.toReversed()];
}

export async function sessionGet({ store, config, resultBytes }: Runtime, session_id: string): Promise<Row[]> {
  const rest = config.mcp_server.exposed_tools.includes("session_read")
    ? "The tool session_read, run with tool_call, gives all."
    : "The owner's `openprogram sessions export` gives all.";
  await recoverSession(store, session_id);
  return store.read(() => {
    const session = findSession(store, session_id);
    if (session) return newest(transcript(store, session.head), resultBytes, rest);
    throw new ToolFailure({
      error: "No session has that id. Take one from sessions_list.",
      reason_code: "SESSION_NOT_FOUND",
      session_id,
    });
  });
}
