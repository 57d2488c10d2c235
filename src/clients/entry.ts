import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { OwnerError } from "../base/errors.ts";
import { writePrivateFile } from "../base/files.ts";
import { getAtPath, isObject, type JsonObject } from "../base/json.ts";
import { getDefaultDirectory, type Home } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { createToken, findTokenName, readToken, revokeToken, TOKEN_VARIABLE } from "../policy/tokens.ts";
import { listTokenNames } from "../store/token-files.ts";
import { type ClientApp, findClient, type Launch } from "./catalogue.ts";
import { listHookChanges } from "./hook.ts";
import { findStableBun, getOwnCommand, isCached } from "./own-command.ts";
import { changeFiles, editSettings, type FileChange, listChanges, readBytes, readSettings } from "./settings.ts";

export const MASKED_TOKEN = "<token>";

/** The server's time limit must expire before the client's, because only the server's answer explains why. */
const TIMEOUT_MARGIN_SECONDS = 60;

const getEntryPath = (client: ClientApp): string[] => [client.section, "openprogram"];

export function buildLaunch(home: Home, token: string, flags: string[] = []): Launch {
  const [command, ...program] = getOwnCommand();
  // The key is there even without a value, so that a renewal removes a state directory that an earlier entry named.
  const OPENPROGRAM_HOME = home.directory === getDefaultDirectory() ? undefined : home.directory;
  const env = { [TOKEN_VARIABLE]: token, OPENPROGRAM_HOME } as Launch["env"];
  return { command, args: [...program, "mcp", "serve", ...flags], env };
}

/** The client's entry, if its file has one, with its command line and variables in our form. */
export function readEntry(client: ClientApp): (Launch & JsonObject) | undefined {
  const entry = getAtPath(readSettings(client.file()), getEntryPath(client));
  if (!isObject(entry)) return undefined;
  const [command = "", ...args] = [entry.command ?? [], entry.args ?? []].flat().map(String);
  return { ...entry, command, args, env: { ...((entry.env ?? entry.environment) as Launch["env"]) } };
}

/** The installed entry, if there is one. A file that cannot be read is reported when it is written. */
export function findInstalledEntry(client: ClientApp): Launch | undefined {
  try {
    return readEntry(client);
  } catch {
    return undefined;
  }
}

/** The name of the token that a client has: the one of its own name, or else the one in its installed entry. */
export function findClientTokenName(home: Home, name: string): string | undefined {
  if (listTokenNames(home).includes(name)) return name;
  const client = findClient(name);
  return client && findTokenName(home, findInstalledEntry(client)?.env[TOKEN_VARIABLE]);
}

export const hasClientFlag = (args: string[]): boolean => args.some((arg) => /^--client(=|$)/.test(arg));

/** The `serve` flags for an entry: every flag of the installed one, and `--client`. */
function listServeFlags(client: ClientApp): string[] {
  const args = findInstalledEntry(client)?.args ?? [];
  const serve = args.findIndex((arg, at) => arg === "serve" && args[at - 1] === "mcp");
  const flags = serve < 0 ? [] : args.slice(serve + 1);
  return hasClientFlag(flags) ? flags : ["--client", client.name, ...flags];
}

function buildLaunchOrWarn(home: Home, token: string, flags?: string[]): Launch {
  const launch = buildLaunch(home, token, flags);
  const cached = [launch.command, ...launch.args].find(isCached);
  const fix = cached === launch.command ? "Use --install, which keeps a copy" : "Install it, and make the entry again";
  if (cached) console.warn(`${cached} lies in a cache that may be cleaned up. ${fix}.`);
  return launch;
}

function listEntryChanges(home: Home, client: ClientApp, token: string): FileChange[] {
  const seconds = Math.ceil(loadConfig(home).limits.turn_seconds) + TIMEOUT_MARGIN_SECONDS;
  const entry = client.toEntry(buildLaunchOrWarn(home, token, listServeFlags(client)), seconds);
  return listChanges(client.file(), getEntryPath(client), entry);
}

/** The text of a file that holds only the entry. */
export function formatEntry(home: Home, client: ClientApp | undefined, token: string): string {
  if (!client) return JSON.stringify(buildLaunchOrWarn(home, token), null, 2);
  return editSettings(client.file(), "", listEntryChanges(home, client, token)).trimEnd();
}

/** The backup that version 0.2 and earlier left beside the client's file, if it is still there. */
export const findStrayBackup = (client: ClientApp): string | undefined =>
  [`${client.file()}.openprogram-backup`].find((path) => existsSync(path));

/** Returns a line for each backup. A backup holds tokens, so it never lies beside a file that may be in a repository. */
function changeClientFiles(home: Home, client: ClientApp, advice: string, list: () => FileChange[]): string[] {
  const folder = join(home.directory, "client-settings", client.name);
  const stray = findStrayBackup(client);
  try {
    if (stray) {
      writePrivateFile(join(folder, basename(stray)), readBytes(stray));
      rmSync(stray);
    }
    const lines = changeFiles(list(), folder).map((backup) => `The previous file is in ${backup}.`);
    return stray ? [...lines, `${stray} has moved to ${folder}.`] : lines;
  } catch (error) {
    if (!(error instanceof OwnerError)) throw error;
    throw new OwnerError(`${error.message}\nThe file is unchanged. Fix it and try again. ${advice}`);
  }
}

/** Installs or renews the entry, and returns a report for the owner. The token is made if there is none of that name. */
export function installEntry(home: Home, client: ClientApp, { hook = false, tokenName = client.name }): string {
  createToken(home, tokenName);
  findStableBun(process.execPath, true);
  const token = readToken(home, tokenName);
  const advice = `Or paste in what \`openprogram mcp config ${client.name} --show-token\` prints.`;
  const lines = changeClientFiles(home, client, advice, () => [
    ...listEntryChanges(home, client, token),
    ...listHookChanges(home, client, hook ? "add" : "renew"),
  ]);
  if (hook) lines.unshift(`The hook is in ${client.hook?.file()}. ${client.hook?.notice ?? ""}`.trimEnd());
  const giveOwn = `\`openprogram mcp config ${client.name} --install\` gives it one that --remove revokes`;
  if (tokenName !== client.name) lines.unshift(`It keeps the token ${tokenName}; ${giveOwn}.`);
  return [`The entry is in ${client.file()}. Restart ${client.title} to use it.`, ...lines].join("\n");
}

/** Revokes the client's own token, takes its entry and its hook out, and returns a report for the owner. */
export function removeEntry(home: Home, name: string): string {
  const client = findClient(name);
  // The token goes first, so that access ends even if the client's file cannot be edited.
  const revoked = revokeToken(home, name) ? `The token ${name} is revoked.` : `There is no token named ${name}.`;
  if (!client) return revoked;
  const held = findClientTokenName(home, name);
  const hadEntry = findInstalledEntry(client);
  const lines = changeClientFiles(home, client, revoked, () => [
    ...(readEntry(client) ? [{ file: client.file(), path: getEntryPath(client), value: undefined }] : []),
    ...listHookChanges(home, client, "remove"),
  ]);
  const removed = `The entry is removed from ${client.file()}. Restart ${client.title}.`;
  lines.unshift(hadEntry ? removed : `There is no entry in ${client.file()}.`);
  const revoke = `\`openprogram mcp token revoke ${held}\``;
  if (held)
    lines.push(`Its token ${held} stays valid, as other clients may use it. To cut them all off, run ${revoke}.`);
  return [revoked, ...lines].join("\n");
}
