// The blocks of a Markdown text. The lexer only says on which line each begins, and a block's text is taken from the
// lines themselves, so that nothing which the lexer drops or rewrites can be lost.
import { Lexer, type Token, Tokenizer, type Tokens, type TokensList } from "marked";

/** `type` is one of marked's, such as `paragraph` or `list_item`. Blank lines belong to the block before them. */
export type Block = { type: string; lines: string[]; depth?: number };

/** marked takes quadratic time on an item with many unindented lines, so it is shown only so much at a time. */
const WINDOW_LINES = 200;
const MAX_LINE_LENGTH = 2000;

/** Leaves the insides of items and quotes alone, as marked would overflow the stack on deep nesting. */
class ShallowLexer extends Lexer {
  #hasBegun = false;

  override blockTokens(source: string, tokens: Token[] = []): TokensList {
    if (this.#hasBegun) return tokens as TokensList;
    this.#hasBegun = true;
    return super.blockTokens(source, tokens) as TokensList;
  }
}

/** Makes no cells of a table's rows, as marked would fill up each short row to the width of the header. */
class RowlessTokenizer extends Tokenizer {
  override table(source: string): Tokens.Table | undefined {
    const table = super.table(source.split("\n", 2).join("\n"));
    return table && { ...table, raw: this.rules.block.table.exec(source)?.[0] ?? table.raw };
  }
}

const countLineEnds = (text: string): number => text.split("\n").length - 1;

/** The token that begins on each line, if one does. A list counts as its items. */
function findStarts(lines: string[]): Map<number, Token> {
  const source = lines.map((line) => `${line.slice(0, MAX_LINE_LENGTH).replace(/^( *)•/, "$1-")}\n`).join("");
  const starts = new Map<number, Token>();
  let line = 0;
  for (const token of new ShallowLexer({ gfm: true, tokenizer: new RowlessTokenizer() }).blockTokens(source)) {
    let start = line;
    for (const part of token.type === "list" ? (token as Tokens.List).items : [token]) {
      if (part.type !== "space") starts.set(start, part);
      start += countLineEnds(part.raw);
    }
    line += countLineEnds(token.raw);
  }
  return starts;
}

/** The lines that tell the lexer how a block begins, and whether it has ended. */
function abridge(lines: string[]): string[] {
  const kept = new Set([0, 1, lines.findLastIndex(Boolean), lines.length - 1]);
  return [...kept].flatMap((at) => lines[at] ?? []);
}

/** Splits lines, which have no white space at their ends, into blocks. */
export function readBlocks(lines: string[]): Block[] {
  const blocks: Block[] = [];
  // No more than two blank lines in a row are kept, which bounds the search for a block's last text.
  const written = lines.filter((line, at) => line || lines[at - 1] || lines[at - 2]);
  for (let from = 0; from < written.length; from += WINDOW_LINES) {
    // Each window begins with the last block of the one before, which may go on or turn out to be a heading or table.
    const open = blocks.at(-1);
    const head = open ? abridge(open.lines) : [];
    const window = written.slice(from, from + WINDOW_LINES);
    const starts = findStarts([...head, ...window]);
    const describe = (token?: Token) => ({ type: token?.type ?? "paragraph", depth: (token as Tokens.Heading)?.depth });
    if (open) Object.assign(open, describe(starts.get(0)));
    for (const [at, line] of window.entries()) {
      const token = starts.get(head.length + at);
      if (token || blocks.length === 0) blocks.push({ ...describe(token), lines: [] });
      blocks.at(-1)?.lines.push(line);
    }
  }
  return blocks;
}
