import { OwnerError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { getDefaultDirectory, type Home } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { readToken, revokeToken, TOKEN_VARIABLE } from "../policy/tokens.ts";
import { listTokenNames, readTokenFiles } from "../store/token-files.ts";
import { findStableBun, isCached } from "./bun-path.ts";
import { type ClientApp, findClient } from "./catalogue.ts";
import type { Launch } from "./launch.ts";
import { upgradeFlags } from "./serve-flags.ts";
import { buildServerCommand } from "./server-command.ts";
import { addEntry, deleteEntry, readEntry, writeEntry } from "./settings.ts";

export const MASKED_TOKEN = "<token>";

/** The server's time limit must expire before the client's, because only the server's answer explains why. */
const TIMEOUT_MARGIN_SECONDS = 60;

/** The words that stand for `openprogram`, whether or not that is on the PATH. */
export function getOwnCommand(): string[] {
  const { command, args } = buildServerCommand();
  return [findStableBun(command, false), ...args.slice(0, args.indexOf("mcp"))];
}

export function buildLaunch(home: Home, token: string, flags: string[] = []): Launch {
  const env: Launch["env"] = { [TOKEN_VARIABLE]: token };
  if (home.directory !== getDefaultDirectory()) env.OPENPROGRAM_HOME = home.directory;
  return { ...buildServerCommand(flags), env };
}

/** The installed entry, if there is one. A file that cannot be read is reported when it is written. */
export function findInstalledEntry(client: ClientApp): Launch | undefined {
  try {
    return readEntry(client);
  } catch {
    return undefined;
  }
}

/** The name of the stored token that an entry holds, if it holds one. */
export function findHeldTokenName(home: Home, entry: Launch | undefined): string | undefined {
  const held = entry?.env[TOKEN_VARIABLE]?.trim();
  return readTokenFiles(home)
    .entries()
    .find(([, token]) => token === held)?.[0];
}

/** A client gets the token of its own name. Without one it keeps the token that it has, or gets the default one. */
export function readClientToken(home: Home, name: string): string {
  if (listTokenNames(home).includes(name)) return readToken(home, name);
  const client = findClient(name);
  return readToken(home, client && findHeldTokenName(home, findInstalledEntry(client)));
}

function buildEntry(home: Home, client: ClientApp | undefined, token: string, installing: boolean): JsonObject {
  const seconds = Math.ceil(loadConfig(home).limits.turn_seconds) + TIMEOUT_MARGIN_SECONDS;
  const launch = buildLaunch(home, token, client && upgradeFlags(client.name, findInstalledEntry(client)?.args ?? []));
  launch.command = findStableBun(launch.command, installing);
  if (isCached(launch.command))
    console.warn("This Bun lies in a cache that may be cleaned up. Install Bun, or use --install, which keeps a copy.");
  if (launch.args.some(isCached))
    console.warn("This openprogram lies in a cache that may be cleaned up. Install it, and make the entry again.");
  return client ? client.toEntry(launch, seconds) : launch;
}

/** The text of a file that holds only the entry. */
export function formatEntry(home: Home, client: ClientApp | undefined, token: string): string {
  const entry = buildEntry(home, client, token, false);
  return client ? addEntry(client, entry).trimEnd() : JSON.stringify(entry, null, 2);
}

/** Installs or renews the entry, and returns a report for the owner. */
export function installEntry(home: Home, client: ClientApp): string {
  const entry = buildEntry(home, client, readClientToken(home, client.name), true);
  // A state directory that an earlier entry named must go, or the client would look for this token there.
  const variables = (entry.env ?? entry.environment) as JsonObject;
  variables.OPENPROGRAM_HOME ??= undefined;
  try {
    const backup = writeEntry(client, entry);
    const done = `The entry is in ${client.file()}. Restart ${client.title} to use it.`;
    return backup ? `${done}\nThe previous file is in ${backup}.` : done;
  } catch (error) {
    if (!(error instanceof OwnerError)) throw error;
    throw new OwnerError(
      `${error.message}\nThe file is unchanged. Fix it and try again, or paste in what \`openprogram mcp config ${client.name} --show-token\` prints.`,
    );
  }
}

/** Revokes the client's own token and takes its entry out, and returns a report for the owner. */
export function removeEntry(home: Home, name: string): string {
  const client = findClient(name);
  // The token goes first, so that access ends even if the client's file cannot be edited.
  const revoked = revokeToken(home, name);
  const lines = [revoked ? `The token ${name} is revoked.` : `There is no token named ${name}.`];
  if (!client) return lines.join("\n");
  try {
    const entry = readEntry(client);
    if (!entry) return [...lines, `There is no entry in ${client.file()}.`].join("\n");
    const backup = deleteEntry(client);
    lines.push(`The entry is removed from ${client.file()}. Restart ${client.title}.`);
    lines.push(`The previous file is in ${backup}.`);
    const held = findHeldTokenName(home, entry);
    if (held) lines.push(`The entry held the token ${held}, which other clients may use, so it stays valid.`);
    return lines.join("\n");
  } catch (error) {
    if (!(error instanceof OwnerError)) throw error;
    throw new OwnerError(`${error.message}\nThe file is unchanged. Fix it and try again. ${lines[0]}`);
  }
}
