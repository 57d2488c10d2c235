import { UsageError } from "../../base/errors.ts";
import { toPrintable } from "../../base/log.ts";
import { CLIENT_NAMES, findClient } from "../../clients/catalogue.ts";
import { installEntry, MASKED_TOKEN, showEntry } from "../../clients/entry.ts";
import { findHome } from "../../config/home.ts";
import { readToken } from "../../policy/tokens.ts";
import { type Command, defineCommand } from "../command.ts";
import { print } from "../output.ts";

export const commands: Command[] = [
  defineCommand({
    name: "mcp config",
    summary: "Print or install a client's entry for this server.",
    operands: ["<client>"],
    flags: {
      install: { help: `Write it to the client's user-level file. The clients: ${CLIENT_NAMES}.` },
      "show-token": { help: "Print the token in place of its mask." },
    },
    async run([name], { install, "show-token": showToken }) {
      const client = findClient(name);
      const home = findHome();
      if (install) {
        if (!client) throw new UsageError("generic has no file. Print it with --show-token, and paste it in.");
        return print(toPrintable(installEntry(home, client)));
      }
      await print(showEntry(home, client, showToken ? readToken(home) : MASKED_TOKEN));
      // Stdout holds the entry alone, for a pipe.
      if (client) console.warn(toPrintable(`This belongs in ${client.file()}; --install puts it there.`));
      if (!showToken) console.warn("The token is masked; --show-token prints it.");
    },
  }),
];
