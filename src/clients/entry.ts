import { OwnerError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { getDefaultDirectory, type Home } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { readToken, TOKEN_VARIABLE } from "../policy/tokens.ts";
import { findStableBun, isCached } from "./bun-path.ts";
import type { ClientApp } from "./catalogue.ts";
import type { Launch } from "./launch.ts";
import { buildServerCommand } from "./server-command.ts";
import { readEntry, withEntry, writeEntry } from "./settings.ts";

export const MASKED_TOKEN = "<token>";

/** The server's own limit must strike first: its answer says why, and the client's timeout says nothing. */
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

/** The flags that the owner has in the installed entry, if any. A file that cannot be read fails when it is written. */
function readInstalledFlags(client: ClientApp): string[] {
  try {
    const args = readEntry(client)?.args ?? [];
    return args.includes("serve") ? args.slice(args.lastIndexOf("serve") + 1) : [];
  } catch {
    return [];
  }
}

function chooseFlags(client: ClientApp): string[] {
  const installed = readInstalledFlags(client);
  if (installed.length > 0) return installed;
  // In each named client a model writes the arguments, and models send "" for no session, or JSON as a string.
  return ["--lenient", ...(client.resultBytes ? ["--result-bytes", String(client.resultBytes)] : [])];
}

function buildEntry(home: Home, client: ClientApp | undefined, token: string, installing: boolean): JsonObject {
  const seconds = Math.ceil(loadConfig(home).limits.turn_seconds) + TIMEOUT_MARGIN_SECONDS;
  const launch = buildLaunch(home, token, client && chooseFlags(client));
  launch.command = findStableBun(launch.command, installing);
  if (isCached(launch.command))
    console.warn("This Bun lies in a cache that may be swept. Install Bun, or use --install, which keeps a copy.");
  if (launch.args.some(isCached))
    console.warn("This openprogram lies in a cache that may be swept. Install it, and make the entry again.");
  return client ? client.entry(launch, seconds) : launch;
}

/** The text of a file that holds only the entry. */
export function showEntry(home: Home, client: ClientApp | undefined, token: string): string {
  const entry = buildEntry(home, client, token, false);
  return client ? withEntry(client, entry).trimEnd() : JSON.stringify(entry, null, 2);
}

/** Installs or renews the entry, and says what was done. */
export function installEntry(home: Home, client: ClientApp): string {
  const entry = buildEntry(home, client, readToken(home), true);
  // A state directory that an earlier entry named must go, or the client would look for this token there.
  const variables = (entry.env ?? entry.environment) as JsonObject;
  variables.OPENPROGRAM_HOME ??= undefined;
  try {
    const backup = writeEntry(client, entry);
    const done = `The entry is in ${client.file()}. Restart ${client.title} to use it.`;
    return backup ? `${done}\nThe file as it was is in ${backup}.` : done;
  } catch (error) {
    if (!(error instanceof OwnerError)) throw error;
    throw new OwnerError(
      `${error.message}\nThe file is as it was. Mend it and try again, or paste in what \`openprogram mcp config ${client.name} --show-token\` prints.`,
    );
  }
}
