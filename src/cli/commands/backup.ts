import { resolve } from "node:path";
import { toPrintable } from "../../base/log.ts";
import { findHome } from "../../config/home.ts";
import { backUpDatabase, restoreDatabase } from "../../store/backup.ts";
import { type Command, defineCommand } from "../command.ts";
import { print, withProgress } from "../output.ts";

export const commands: Command[] = [
  defineCommand({
    name: "backup",
    summary: "Copy the sessions, notes and audit log to a new file. Servers may keep running.",
    details: "The file holds no token and no copy of config.json. An existing file is never replaced.",
    operands: ["<file>"],
    async run([file]) {
      const target = resolve(file);
      await withProgress("Copying the database…", () => backUpDatabase(findHome(), target));
      return print(toPrintable(`Backed up to ${target}.`));
    },
  }),
  defineCommand({
    name: "restore",
    summary: "Check a backup, and put it in place of the database.",
    details:
      "The replaced database is kept under replaced/ in the state directory. Restart running clients afterwards.",
    operands: ["<file>"],
    async run([file]) {
      const source = resolve(file);
      const kept = await withProgress("Checking the backup…", async () => restoreDatabase(findHome(), source));
      const keptNotice = kept ? `\nThe database that it replaced is kept in ${kept}. Restart running clients.` : "";
      return print(toPrintable(`Restored ${source}.${keptNotice}`));
    },
  }),
];
