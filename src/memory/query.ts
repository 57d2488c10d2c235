import { listForms } from "./inflections.ts";

/** One way to look for a query. Without an index, every note is read. */
export type Search = {
  index?: "note_words" | "note_trigrams";
  /** An FTS5 expression, by which hits are ranked. */
  match?: string;
  /** A GLOB pattern that a hit's folded text, with a space at each end, must fit. */
  pattern?: string;
  /** Too loose to be worth it if anything else was found. */
  lastResort?: true;
};

const UNSPACED = "\\p{sc=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Hangul}";
const MAX_TERMS = 64;
const MAX_SYMBOLS = 4;
const MAX_LITERAL_LETTERS = 256;

/** Letters that Unicode does not take apart into a base and an accent. */
const PLAIN: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ", "’": "'" };

const STOP_WORDS = new Set(
  `a about an and any are as at be been but by can could d did do does for from had has have how i if in into is it its
   ll m me my of on or our re s should so t than that the their them then there these they this to us ve was we were
   what when where which who whom why will with would you your`.split(/\s+/),
);

/**
 * Text as search sees it: no case, no accents, and each Chinese, Japanese or Korean character a word of its own, so
 * that a phrase finds any run of them. Notes are stored folded: a change here needs a migration that folds them again.
 */
export function foldText(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase()
    .replace(/[ßæœøłđıς’]/g, (letter) => PLAIN[letter] ?? letter)
    .replace(new RegExp(`[${UNSPACED}]`, "gu"), " $& ")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
}

/** Quoted, FTS5 takes anything as text and nothing as syntax. */
const phrase = (text: string): string => `"${text.replaceAll('"', '""')}"`;

/** The words worth ranking by. Without spaces to go by, every pair of neighbouring characters stands for a word. */
function extractTerms(words: string[]): string[] {
  const isUnspaced = (word = ""): boolean => new RegExp(`^[${UNSPACED}]$`, "u").test(word);
  const terms = words.flatMap((word, at) => {
    if (!isUnspaced(word)) return STOP_WORDS.has(word) ? [] : listForms(word);
    if (isUnspaced(words[at + 1])) return [`${word} ${words[at + 1]}`];
    return isUnspaced(words[at - 1]) ? [] : [word];
  });
  return [...new Set(terms.length > 0 ? terms : words)].slice(0, MAX_TERMS);
}

const anyOf = (terms: string[]): string => terms.map(phrase).join(" OR ");

const toSubstringPattern = (literal: string): string => `*${literal.replace(/[*?[]/g, "[$&]")}*`;

/** Not as a part of a longer name: `--force` is not in `--force-with-lease`, nor `c` in `c++`. */
const toWholeWordPattern = (literal: string): string =>
  `*[^a-z0-9_-]${toSubstringPattern(literal).slice(1, -1)}[^a-z0-9_+#-]*`;

/** The paths, flags and symbols in a sentence, such as `c++`. To the index they are plain words, or nothing at all. */
function extractSymbols(sentence: string): string[] {
  const pieces = sentence.split(" ").map((piece) => piece.replace(/^["'`(“]+|["'`)”?!.,;:]+$/g, ""));
  const isWord = (piece: string): boolean => /^[\p{L}\p{N}\p{M}]+(['-]\p{L}+)*$/u.test(piece);
  return pieces.filter((piece) => piece.length > 1 && piece !== sentence && !isWord(piece)).slice(0, MAX_SYMBOLS);
}

/** From strict to loose: the query alone, as any substring, by its symbols, and by any word in any inflection. */
export function planSearches(query: string): Search[] {
  const folded = foldText(query.toWellFormed());
  const letters = [...folded].slice(0, MAX_LITERAL_LETTERS);
  const literal = letters.join("");
  const words = folded.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
  const byWords = (match: string): Search => ({ index: "note_words", match });
  const loose = byWords(anyOf(extractTerms(words)));
  const characters = [...new Set(literal.match(/\p{sc=Han}/gu))];

  const searches: (Search | false)[] = [
    words.length > 0 && {
      ...byWords(phrase(words.slice(0, MAX_TERMS).join(" "))),
      pattern: toWholeWordPattern(literal),
    },
    // Trigrams need three letters. Two of a word are in too many other words, unless they are all that there is.
    letters.length >= 3 && { index: "note_trigrams", match: phrase(literal) },
    letters.length < 3 && /[^a-z0-9]/.test(literal) && { pattern: toSubstringPattern(literal) },
    ...extractSymbols(literal).map((symbol) =>
      /[\p{L}\p{N}]/u.test(symbol)
        ? { ...loose, pattern: toWholeWordPattern(symbol) }
        : { pattern: toSubstringPattern(symbol) },
    ),
    words.length > 0 && loose,
    /^[a-z0-9]{2}$/.test(literal) && { pattern: toSubstringPattern(literal), lastResort: true },
    characters.length > 1 && { ...byWords(anyOf(characters)), lastResort: true },
  ];
  return searches.filter((search) => search !== false);
}
