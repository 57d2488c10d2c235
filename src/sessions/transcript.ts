import { fitJson, measureJsonItem } from "../base/clip.ts";
import type { Config } from "../config/schema.ts";
import type { Store } from "../store/database.ts";
import type { TranscriptRow } from "../store/messages.ts";
import type { Session } from "../store/sessions.ts";
import { describeBranch, readRowsBackward } from "./branch.ts";

/** Tells a caller how to get a session's whole text. It names no tool that the caller cannot run. */
function describeWholeText(config: Config): string {
  return config.mcp_server.exposed_tools.includes("session_read")
    ? "The tool session_read, run with tool_call, returns the whole text."
    : "The owner's `openprogram sessions export` prints the whole text.";
}

/** The mark for `fitJson` that stands in a clipped answer. */
export const createAnswerMark = (config: Config): string => ` … [clipped. ${describeWholeText(config)}] … `;

/** The newest rows that fit, oldest first. If any is left out or clipped, a notice comes first. */
export function readNewestRows(store: Store, session: Session, bytes: number, config: Config): TranscriptRow[] {
  const branch = describeBranch(store, session);
  const rows: TranscriptRow[] = [];
  let size = 1;
  for (const row of readRowsBackward(store, branch)) {
    rows.push(row);
    size += measureJsonItem(row);
    if (size > bytes) break;
  }
  if (size <= bytes) return rows.reverse();

  const createNotice = (): TranscriptRow => ({
    id: "notice",
    role: "system",
    content: `${branch.rowCount - rows.length} earlier messages are left out. ${describeWholeText(config)}`,
    timestamp: rows.at(-1)?.timestamp ?? session.updated_at,
  });
  while (rows.length > 1 && size + measureJsonItem(createNotice()) > bytes)
    size -= measureJsonItem(rows.pop() as TranscriptRow);
  // The newest message always stays, even if it has to be clipped.
  if (rows.length === 1)
    rows[0] = JSON.parse(fitJson(rows[0], bytes - measureJsonItem(createNotice()) - 2, createAnswerMark(config)));
  return [createNotice(), ...rows.toReversed()];
}
