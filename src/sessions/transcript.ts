import { fitJson, measureJsonItem } from "../base/clip.ts";
import type { Config } from "../config/schema.ts";
import type { Store } from "../store/database.ts";
import { readTranscript, type TranscriptRow } from "../store/messages.ts";
import type { Session } from "../store/sessions.ts";

/** Tells a caller how to get a session's whole text. It names no tool that the caller cannot run. */
export function describeWholeText(config: Config): string {
  return config.mcp_server.exposed_tools.includes("session_read")
    ? "The tool session_read, run with tool_call, returns the whole text."
    : "The owner's `openprogram sessions export` prints the whole text.";
}

/** The mark for `fitJson` that stands in a clipped answer. */
export const createAnswerMark = (config: Config): string => ` … [clipped. ${describeWholeText(config)}] … `;

/** The newest rows that fit, oldest first, behind a notice if any is left out or clipped. */
export function readNewestRows(store: Store, session: Session, bytes: number, rest: string): TranscriptRow[] {
  const rows: TranscriptRow[] = [];
  let size = 1;
  let total = 0;
  for (const row of readTranscript(store, session.head)) {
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
