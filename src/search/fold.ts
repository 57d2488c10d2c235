/** Scripts in which a character is about a word or a syllable. */
export const IDEOGRAPHS = "\\p{sc=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Hangul}";

/** Alphabets that are written without spaces between words. */
export const UNSPACED_LETTERS = "\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";

/** Letters that Unicode does not split into a base and an accent, and letters that writers use for one another. */
const PLAIN_LETTERS = new Map(
  "ß=ss æ=ae œ=oe ø=o ł=l đ=d ı=i ς=σ ’=' ى=ي ی=ي ک=ك ة=ه ٱ=ا ך=כ ם=מ ן=נ ף=פ ץ=צ"
    .split(" ")
    .map((pair) => [pair.charAt(0), pair.slice(2)]),
);

const VARIANT_LETTER = new RegExp(`[${[...PLAIN_LETTERS.keys()].join("")}]`, "g");

/** Accents, the vowel marks of Hebrew and Arabic, the Arabic stretching stroke, and invisible hints for line breaks. */
const IGNORED = /[\u0300-\u036f]|(?=\p{Mn})[\u0591-\u06ff]|[\u0640\u00ad\u200b]/gu;

const UNSPACED_CHARACTER = new RegExp(`[${IDEOGRAPHS}]|[${UNSPACED_LETTERS}]\\p{M}*`, "gu");

/** Between two words of a name: `retry|Budget`, `HTTP|Server`, `base64|Url`. A plural such as `URLs` has none. */
const NAME_BOUNDARY = /(?<=[\p{Ll}\p{N}])(?=\p{Lu}\p{L})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;

/** Normalising sorts a run of marks in quadratic time. No writing has 30 in a row, so we drop any more. */
const EXCESS_MARKS = /([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+/gu;

/**
 * Text as search sees it: one line with no case, accents or vowel marks. In a script without spaces each character
 * becomes a word of its own, so that a phrase finds any run of them.
 */
export function foldText(text: string): string {
  return text
    .replace(EXCESS_MARKS, "$1")
    .normalize("NFKD")
    .replace(IGNORED, "")
    .replace(EXCESS_MARKS, "$1")
    .normalize("NFC")
    .toLowerCase()
    .replace(VARIANT_LETTER, (letter) => PLAIN_LETTERS.get(letter) ?? letter)
    .replace(UNSPACED_CHARACTER, " $& ")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
}

export const splitWords = (text: string): string[] => text.match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];

/** The words of a camelCase name, or the word alone. */
export const splitName = (word: string): string[] => word.split(NAME_BOUNDARY);

/**
 * What goes into a search index: the folded text and, on a second line, its camelCase names spelled with spaces.
 * Indexes hold this, so a change here needs a migration that folds their rows again.
 */
export function foldForIndex(text: string): string {
  const names = NAME_BOUNDARY.test(text) ? splitWords(text).filter((word) => NAME_BOUNDARY.test(word)) : [];
  const spaced = foldText([...new Set(names)].flatMap(splitName).join(" "));
  return spaced ? `${foldText(text)}\n${spaced}` : foldText(text);
}
