import { rmSync } from "node:fs";
import { getErrorCode, getErrorMessage, OwnerError } from "../../base/errors.ts";
import { findHome } from "../../config/home.ts";
import { createToken } from "../../policy/tokens.ts";
import { type Command, defineCommand } from "../command.ts";
import { print } from "../output.ts";

export const commands: Command[] = [
  defineCommand({
    name: "mcp token create",
    summary: "Make the token that clients authenticate with, and print it.",
    run() {
      const home = findHome();
      const token = createToken(home);
      if (!token)
        throw new OwnerError(
          `${home.token} exists already. To replace it, run \`openprogram mcp token revoke\` first.`,
        );
      return print(token);
    },
  }),
  defineCommand({
    name: "mcp token revoke",
    summary: "Delete the token, so that no client can start a server.",
    run() {
      const { token } = findHome();
      try {
        rmSync(token);
      } catch (error) {
        if (getErrorCode(error) === "ENOENT")
          throw new OwnerError(`There is no token at ${token}, so nothing was revoked.`);
        throw new OwnerError(`Cannot delete the token (${getErrorMessage(error)}). Delete ${token} by hand.`);
      }
      return print("The token is revoked. Running servers keep their access until they exit, so restart your clients.");
    },
  }),
];
