import { chmodSync, existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { getErrorMessage, OwnerError } from "../base/errors.ts";
import { writePrivateFile } from "../base/files.ts";
import { getAtPath, isObject } from "../base/json.ts";
import { decodeOrRefuse } from "../base/text.ts";
import { parseJsonc } from "../config/jsonc.ts";
import { type Change, editJsonc } from "../config/jsonc-edit.ts";
import { applyChange, editToml, parseToml } from "./toml.ts";

export type FileChange = Change & { file: string };

const detectFormat = (file: string): { parse: typeof parseJsonc; edit: typeof editJsonc } =>
  file.endsWith(".toml") ? { parse: parseToml, edit: editToml } : { parse: parseJsonc, edit: editJsonc };

export function readBytes(file: string): Uint8Array {
  try {
    return existsSync(file) ? readFileSync(file) : new Uint8Array();
  } catch (error) {
    throw new OwnerError(`Cannot read ${file} (${getErrorMessage(error)}).`);
  }
}

export const readText = (file: string): string => decodeOrRefuse(readBytes(file), file);

export const readSettings = (file: string): unknown => detectFormat(file).parse(readText(file), file);

/** Makes one change for each value, so that whatever the owner added beside them survives. */
export function listChanges(file: string, path: string[], value: unknown): FileChange[] {
  if (!isObject(value)) return [{ file, path, value }];
  return Object.entries(value).flatMap(([key, member]) => listChanges(file, [...path, key], member));
}

/** Whether a setting can stay as it is. The only number that we set is a timeout, which the owner may have raised. */
const isSufficient = (old: unknown, value: unknown): boolean =>
  typeof old === "number" && typeof value === "number" ? old >= value : Bun.deepEquals(old, value);

/** Applies the changes to a file's text and reads the result back, to make sure that nothing else in it has changed. */
export function editSettings(file: string, text: string, changes: Change[]): string {
  const { parse, edit } = detectFormat(file);
  const settings = parse(text, file);
  const needed = changes.filter(({ path, value }) => !isSufficient(getAtPath(settings, path), value));
  if (needed.length === 0) return text;
  // In TOML a table that is only implied by its last member disappears with it.
  const sections = Object.fromEntries(needed.map(({ path }) => [path[0], {}]));
  try {
    const after = needed.reduce(edit, text);
    const [found, expected] = [parse(after, file), needed.reduce(applyChange, settings)] as object[];
    if (Bun.deepEquals({ ...sections, ...found }, { ...sections, ...expected })) return after;
  } catch {
    // The file parses, so whatever the editor threw, the cause is the file's shape.
  }
  throw new OwnerError(`${file} has no place for ${needed[0]?.path.join(".")}: a key on the way holds something else.`);
}

/** Changes the files, or none if one has no place for its change. Returns the paths of the copies that it kept. */
export function changeFiles(changes: FileChange[], backupFolder: string): string[] {
  const edits = [...Map.groupBy(changes, ({ file }) => file)].map(([file, own]) => {
    const before = readText(file);
    return { file, before, after: editSettings(file, before, own) };
  });
  const backups: string[] = [];
  for (const { file, before, after } of edits) {
    const backup = join(backupFolder, basename(file));
    if (before !== after && before !== "") {
      writePrivateFile(backup, readBytes(file));
      backups.push(backup);
    }
    if (before !== after) writePrivateFile(file, after);
    else chmodSync(file, 0o600);
  }
  return backups;
}
