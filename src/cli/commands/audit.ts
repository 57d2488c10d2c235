import { type AuditRecord, readAudit } from "../../store/audit.ts";
import { type Command, defineCommand } from "../command.ts";
import { formatLocalTime, hasReader, paint, print, toJson, toOneLine } from "../output.ts";
import { withStore } from "../with-store.ts";

const POLL_MS = 200;

/** The widths are fixed, because `--follow` must line up records that have not been written yet. */
const formatRow = (time: string, event: string, session: string, details: string): string =>
  `${time.padEnd(19)}  ${event.padEnd(21)}  ${session.padEnd(36)}  ${details}`;

function formatRecord({ time, event, session_id = "-", client_id, ...details }: AuditRecord): string {
  const pairs = Object.entries({ ...details, client_id }).map(([key, value]) => `${key}=${value}`);
  return formatRow(formatLocalTime(time), event, toOneLine(session_id), toOneLine(pairs.join(" ")));
}

export const commands: Command[] = [
  defineCommand({
    name: "audit",
    summary: "Print the audit log, oldest first.",
    flags: {
      json: { help: "Print one JSON object a line." },
      session: { value: "ID", help: "Only the records of this session, even a deleted one." },
      follow: { help: "Go on printing records as they are written, until interrupted." },
    },
    run: (_, { json, session, follow }) =>
      withStore(async (store) => {
        if (!json) await print(paint("bold", formatRow("TIME", "EVENT", "SESSION", "DETAILS")));
        for (let after = 0; hasReader(); ) {
          const { records, cursor } = await store.read(() => readAudit(store, { after, sessionId: session }));
          after = cursor;
          if (records.length > 0)
            await print(records.map((each) => (json ? toJson(each) : formatRecord(each))).join("\n"));
          else if (follow) await Bun.sleep(POLL_MS);
          else return;
        }
      }),
  }),
];
