/** One way to look for a query: an FTS5 expression on an index, a substring that a hit must hold, or both. */
export type Search = { index?: "note_words" | "note_trigrams"; match?: string; literal?: string };

const UNSPACED = "\\p{sc=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Hangul}";
const MOST_TERMS = 64;
const MOST_INDEXED_LETTERS = 256;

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
export function fold(text: string): string {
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
function termsOf(words: string[]): string[] {
  const isUnspaced = (word = ""): boolean => new RegExp(`^[${UNSPACED}]$`, "u").test(word);
  const terms = words.flatMap((word, at) => {
    if (!isUnspaced(word)) return STOP_WORDS.has(word) ? [] : [word];
    if (isUnspaced(words[at + 1])) return [`${word} ${words[at + 1]}`];
    return isUnspaced(words[at - 1]) ? [] : [word];
  });
  return [...new Set(terms.length > 0 ? terms : words)].slice(0, MOST_TERMS);
}

/** From strict to loose: the query as whole words, as any substring, and then any of its words in any inflection. */
export function searchesFor(query: string): Search[] {
  const literal = fold(query.toWellFormed());
  const letters = [...literal];
  const words = literal.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
  const searches: Search[] = [];
  if (words.length > 0)
    searches.push({ index: "note_words", match: phrase(words.slice(0, MOST_TERMS).join(" ")), literal });
  // Trigrams need three letters. A shorter word is found whole, and a symbol such as `=>` by reading every note.
  if (letters.length >= 3) {
    searches.push({ index: "note_trigrams", match: phrase(letters.slice(0, MOST_INDEXED_LETTERS).join("")), literal });
  } else if (!/^[a-z0-9]*$/.test(literal)) searches.push({ literal });
  if (words.length > 0) searches.push({ index: "note_words", match: termsOf(words).map(phrase).join(" OR ") });
  return searches;
}
