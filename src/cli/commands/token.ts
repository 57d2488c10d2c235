import { getErrorMessage, OwnerError } from "../../base/errors.ts";
import { statQuietly } from "../../base/paths.ts";
import { findHome } from "../../config/home.ts";
import { createToken, deriveClientId, revokeToken } from "../../policy/tokens.ts";
import { DEFAULT_TOKEN_NAME, getTokenPath, listTokenNames, readTokenFiles } from "../../store/token-files.ts";
import { findLastUse } from "../../store/usage.ts";
import { type Command, defineCommand } from "../command.ts";
import { formatLocalTime, JSON_FLAG, print, printList } from "../output.ts";
import { withStore } from "../with-store.ts";

export const commands: Command[] = [
  defineCommand({
    name: "mcp token create",
    summary: "Make a token that a client authenticates with, and print it.",
    details: "A named token has its own client id, so its use can be told apart and it can be revoked alone.",
    operands: ["[name]"],
    run([name = DEFAULT_TOKEN_NAME]) {
      const home = findHome();
      const token = createToken(home, name);
      if (token) return print(token);
      throw new OwnerError(
        `${getTokenPath(home, name)} exists already. To replace it, run \`openprogram mcp token revoke ${name}\` first.`,
      );
    },
  }),
  defineCommand({
    name: "mcp token list",
    summary: "List the tokens' names, client ids and last use. It prints no token.",
    flags: JSON_FLAG,
    async run(_, { json }) {
      const clients = [...readTokenFiles(findHome())].map(([name, token]) => ({
        name,
        client_id: deriveClientId(token),
      }));
      const rows = await withStore((store) =>
        store.read(() => clients.map((client) => ({ ...client, last_used: findLastUse(store, client.client_id) }))),
      );
      return printList(rows, {
        json,
        empty: "There are no tokens. `openprogram mcp token create` makes one.",
        columns: {
          NAME: ({ name }) => name,
          "CLIENT ID": ({ client_id }) => client_id,
          "LAST USED": ({ last_used }) => (last_used === null ? "never" : formatLocalTime(last_used)),
        },
      });
    },
  }),
  defineCommand({
    name: "mcp token revoke",
    summary: "Delete one token or, without a name, all of them.",
    details: "Its running servers exit at their next request.",
    operands: ["[name]"],
    async run([name]) {
      const home = findHome();
      const stored = listTokenNames(home);
      if (name === undefined ? stored.length === 0 : !statQuietly(getTokenPath(home, name)))
        throw new OwnerError(
          `There is no such token, so nothing was revoked. The tokens: ${stored.join(", ") || "none"}.`,
        );
      // A token that cannot be deleted does not stop the others from being revoked.
      const failures: string[] = [];
      for (const each of name === undefined ? stored : [name]) {
        try {
          revokeToken(home, each);
          await print(`The token ${each} is revoked. Its running servers will exit at their next request.`);
        } catch (error) {
          failures.push(getErrorMessage(error));
        }
      }
      if (failures.length > 0) throw new OwnerError(failures.join("\n"));
    },
  }),
];
