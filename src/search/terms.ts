import { foldText, IDEOGRAPHS, splitName, splitWords, UNSPACED_LETTERS } from "./fold.ts";
import { guessForms, listForms } from "./forms.ts";
import { guessLanguage, isStopWord, type Language } from "./language.ts";

/** One word of a query, and the folded phrases that stand for it in a Porter-stemmed index of `foldForIndex`. */
export type Term = {
  word: string;
  /** The word itself, its irregular English forms, and a name's spaced spelling. */
  forms: string[];
  /** Less certain: its forms in other languages, and the parts of a long name. A final `*` makes a prefix. */
  guesses: string[];
};

/** These bound the work that any query causes. */
const MAX_TERMS = 64;
const MAX_RUN_LENGTH = 256;
const MAX_NAME_PARTS = 8;

const IDEOGRAPH = new RegExp(`^[${IDEOGRAPHS}]$`, "u");
const UNSPACED_LETTER = new RegExp(`[${UNSPACED_LETTERS}]`, "u");

export const isUnspaced = (word: string): boolean => UNSPACED_LETTER.test(word);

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
  const [word = "", parts] = [words[0], splitName(run).map(foldText)];
  if (words.length === 1 && parts.length > 1)
    return [
      {
        word,
        forms: [word, parts.join(" ")],
        guesses: parts.length > 2 ? listPairs(parts.slice(0, MAX_NAME_PARTS)) : [],
      },
    ];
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
  const runs = new Set(splitWords(query)).values();
  const terms = runs.flatMap((run) => extractRunTerms(run.slice(0, MAX_RUN_LENGTH), language));
  const all = terms.take(4 * MAX_TERMS).toArray();
  const telling = all.filter(({ word }) => !isStopWord(word, language));
  const byWord = new Map((telling.length > 0 ? telling : all).map((term) => [term.word, term]));
  return [...byWord.values()].slice(0, MAX_TERMS);
}
