import { parse, TomlError } from "smol-toml";
import { OwnerError } from "../base/errors.ts";
import { getAtPath, isObject, type JsonObject } from "../base/json.ts";
import type { Change } from "../config/jsonc-edit.ts";

/** A header or a key with its value, and where it lies. `path` is the full one; `table` is that of the header above. */
type Statement = { path: string[]; table: string[]; start: number; end: number; key?: string; comment: string };

const read = (text: string): JsonObject => parse(text, { integersAsBigInt: "asNeeded" });

export function parseToml(text: string, path: string): JsonObject {
  try {
    return read(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the message quotes the file, which may hold keys.
    throw new OwnerError(`${path}, line ${error.line}, column ${error.column}: ${error.message.split("\n")[0]}.`);
  }
}

/** The shortest start of `text` that ends before a `mark` and is valid TOML once `rest` is added. */
function shortest(text: string, mark: RegExp, rest = ""): string {
  for (const { index } of text.matchAll(mark)) {
    try {
      read(text.slice(0, index) + rest);
      return text.slice(0, index);
    } catch {
      // That mark lay inside a string or an array.
    }
  }
  return text;
}

function onlyPath(value: unknown): string[] {
  const [member] = isObject(value) ? Object.entries(value) : [];
  return member ? [member[0], ...onlyPath(member[1])] : [];
}

/** The parser keeps no positions, but every statement of a valid file is valid alone, which shows where it ends. */
function findStatements(text: string): Statement[] {
  const statements: Statement[] = [];
  let table: string[] = [];
  for (let start = 0; start < text.length; ) {
    start += text.slice(start).search(/\S|$/);
    const whole = shortest(text.slice(start), /\r?\n/g);
    const code = shortest(whole, /#/g).trimEnd();
    const place = { start, end: start + whole.length, comment: whole.slice(code.length) };
    if (code.startsWith("[")) {
      table = onlyPath(read(code));
      statements.push({ path: table, table, ...place });
    } else if (code) {
      const key = shortest(code, /=/g, "= 0");
      statements.push({ path: [...table, ...onlyPath(read(`${key}= 0`))], table, key, ...place });
    }
    start = place.end;
  }
  return statements;
}

/** TOML reads JSON's strings, but for the one control character that JSON leaves bare. */
const quoted = (text: string): string => JSON.stringify(text).replaceAll("\x7f", "\\u007f");

const dotted = (path: string[]): string => path.map((key) => (/^[\w-]+$/.test(key) ? key : quoted(key))).join(".");

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (!isObject(value)) return typeof value === "string" ? quoted(value) : String(value);
  const members = Object.entries(value).map(([key, member]) => `${dotted([key])} = ${inline(member)}`);
  return `{ ${members.join(", ")} }`;
}

/** A copy of `whole` with the change made. A value that stands in the way is never given up. */
export function applyChange(whole: unknown, { path: [key, ...path], value }: Change): unknown {
  if (key === undefined) return value;
  const members = whole ?? {};
  if (!isObject(members)) throw new TypeError(`the place of ${key} holds no table`);
  const next = { ...members, [key]: applyChange(members[key], { path, value }) };
  if (next[key] === undefined) delete next[key];
  return next;
}

const leadsTo = (start: string[], path: string[]): boolean => start.every((key, at) => path[at] === key);

/** Changes one value of valid TOML text in place. Every other statement and comment stays as it is. */
export function editToml(text: string, { path, value }: Change): string {
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  const statements = findStatements(text);

  const holder = statements.find((statement) => statement.key && leadsTo(statement.path, path));
  if (holder) {
    const old = getAtPath(read(text), holder.path);
    const next = applyChange(old, { path: path.slice(holder.path.length), value });
    const line = next === undefined ? holder.comment.trim() : `${holder.key}= ${inline(next)}${holder.comment}`;
    return text.slice(0, holder.start) + line + text.slice(holder.end);
  }
  if (value === undefined) return text;

  const parent = path.slice(0, -1);
  const sibling = statements.findLast((statement) => leadsTo(parent, statement.path) && leadsTo(statement.table, path));
  const line = `${dotted(path.slice((sibling?.table ?? parent).length))} = ${inline(value)}`;
  if (sibling) return text.slice(0, sibling.end) + lineEnd + line + text.slice(sibling.end);
  const gap = text === "" ? "" : lineEnd.repeat(text.endsWith("\n") ? 1 : 2);
  return `${text}${gap}[${dotted(parent)}]${lineEnd}${line}${lineEnd}`;
}
