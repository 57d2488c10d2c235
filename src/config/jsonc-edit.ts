import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  modify,
  type Node,
  parseTree,
  stripComments,
} from "jsonc-parser";
import { OwnerError } from "../base/errors.ts";

/** Sets the value at `path`, or removes it if `value` is undefined. */
export type Change = { path: string[]; value: unknown };

const findNode = (text: string, path: string[]): Node | undefined => findNodeAtLocation(parseTree(text) as Node, path);
const getEndOffset = (node: Node): number => node.offset + node.length;
const findLineStart = (text: string, offset: number): number => text.lastIndexOf("\n", offset - 1) + 1;
const detectIndent = (text: string): string => /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
const splice = (text: string, from: number, to: number, insert = ""): string =>
  text.slice(0, from) + insert + text.slice(to);

/** Where the comma that follows a member is, if one does. */
function findCommaAfter(text: string, member: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(getEndOffset(member));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** Removes a range and the spaces after it, and its line if nothing else is on it. */
function removeRange(text: string, from: number, to: number): string {
  const [after = "", lineEnd] = /^[ \t]*(\r?\n)?/.exec(text.slice(to)) ?? [];
  const start = findLineStart(text, from);
  if (lineEnd && text.slice(start, from).trim() === "") return splice(text, start, to + after.length);
  return splice(text, from, to + after.length, lineEnd);
}

/** jsonc-parser's own removal takes the neighbours' comments along, and can leave a lone comma. */
function removeMember(text: string, member: Node): string {
  const own = findCommaAfter(text, member);
  if (own !== undefined) return removeRange(splice(text, own, own + 1), member.offset, getEndOffset(member));
  const previous = member.parent?.children?.at(-2);
  const spare = previous && findCommaAfter(text, previous);
  const without = removeRange(text, member.offset, getEndOffset(member));
  return spare === undefined ? without : splice(without, spare, spare + 1);
}

/** The indentation of a container's closing bracket, if that stands on a line of its own. */
function findClosingMargin(text: string, container: Node): string | undefined {
  const closing = getEndOffset(container) - 1;
  const margin = text.slice(findLineStart(text, closing), closing);
  return margin.trim() === "" ? margin : undefined;
}

/** Adds a last line to a container. jsonc-parser would put it between the member before and that one's comment. */
function appendMember(text: string, container: Node, margin: string, value: unknown, key?: string): string {
  const last = container.children?.at(-1);
  const hasComma = last && findCommaAfter(text, last) !== undefined;
  const member =
    (key === undefined ? "" : `${JSON.stringify(key)}: `) + JSON.stringify(value, null, detectIndent(text));
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  const lines = `${member}${hasComma ? "," : ""}`
    .split("\n")
    .map((line) => margin + detectIndent(text) + line + lineEnd);
  const at = findLineStart(text, getEndOffset(container) - 1);
  const longer = splice(text, at, at, lines.join(""));
  return last && !hasComma ? splice(longer, getEndOffset(last), getEndOffset(last), ",") : longer;
}

function replaceValue(text: string, path: (string | number)[], value: unknown): string {
  const indent = detectIndent(text);
  const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length };
  try {
    return applyEdits(text, modify(text, path, value, { formattingOptions }));
  } catch {
    throw new OwnerError(`${path.join(".")} cannot be set, as a key above it holds no object. Correct that key first.`);
  }
}

/** Changes a list item by item, so that the comments between the items stay. */
function editList(text: string, path: string[], wanted: unknown[]): string {
  const list = findNode(text, path) as Node;
  const items = list.children ?? [];
  const stale = items.find((item, at) => !Bun.deepEquals(getNodeValue(item), wanted[at]));
  if (stale) return editList(removeMember(text, stale), path, wanted);
  return wanted.slice(items.length).reduce((edited: string, value) => {
    const grown = findNode(edited, path) as Node;
    const margin = findClosingMargin(edited, grown);
    return margin === undefined
      ? replaceValue(edited, [...path, -1], value)
      : appendMember(edited, grown, margin, value);
  }, text);
}

/** Changes JSON text in place, keeping its comments, indentation and line ends. */
export function editJsonc(text: string, { path, value }: Change): string {
  const tree = parseTree(text);
  // A file that is empty, or all comments, first gets an object to edit.
  if (!tree) return editJsonc(`${text.trimEnd()}\n{}\n`.trimStart(), { path, value });
  const node = findNodeAtLocation(tree, path);
  if (value === undefined) return node?.parent ? removeMember(text, node.parent) : text;
  if (node) {
    const old = text.slice(node.offset, getEndOffset(node));
    const isCommentedList = node.type === "array" && Array.isArray(value) && stripComments(old) !== old;
    return isCommentedList ? editList(text, path, value) : replaceValue(text, path, value);
  }
  const depth = path.findLastIndex((_, at) => findNodeAtLocation(tree, path.slice(0, at)));
  const parent = findNodeAtLocation(tree, path.slice(0, depth));
  const margin = parent?.type === "object" ? findClosingMargin(text, parent) : undefined;
  if (!parent || margin === undefined) return replaceValue(text, path, value);
  const nested = path.slice(depth + 1).reduceRight((inner, key) => ({ [key]: inner }), value);
  return appendMember(text, parent, margin, nested, path[depth]);
}
