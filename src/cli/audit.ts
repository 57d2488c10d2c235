import { findHome } from "../config/home.ts";
import { readAudit } from "../store/audit.ts";
import { openStore } from "../store/database.ts";
import { type Command, command } from "./command.ts";

export const commands: Command[] = [
  command({
    name: "audit",
    summary: "Print the audit log, oldest first.",
    flags: { json: { help: "Print one JSON object a line." } },
    async run() {
      const store = await openStore(findHome());
      for (let after = 0; ; ) {
        const { records, cursor } = await store.read(() => readAudit(store, { after }));
        if (records.length === 0) break;
        for (const record of records) console.log(JSON.stringify(record));
        after = cursor;
      }
      store.close();
    },
  }),
];
