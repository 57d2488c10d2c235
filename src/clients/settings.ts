import { chmodSync, existsSync, readFileSync } from "node:fs";
import { getErrorMessage, OwnerError } from "../base/errors.ts";
import { writePrivateFile } from "../base/files.ts";
import { getAtPath, isObject, type JsonObject } from "../base/json.ts";
import { decodeOrRefuse } from "../base/text.ts";
import { parseJsonc } from "../config/jsonc.ts";
import { type Change, editJsonc } from "../config/jsonc-edit.ts";
import type { ClientApp } from "./catalogue.ts";
import type { Launch } from "./launch.ts";
import { applyChange, editToml, parseToml } from "./toml.ts";

const SERVER_NAME = "openprogram";

const detectFormat = (file: string): { parse: typeof parseJsonc; edit: typeof editJsonc } =>
  file.endsWith(".toml") ? { parse: parseToml, edit: editToml } : { parse: parseJsonc, edit: editJsonc };

/** Makes one change for each value, so that whatever the owner added to the entry survives a renewal. */
function listChanges(value: unknown, path: string[]): Change[] {
  if (!isObject(value)) return [{ path, value }];
  return Object.entries(value).flatMap(([key, member]) => listChanges(member, [...path, key]));
}

/** An entry's only number is its timeout, which the owner may have raised. */
const isSufficient = (old: unknown, value: unknown): boolean =>
  typeof old === "number" && typeof value === "number" ? old >= value : Bun.deepEquals(old, value);

const getEntryPath = (client: ClientApp): string[] => [client.section, SERVER_NAME];

/** Applies the changes and reads the result back, to make sure that nothing else in the file has changed. */
function editSettings(client: ClientApp, text: string, changes: Change[]): string {
  const file = client.file();
  const { parse, edit } = detectFormat(file);
  const settings = parse(text, file);
  const needed = changes.filter(({ path, value }) => !isSufficient(getAtPath(settings, path), value));
  // In TOML a table that is only implied by its last member disappears with it.
  const withSection = (value: unknown): object => ({ [client.section]: {}, ...(value as object) });
  try {
    const after = needed.reduce(edit, text);
    if (Bun.deepEquals(withSection(parse(after, file)), withSection(needed.reduce(applyChange, settings))))
      return after;
  } catch {
    // The file parses, so whatever the editor threw, the cause is the file's shape.
  }
  throw new OwnerError(
    `${file} has no place for ${getEntryPath(client).join(".")}: a key on the way holds something else.`,
  );
}

/** Returns the text of a settings file with the entry in it. */
export const addEntry = (client: ClientApp, entry: JsonObject, text = ""): string =>
  editSettings(client, text, listChanges(entry, getEntryPath(client)));

function readBytes(file: string): Uint8Array {
  try {
    return existsSync(file) ? readFileSync(file) : new Uint8Array();
  } catch (error) {
    throw new OwnerError(`Cannot read ${file} (${getErrorMessage(error)}).`);
  }
}

/** Rewrites the client's file. Returns the path of the backup, if there was something to replace. */
function rewriteFile(client: ClientApp, edit: (text: string) => string): string | undefined {
  const file = client.file();
  const bytes = readBytes(file);
  const before = decodeOrRefuse(bytes, file);
  const after = edit(before);
  if (after === before) return void chmodSync(file, 0o600);
  const backup = bytes.length > 0 ? `${file}.openprogram-backup` : undefined;
  if (backup) writePrivateFile(backup, bytes);
  writePrivateFile(file, after);
  return backup;
}

export const writeEntry = (client: ClientApp, entry: JsonObject): string | undefined =>
  rewriteFile(client, (text) => addEntry(client, entry, text));

export const deleteEntry = (client: ClientApp): string | undefined =>
  rewriteFile(client, (text) => editSettings(client, text, [{ path: getEntryPath(client), value: undefined }]));

function readRawEntry(client: ClientApp): unknown {
  const file = client.file();
  return getAtPath(detectFormat(file).parse(decodeOrRefuse(readBytes(file), file), file), getEntryPath(client));
}

/** Whether the installed entry lets a call take this long. It is true of a client that has no timeout setting. */
export function hasTimeoutOfAtLeast(client: ClientApp, seconds: number): boolean {
  const wanted = Object.entries(client.toEntry({ command: "", args: [], env: {} }, seconds));
  return wanted.every(
    ([key, value]) => typeof value !== "number" || isSufficient(getAtPath(readRawEntry(client), [key]), value),
  );
}

/** How the client would start the server today, if its file has an entry. */
export function readEntry(client: ClientApp): Launch | undefined {
  const entry = readRawEntry(client);
  if (!isObject(entry)) return undefined;
  const [command = "", ...args] = [entry.command ?? [], entry.args ?? []].flat().map(String);
  return { command, args, env: { ...((entry.env ?? entry.environment) as Launch["env"]) } };
}
