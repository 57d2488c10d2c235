import { foldText, splitWords } from "../../search/fold.ts";
import { findMatches, matchAny, type Reader } from "../../search/indexes.ts";
import { findContaining } from "./words.ts";

const MAX_SYMBOLS = 4;
const MAX_LITERAL_LETTERS = 256;

/** One way to match a query. An index finds candidates, and `holds`, if there is one, checks each one's folded text. */
export type Matcher = { find(read: Reader): Promise<number[]>; holds?(folded: string): boolean };

/** The first line of the index's text is the note itself. The second respells its names. */
const takeFirstLine = (folded: string): string => folded.split("\n", 1)[0] ?? "";

function matchSubstring(literal: string): Matcher {
  return { find: (read) => findContaining(read, literal), holds: (folded) => takeFirstLine(folded).includes(literal) };
}

/** These words in a row, in any inflection and with any punctuation or spelling between them. */
function matchPhrase(words: string[]): Matcher {
  return { find: (read) => findMatches(read, "note_words", matchAny([words.join(" ")])) };
}

/** Not as a part of a longer name: `--force` is not in `--force-with-lease`, nor `c` in `c++`. */
function matchWhole(literal: string): Matcher {
  const words = splitWords(literal);
  if (words.length === 0) return matchSubstring(literal);
  const pattern = new RegExp(`(?<![\\w-])${RegExp.escape(literal)}(?![\\w+#-])`);
  return { ...matchPhrase(words), holds: (folded) => pattern.test(takeFirstLine(folded)) };
}

/** The paths, flags and symbols in a sentence, such as `c++`. To the index they are plain words, or nothing at all. */
function extractSymbols(sentence: string): string[] {
  const pieces = sentence.split(" ").map((piece) => piece.replace(/^["'`(“]+|["'`)”?!.,;:]+$/g, ""));
  const isWord = (piece: string): boolean => /^[\p{L}\p{N}\p{M}]+(['-]\p{L}+)*$/u.test(piece);
  return pieces.filter((piece) => piece.length > 1 && piece !== sentence && !isWord(piece)).slice(0, MAX_SYMBOLS);
}

/**
 * The matches that rank ahead of all others, from strict to loose, and one that is too loose to be worth trying
 * unless nothing else is found.
 */
export function planLiterals(query: string): { first: Matcher[]; lastResort?: Matcher } {
  const literal = [...foldText(query)].slice(0, MAX_LITERAL_LETTERS).join("");
  if (literal === "") return { first: [] };
  const words = splitWords(literal);
  const first = [matchWhole(literal)];
  // One or two letters are inside too many other words.
  const isFragment = /^[a-z0-9]{1,2}$/.test(literal);
  if (words.length > 0 && !isFragment) first.push(matchSubstring(literal));
  if (words.length > 1) first.push(matchPhrase(words));
  first.push(...extractSymbols(literal).map(matchWhole));

  const characters = matchAny([...new Set(literal.match(/\p{sc=Han}/gu))]);
  const anyCharacter: Matcher = { find: (read) => findMatches(read, "note_words", characters) };
  return { first, lastResort: isFragment && literal.length === 2 ? matchSubstring(literal) : anyCharacter };
}
