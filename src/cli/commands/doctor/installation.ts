import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { getErrorMessage } from "../../../base/errors.ts";
import { expandTilde } from "../../../base/paths.ts";
import { isCached } from "../../../clients/bun-path.ts";
import type { ClientApp } from "../../../clients/catalogue.ts";
import { type Launch, launchServer } from "../../../clients/launch.ts";
import { hasTimeoutOfAtLeast, readEntry } from "../../../clients/settings.ts";
import { getDefaultDirectory, type Home } from "../../../config/home.ts";
import type { Config } from "../../../config/schema.ts";
import { TOKEN_VARIABLE } from "../../../policy/tokens.ts";
import type { Finding } from "../../report.ts";

/** We make these private, but a folder or a config that was there before may not be. */
export function checkPrivacy({ directory, config }: Home): Finding[] {
  const open = [directory, config].filter((path) => (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077);
  return open.map((path) => ["note", "privacy", `Other users may read ${path}. Run \`chmod go= ${path}\`.`]);
}

/** Starts the server from the entry that the client has, if that is for this state directory. */
export async function checkEntry(home: Home, { limits }: Config, token: string, client: ClientApp): Promise<Finding[]> {
  const renew = `Run \`openprogram mcp config ${client.name} --install\`.`;
  let entry: Launch | undefined;
  try {
    entry = readEntry(client);
  } catch (error) {
    return [["note", "client", `${client.title}'s file cannot be checked: ${getErrorMessage(error)}`]];
  }
  if (!entry) return [];
  const finding = (mark: Finding[0], text: string): Finding[] => [[mark, "client", `${client.title}: ${text}`]];

  const directory = expandTilde(entry.env.OPENPROGRAM_HOME || getDefaultDirectory());
  if (resolve(directory) !== home.directory)
    return finding("note", `The entry is for ${directory}, and was not tried.`);
  const words = [entry.command, ...entry.args];
  const gone = words.find((word) => word.startsWith("/") && !existsSync(word));
  if (gone) return finding("failed", `The entry names ${gone}, which is gone. ${renew}`);
  // The client would fill in a variable, as the owner's shell holds it.
  const placeholder = /^(\$|\{env:)/.test(entry.env[TOKEN_VARIABLE] ?? "");
  if (placeholder) entry.env[TOKEN_VARIABLE] = token;
  if (entry.env[TOKEN_VARIABLE]?.trim() !== token) return finding("failed", `The entry lacks the token. ${renew}`);
  try {
    await (await launchServer(entry))[Symbol.asyncDispose]();
  } catch (error) {
    return finding("failed", `${getErrorMessage(error)}\n${renew}`);
  }
  if (words.some(isCached)) return finding("note", `The entry points into a cache that may be swept. ${renew}`);
  if (!hasTimeoutOfAtLeast(client, limits.turn_seconds))
    return finding("note", `Its timeout is below limits.turn_seconds. ${renew}`);
  if (placeholder) return finding("note", "The entry starts the server, if the client fills in its token.");
  return finding("ok", "The entry starts the server.");
}
