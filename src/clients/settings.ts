import { chmodSync, existsSync, readFileSync } from "node:fs";
import { getErrorMessage, OwnerError } from "../base/errors.ts";
import { decodeText, writePrivateFile } from "../base/files.ts";
import { getAtPath, isObject, type JsonObject } from "../base/json.ts";
import { parseJsonc } from "../config/jsonc.ts";
import { type Change, editJsonc } from "../config/jsonc-edit.ts";
import type { ClientApp } from "./catalogue.ts";
import type { Launch } from "./launch.ts";
import { applyChange, editToml, parseToml } from "./toml.ts";

const SERVER_NAME = "openprogram";

const detectFormat = (file: string): { parse: typeof parseJsonc; edit: typeof editJsonc } =>
  file.endsWith(".toml") ? { parse: parseToml, edit: editToml } : { parse: parseJsonc, edit: editJsonc };

/** One change for each value, so that whatever the owner added to the entry survives a renewal. */
function listChanges(value: unknown, path: string[]): Change[] {
  if (!isObject(value)) return [{ path, value }];
  return Object.entries(value).flatMap(([key, member]) => listChanges(member, [...path, key]));
}

/** An entry's only number is its timeout, which the owner may have raised. */
const suffices = (old: unknown, value: unknown): boolean =>
  typeof old === "number" && typeof value === "number" ? old >= value : Bun.deepEquals(old, value);

/** `text` with the entry in it. The result is read back, and must differ from `text` in the entry alone. */
export function withEntry(client: ClientApp, entry: JsonObject, text = ""): string {
  const file = client.file();
  const { parse, edit } = detectFormat(file);
  const settings = parse(text, file);
  const path = [client.section, SERVER_NAME];
  const changes = listChanges(entry, path).filter(({ path, value }) => !suffices(getAtPath(settings, path), value));
  try {
    const after = changes.reduce(edit, text);
    if (Bun.deepEquals(parse(after, file), changes.reduce(applyChange, settings))) return after;
  } catch {
    // The file is valid, so the fault lies in its shape, whatever the editor made of it.
  }
  throw new OwnerError(`${file} has no place for ${path.join(".")}: a key on the way holds something else.`);
}

function readBytes(file: string): Uint8Array {
  try {
    return existsSync(file) ? readFileSync(file) : new Uint8Array();
  } catch (error) {
    throw new OwnerError(`Cannot read ${file} (${getErrorMessage(error)}).`);
  }
}

/** Puts the entry in the client's file. Gives the backup's path, if there was something to replace. */
export function writeEntry(client: ClientApp, entry: JsonObject): string | undefined {
  const file = client.file();
  const bytes = readBytes(file);
  const before = decodeText(bytes, file);
  const after = withEntry(client, entry, before);
  if (after === before) return void chmodSync(file, 0o600);
  const backup = bytes.length > 0 ? `${file}.openprogram-backup` : undefined;
  if (backup) writePrivateFile(backup, bytes);
  writePrivateFile(file, after);
  return backup;
}

function installedEntry(client: ClientApp): unknown {
  const file = client.file();
  return getAtPath(detectFormat(file).parse(decodeText(readBytes(file), file), file), [client.section, SERVER_NAME]);
}

/** Whether the installed entry has the client wait this long for a call, if it can be told to. */
export function hasTimeoutOfAtLeast(client: ClientApp, seconds: number): boolean {
  const wanted = Object.entries(client.entry({ command: "", args: [], env: {} }, seconds));
  return wanted.every(
    ([key, value]) => typeof value !== "number" || suffices(getAtPath(installedEntry(client), [key]), value),
  );
}

/** How the client would start the server today, if its file has an entry. */
export function readEntry(client: ClientApp): Launch | undefined {
  const entry = installedEntry(client);
  if (!isObject(entry)) return undefined;
  const [command = "", ...args] = [entry.command ?? [], entry.args ?? []].flat().map(String);
  return { command, args, env: { ...((entry.env ?? entry.environment) as Launch["env"]) } };
}
