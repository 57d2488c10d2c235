import { fitJson, measureJsonItem } from "../../base/clip.ts";
import { readTranscript, type TranscriptRow } from "../../store/messages.ts";
import { findSession } from "../../store/sessions.ts";
import { recoverSession } from "../../store/turns.ts";
import type { Services } from "../../tools/services.ts";
import { ToolFailure } from "../errors.ts";

/** The newest rows that fit, oldest first, behind a notice if any is left out or clipped. */
function newest(newestFirst: Iterable<TranscriptRow>, bytes: number, rest: string): TranscriptRow[] {
  const rows: TranscriptRow[] = [];
  let size = 1;
  let total = 0;
  for (const row of newestFirst) {
    total++;
    if (size > bytes) continue;
    rows.push(row);
    size += measureJsonItem(row);
  }
  if (size <= bytes) return rows.reverse();

  const notice = (): TranscriptRow => ({
    id: "notice",
    role: "system",
    content: `${total - rows.length} earlier messages are left out. ${rest}`,
    timestamp: (rows.at(-1) as TranscriptRow).timestamp,
  });
  while (rows.length > 1 && size + measureJsonItem(notice()) > bytes)
    size -= measureJsonItem(rows.pop() as TranscriptRow);
  // The newest message always stays, if only its start.
  if (rows.length === 1) rows[0] = JSON.parse(fitJson(rows[0], bytes - measureJsonItem(notice()) - 2));
  return [notice(), ...rows.toReversed()];
}

export async function sessionGet(
  { store, config, resultBytes }: Services,
  session_id: string,
): Promise<TranscriptRow[]> {
  const rest = config.mcp_server.exposed_tools.includes("session_read")
    ? "The tool session_read, run with tool_call, gives all."
    : "The owner's `openprogram sessions export` gives all.";
  await recoverSession(store, session_id);
  return store.read(() => {
    const session = findSession(store, session_id);
    if (session) return newest(readTranscript(store, session.head), resultBytes, rest);
    throw new ToolFailure({
      error: "No session has that id. Take one from sessions_list.",
      reason_code: "SESSION_NOT_FOUND",
      session_id,
    });
  });
}
