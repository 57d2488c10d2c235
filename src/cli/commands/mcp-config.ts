import { UsageError } from "../../base/errors.ts";
import { toPrintable } from "../../base/log.ts";
import { CLIENT_NAMES, findClient } from "../../clients/catalogue.ts";
import { formatEntry, installEntry, MASKED_TOKEN, readClientToken, removeEntry } from "../../clients/entry.ts";
import { findHome } from "../../config/home.ts";
import { type Command, defineCommand } from "../command.ts";
import { print } from "../output.ts";

export const commands: Command[] = [
  defineCommand({
    name: "mcp config",
    summary: "Print, install or remove a client's entry for this server.",
    operands: ["<client>"],
    flags: {
      install: { help: `Write it to the client's user-level file. The clients: ${CLIENT_NAMES}.` },
      remove: { help: "Take it out of that file, and revoke the token that is named after the client." },
      "show-token": { help: "Print the token in place of its mask." },
    },
    async run([name], { install, remove, "show-token": showToken }) {
      const client = findClient(name);
      const home = findHome();
      if (install && remove) throw new UsageError("Give either --install or --remove.");
      if (remove) return print(toPrintable(removeEntry(home, name)));
      if (install) {
        if (!client) throw new UsageError("generic has no file. Print it with --show-token, and paste it in.");
        return print(toPrintable(installEntry(home, client)));
      }
      await print(formatEntry(home, client, showToken ? readClientToken(home, name) : MASKED_TOKEN));
      // These go to stderr, so that stdout holds only the entry and can be piped.
      if (client) console.warn(toPrintable(`This belongs in ${client.file()}; --install puts it there.`));
      if (!showToken) console.warn("The token is masked; --show-token prints it.");
    },
  }),
];
