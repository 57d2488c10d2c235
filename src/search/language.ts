import { foldText, IDEOGRAPHS, splitWords, UNSPACED_LETTERS } from "./fold.ts";

const toWordSet = (words: string): Set<string> => new Set(words.split(/\s+/).map(foldText));

/** Words that show a text to be English, as no neighbouring language uses them. */
const ENGLISH_MARKERS = toWordSet(
  `about and any are at been being but by can could did does for from had has have him his how if into it its might my
   of or other our she should some than that the their them then there these they this those us we were what when where
   which while who whom whose why with would you your`,
);

const SHARED_STOP_WORDS = toWordSet("a also an as be d do he her i in is ll m me on re s so t to ve was will");

/** The commonest words of German, French, Spanish, Portuguese, Italian, Dutch, Polish, Russian, Arabic and Thai. */
const FOREIGN_STOP_WORDS = toWordSet(
  `der die das dem und ist sind nicht ein eine einen wie wo wer wann wir ich für auf von zu im wird
   le la les une est et du dans pour que qui nous sur avec où el los las una por con para del es en de se cómo cuándo
   dónde não uma são il di che della sono het een niet voor zijn nie się jest że
   в на и не с по что как где это мы у к о из за когда في من على أين ما هل อยู่ ไหน อะไร และ เป็น ของ การ ได้ ให้ ไม่`,
);

/** A word that says nothing about a subject. */
export function isStopWord(word: string, language: Language): boolean {
  if (ENGLISH_MARKERS.has(word) || SHARED_STOP_WORDS.has(word)) return true;
  return language === "other" && FOREIGN_STOP_WORDS.has(word);
}

/** A few keywords or a name do not show their language, and are `unknown`. */
export type Language = "english" | "other" | "unknown";

/** The model reads no further, and the start of a text shows its language well enough. */
const SAMPLE_LENGTH = 2000;

/**
 * A word as it stands in a sentence: in lower case unless it is the first, and followed by another word. That leaves
 * out codes and names such as `9am EST, 6am LA time`, `en, de, es` and `Los Angeles`, which only look foreign.
 */
const RUNNING_WORD = /(?:^[¿¡]?\p{Lu}|(?<!\S)\p{Ll})(?:\p{Ll}{2,}(?= \p{L})|\p{Ll}?(?= \p{L}{3}))/gmu;

const UNSPACED_WORD = new RegExp(`^[${IDEOGRAPHS}${UNSPACED_LETTERS}]`, "u");

export function guessLanguage(text: string): Language {
  const sample = text.slice(0, SAMPLE_LENGTH);
  const words = splitWords(foldText(sample));
  const count = (holds: (word: string) => boolean): number => words.filter(holds).length;
  const english = count((word) => ENGLISH_MARKERS.has(word));
  // Folding makes a word of each character in a script without spaces, where a real word has about two.
  const nonLatin = count((word) => /[^a-z\d]/.test(word)) - count((word) => UNSPACED_WORD.test(word)) / 2;
  if (english < 2 && count((word) => /[a-z]/.test(word)) < nonLatin) return "other";
  const running = splitWords(foldText(sample.match(RUNNING_WORD)?.join(" ") ?? ""));
  if (running.filter((word) => FOREIGN_STOP_WORDS.has(word)).length > english + 1) return "other";
  return english > 0 ? "english" : "unknown";
}
