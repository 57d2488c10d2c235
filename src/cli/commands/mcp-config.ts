import { UsageError } from "../../base/errors.ts";
import { toPrintable } from "../../base/log.ts";
import { CLIENT_NAMES, CLIENTS, findClient } from "../../clients/catalogue.ts";
import { findClientTokenName, formatEntry, installEntry, MASKED_TOKEN, removeEntry } from "../../clients/entry.ts";
import { findHome } from "../../config/home.ts";
import { readToken } from "../../policy/tokens.ts";
import { type Command, defineCommand } from "../command.ts";
import { print } from "../output.ts";

const HOOK_CLIENTS = CLIENTS.flatMap(({ name, hook }) => (hook ? name : [])).join(", ");

export const commands: Command[] = [
  defineCommand({
    name: "mcp config",
    summary: "Print, install or remove a client's entry for this server.",
    details: `The clients: ${CLIENT_NAMES}.`,
    operands: ["<client>"],
    flags: {
      install: { help: "Write it to the client's user-level file, with a token that is named after the client." },
      hook: { help: `With --install: start each of its sessions with \`memory brief\`. For ${HOOK_CLIENTS}.` },
      remove: { help: "Take the entry and the hook out, and revoke the token that is named after the client." },
      "show-token": { help: "Print the token in place of its mask." },
    },
    async run([name], { install, hook, remove, "show-token": showToken }) {
      const client = findClient(name);
      const home = findHome();
      if (install && remove) throw new UsageError("Give either --install or --remove.");
      if (hook && !(install && client?.hook))
        throw new UsageError(`--hook needs --install, and one of ${HOOK_CLIENTS}.`);
      if (remove) return print(toPrintable(removeEntry(home, name)));
      if (install) {
        if (!client) throw new UsageError("generic has no file. Print it with --show-token, and paste it in.");
        return print(toPrintable(installEntry(home, client, { hook })));
      }
      await print(
        formatEntry(home, client, showToken ? readToken(home, findClientTokenName(home, name)) : MASKED_TOKEN),
      );
      // These go to stderr, so that stdout holds only the entry and can be piped.
      if (client) console.warn(toPrintable(`This belongs in ${client.file()}; --install puts it there.`));
      if (!showToken) console.warn("The token is masked; --show-token prints it.");
    },
  }),
];
