import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { getErrorMessage } from "../../../base/errors.ts";
import { expandTilde } from "../../../base/paths.ts";
import { CLIENTS, type ClientApp } from "../../../clients/catalogue.ts";
import { findStrayBackup, hasClientFlag, readEntry } from "../../../clients/entry.ts";
import { launchServer } from "../../../clients/launch.ts";
import { isCached } from "../../../clients/own-command.ts";
import { getDefaultDirectory, type Home } from "../../../config/home.ts";
import type { Config } from "../../../config/schema.ts";
import { findTokenName, TOKEN_VARIABLE } from "../../../policy/tokens.ts";
import type { Finding } from "../../output.ts";

/** Finds a folder or config that was open to others before we came, and a copy of tokens outside the state directory. */
export function checkPrivacy({ directory, config }: Home): Finding[] {
  const open = [directory, config].filter((path) => (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077);
  return [
    ...open.map((path) => `Other users may read ${path}. Run \`chmod go= ${path}\`.`),
    ...CLIENTS.flatMap((client) => findStrayBackup(client) ?? []).map((path) => `${path} may hold tokens. Delete it.`),
  ].map((text) => ["note", "privacy", text]);
}

/** Starts the server from the client's installed entry, if that is for this state directory. `token` is a valid one. */
export async function checkEntry(home: Home, { limits }: Config, token: string, client: ClientApp): Promise<Finding[]> {
  const renew = `Run \`openprogram mcp config ${client.name} --install\`.`;
  let entry: ReturnType<typeof readEntry>;
  try {
    entry = readEntry(client);
  } catch (error) {
    return [["note", "client", `${client.title}'s file cannot be checked: ${getErrorMessage(error)}`]];
  }
  if (!entry) return [];
  const toFinding = (mark: Finding[0], text: string): Finding => [mark, "client", `${client.title}: ${text}`];

  const directory = expandTilde(entry.env.OPENPROGRAM_HOME || getDefaultDirectory());
  if (resolve(directory) !== home.directory)
    return [toFinding("note", `The entry is for ${directory}, and was not tried.`)];
  const words = [entry.command, ...entry.args];
  const gone = words.find((word) => word.startsWith("/") && !existsSync(word));
  if (gone) return [toFinding("failed", `The entry names ${gone}, which is gone. ${renew}`)];
  // The client would replace a placeholder by the value of a variable in the owner's shell.
  const hasPlaceholder = /^(\$|\{env:)/.test(entry.env[TOKEN_VARIABLE] ?? "");
  if (hasPlaceholder) entry.env[TOKEN_VARIABLE] = token;
  const tokenName = findTokenName(home, entry.env[TOKEN_VARIABLE]);
  if (!tokenName) return [toFinding("failed", `The entry's token is missing or revoked. ${renew}`)];
  try {
    await (await launchServer(entry))[Symbol.asyncDispose]();
  } catch (error) {
    return [toFinding("failed", `${getErrorMessage(error)}\n${renew}`)];
  }

  const timeouts = Object.entries(client.toEntry({ command: "", args: [], env: {} }, limits.turn_seconds));
  const notes = [
    words.some(isCached) && "The entry points into a cache that may be cleaned up.",
    timeouts.some(([key, least]) => typeof least === "number" && !(Number(entry[key]) >= least)) &&
      "Its timeout is below limits.turn_seconds.",
    !hasClientFlag(entry.args) && `The entry lacks --client ${client.name}, which fits the server to this client.`,
  ].filter(Boolean);
  const started = hasPlaceholder
    ? toFinding("note", "The entry starts the server, if the client fills in its token.")
    : toFinding("ok", `The entry starts the server with the token ${tokenName}.`);
  return notes.length > 0 ? [started, toFinding("note", `${notes.join(" ")} ${renew}`)] : [started];
}
