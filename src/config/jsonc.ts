import { type Node, type ParseError, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import { OwnerError } from "../base/errors.ts";

const MAX_DEPTH = 128;
const FIXES: Record<string, string> = {
  CommaExpected: "a comma is missing before this point",
  ColonExpected: "a colon is missing after the key",
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  ValueExpected: "a value is missing",
  EndOfFileExpected: "there is text after the closing }; remove it",
  UnexpectedEndOfString: 'a closing " is missing',
  UnexpectedEndOfComment: "a closing */ is missing",
  InvalidEscapeCharacter: "a backslash in a string must be doubled",
  InvalidCharacter: "a tab or line break in a string must be written as \\t or \\n",
};
/** What a pasted or generated file often has at the place of the error, and how to fix it. */
const COMMON_MISTAKES: [RegExp, string][] = [
  [/^```/, "this is a Markdown fence; remove its line"],
  [/^[\u00a0\u200b\u3000\ufeff]/, "there is an invisible character here; retype the space"],
  [/^-?(NaN|Infinity)/, "JSON cannot hold this number; write one in digits"],
  [/^(True|False|None)/, "JSON spells these true, false and null"],
];
const DEFAULT_FIX = 'this is not JSON; keys and strings need straight double quotes ("), and comments start with //';

/** Parses JSON with comments and trailing commas. A file with no value in it returns `undefined`. */
export function parseJsonc(text: string, path: string): unknown {
  const fail = (offset: number, fix: string): never => {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    throw new OwnerError(`${path}, line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${fix}.`);
  };

  const toValue = (node: Node): unknown => {
    if (node.type === "array") return node.children?.map(toValue);
    if (node.type !== "object") return node.value;
    const members = new Map<string, unknown>();
    for (const property of node.children ?? []) {
      const [key, value] = property.children as [Node, Node];
      // JSON lets the last duplicate win, which could silently drop a deny rule.
      if (members.has(key.value)) fail(key.offset, `the key "${key.value}" appears twice; merge the two`);
      members.set(key.value, toValue(value));
    }
    return Object.fromEntries(members);
  };

  // The parser recurses, so the depth is checked on the way down, before the stack can overflow.
  let depth = 0;
  const enter = (offset: number): boolean =>
    ++depth <= MAX_DEPTH || fail(offset, `this is nested more than ${MAX_DEPTH} levels deep; flatten it`);
  visit(text, { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: () => depth--, onArrayEnd: () => depth-- });

  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (!errors[0]) return tree && toValue(tree);
  const { offset, error } = errors[0];
  const mistake = COMMON_MISTAKES.find(([start]) => start.test(text.slice(offset)))?.[1];
  return fail(offset, mistake ?? FIXES[printParseErrorCode(error)] ?? DEFAULT_FIX);
}
