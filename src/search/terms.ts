import { guessForms } from "./affixes.ts";
import { foldText, IDEOGRAPHS, splitName, splitWords, UNSPACED_LETTERS } from "./fold.ts";
import { listForms } from "./inflections.ts";
import { guessLanguage, isStopWord, type Language } from "./language.ts";

/** One word of a query, and the folded phrases that stand for it in a Porter-stemmed index of `foldForIndex`. */
export type Term = {
  word: string;
  /** The word itself, its irregular English forms, and a name's spaced spelling. */
  forms: string[];
  /** Less certain: its forms in other languages, and the parts of a long name. A final `*` makes a prefix. */
  guesses: string[];
};

const MAX_TERMS = 64;

const IDEOGRAPH = new RegExp(`^[${IDEOGRAPHS}]$`, "u");
const UNSPACED_LETTER = new RegExp(`[${UNSPACED_LETTERS}]`, "u");

export const isUnspaced = (word: string): boolean => UNSPACED_LETTER.test(word);

/** An FTS5 expression for any of the phrases. Each is quoted, so that nothing in it is taken for syntax. */
export const matchAny = (phrases: string[]): string =>
  phrases.map((phrase) => `"${phrase.replaceAll('"', '""')}"`.replace(/\*"$/, '"*')).join(" OR ");

const toPlainTerm = (word: string): Term => ({ word, forms: [word], guesses: [] });

const listPairs = (words: string[]): string[] => words.slice(1).map((word, at) => `${words[at]} ${word}`);

/** Thai and its neighbours are split by the dictionary that comes with the runtime. One letter alone is a particle. */
function segmentWords(run: string): string[] {
  const segments = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(run)];
  return segments.map(({ segment }) => foldText(segment)).filter((word) => word.includes(" ") || !isUnspaced(word));
}

function toWordTerm(word: string, language: Language): Term {
  return { word, forms: listForms(word), guesses: language === "english" ? [] : guessForms(word) };
}

/** The terms of a run of letters, which is one word unless its script has no spaces. */
function extractRunTerms(run: string, language: Language): Term[] {
  if (isUnspaced(run)) return segmentWords(run).map(toPlainTerm);
  const words = splitWords(foldText(run));
  const [word = "", parts] = [words[0], splitName(run)];
  if (words.length === 1 && parts.length > 1)
    return [{ word, forms: [word, parts.join(" ")], guesses: parts.length > 2 ? listPairs(parts) : [] }];
  // With no spaces to go by, each pair of neighbouring characters stands for a word.
  return words.flatMap((each, at) => {
    const [before = "", after = ""] = [words[at - 1], words[at + 1]];
    if (!IDEOGRAPH.test(each)) return [toWordTerm(each, language)];
    if (IDEOGRAPH.test(after)) return [toPlainTerm(`${each} ${after}`)];
    return IDEOGRAPH.test(before) ? [] : [toPlainTerm(each)];
  });
}

/** The distinct words that are worth ranking by. Stop words count only in a query that has no others. */
export function extractTerms(query: string): Term[] {
  const language = guessLanguage(query);
  const all = [...new Set(splitWords(query))].slice(0, 4 * MAX_TERMS).flatMap((run) => extractRunTerms(run, language));
  const telling = all.filter(({ word }) => !isStopWord(word, language));
  const byWord = new Map((telling.length > 0 ? telling : all).map((term) => [term.word, term]));
  return [...byWord.values()].slice(0, MAX_TERMS);
}
