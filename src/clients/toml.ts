import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser";
import { OwnerError } from "../base/errors.ts";
import { getAtPath, hasPrefix, isObject, type JsonObject } from "../base/json.ts";
import type { Change } from "../config/jsonc-edit.ts";

/** A table header, or a key with its value. `path` is its full path, and `table` is the path of the header above it. */
type Statement = { path: string[]; table: string[]; start: number; valueStart?: number; end: number };

const parseValues = (text: string): JsonObject => getStaticTOMLValue(parseTOML(text));

export function parseToml(text: string, path: string): JsonObject {
  try {
    return parseValues(text);
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    throw new OwnerError(`${path}, line ${error.lineNumber}, column ${error.column + 1}: ${error.message}.`);
  }
}

/** Lists every table header, and every key with its value, in the order of the text. */
function findStatements(text: string): Statement[] {
  const describePair = (table: string[], { key, value, range }: AST.TOMLKeyValue): Statement => ({
    path: [...table, ...getStaticTOMLValue(key)],
    table,
    start: range[0],
    valueStart: value.range[0],
    end: range[1],
  });
  return parseTOML(text).body[0].body.flatMap((node) => {
    if (node.type === "TOMLKeyValue") return describePair([], node);
    const table = getStaticTOMLValue(node.key);
    const header = { path: table, table, start: node.range[0], end: text.indexOf("]", node.key.range[1]) + 1 };
    return [header, ...node.body.map((pair) => describePair(table, pair))];
  });
}

/** TOML reads JSON's strings, but for the one control character that JSON leaves bare. */
const formatString = (text: string): string => JSON.stringify(text).replaceAll("\x7f", "\\u007f");

const formatKey = (path: string[]): string =>
  path.map((key) => (/^[\w-]+$/.test(key) ? key : formatString(key))).join(".");

function formatValue(value: unknown): string {
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw new RangeError("it would lose its last digits");
  if (Array.isArray(value)) return `[${value.map(formatValue).join(", ")}]`;
  if (!isObject(value)) return typeof value === "string" ? formatString(value) : String(value);
  const members = Object.entries(value).map(([key, member]) => `${formatKey([key])} = ${formatValue(member)}`);
  return `{ ${members.join(", ")} }`;
}

/** Returns a copy of `whole` with the change made. It throws rather than overwrite a value on the way. */
export function applyChange(whole: unknown, { path: [key, ...path], value }: Change): unknown {
  if (key === undefined) return value;
  const members = whole ?? {};
  if (!isObject(members)) throw new TypeError(`the place of ${key} holds no table`);
  const next = { ...members, [key]: applyChange(members[key], { path, value }) };
  if (next[key] === undefined) delete next[key];
  return next;
}

/** Removes a statement. A comment on its line stays, and otherwise the line goes too, with a header's blank line. */
function removeStatement(text: string, { start, valueStart, end }: Statement): string {
  const before = text.slice(0, start);
  const after = text.slice(end).replace(/^[ \t]+/, "");
  if (after.startsWith("#")) return before + after;
  const above = before.replace(/[ \t]+$/, "");
  return (valueStart === undefined ? above.replace(/(?<=\n)\r?\n$/, "") : above) + after.replace(/^\r?\n/, "");
}

/** Sets or removes one value of valid TOML text in place. Every other statement and every comment stays as it is. */
export function editToml(text: string, { path, value }: Change): string {
  const statements = findStatements(text);
  if (value === undefined) {
    const members = statements.filter((statement) => hasPrefix(statement.path, path));
    if (members.length > 0) return members.reduceRight(removeStatement, text);
  }

  // The value is that of one statement, or lies inside its inline table.
  const holder = statements.find((statement) => statement.valueStart && hasPrefix(path, statement.path));
  if (holder) {
    const next = applyChange(getAtPath(parseValues(text), holder.path), {
      path: path.slice(holder.path.length),
      value,
    });
    return text.slice(0, holder.valueStart) + formatValue(next) + text.slice(holder.end);
  }
  if (value === undefined) return text;

  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const parent = path.slice(0, -1);
  const sibling = statements.findLast((each) => hasPrefix(each.path, parent) && hasPrefix(path, each.table));
  const line = `${formatKey(path.slice((sibling?.table ?? parent).length))} = ${formatValue(value)}`;
  if (sibling) {
    const lineEnd = sibling.end + text.slice(sibling.end).search(/\r?\n|$/);
    return text.slice(0, lineEnd) + newline + line + text.slice(lineEnd);
  }
  const gap = text === "" ? "" : newline.repeat(text.endsWith("\n") ? 1 : 2);
  return `${text}${gap}[${formatKey(parent)}]${newline}${line}${newline}`;
}
