import type { Span } from "../base/clip.ts";
import { foldForIndex, foldText } from "./fold.ts";
import { extractTerms, type Term } from "./terms.ts";

/** A sentence or a line. One that runs on is taken in pieces, which end at a space where there is one. */
const PASSAGE = /\S(?:.{0,160}?(?:[.!?](?=\s)|[。！？]|$)|.{0,160}(?=\s)|.{0,160})/gmu;

/** The index stems words in SQLite. Out here, the start of a word is close enough. */
function listStems({ forms, guesses }: Term): string[] {
  const stems = forms.map((form) => form.replace(/(?<=[a-z]{3})(ing|ed|ies|es|s|e|y)$/, ""));
  return [...stems, ...guesses.map((guess) => guess.replace("*", ""))];
}

/** Where `text` matches `query` best: the literal, or else the sentence with the rarest of its words, or the start. */
export function findPassage(text: string, query: string): Span {
  const literal = new RegExp(RegExp.escape(query.trim().slice(0, 256)), "i").exec(text);
  if (literal) return { start: literal.index, end: literal.index + literal[0].length };

  const foldedQuery = foldText(query.slice(0, 256));
  const passages = [...text.matchAll(PASSAGE)].map(({ 0: passage, index }) => ({
    span: { start: index, end: index + passage.length },
    folded: ` ${foldForIndex(passage).replace(/[^\p{L}\p{N}\p{M}]+/gu, " ")}`,
    score: foldText(passage).includes(foldedQuery) ? 1 : 0,
  }));
  for (const stems of extractTerms(query).map(listStems)) {
    const holders = passages.filter(({ folded }) => stems.some((stem) => folded.includes(` ${stem}`)));
    for (const holder of holders) holder.score += 1 / holders.length;
  }
  const none = { span: { start: 0, end: 0 }, score: 0 };
  return passages.reduce<typeof none>((best, passage) => (passage.score > best.score ? passage : best), none).span;
}
