import type { Span } from "../base/clip.ts";
import { foldForIndex, foldText } from "./fold.ts";
import { extractTerms, type Term } from "./terms.ts";

/** In a text of very many short lines, a passage takes in several, so that there are never more than about this many. */
const MAX_PASSAGES = 2000;

/** Only this much of a query counts here. */
const QUERY_LENGTH = 256;

/** Sentences or lines. One that runs on is taken in pieces, which end at a space where there is one. */
function splitPassages(text: string): RegExpExecArray[] {
  const start = `\\S[^]{0,${Math.floor(text.length / MAX_PASSAGES)}}`;
  const end = /(?:.{0,160}?(?:[.!?](?=\s)|[。！？]|$)|.{0,160}(?=\s)|.{0,160})/.source;
  return [...text.matchAll(new RegExp(start + end, "gmu"))];
}

/** The index stems words in SQLite. Out here, the start of a word is close enough. */
function matchStems({ forms, guesses }: Term): RegExp {
  const stems = forms.map((form) => form.replace(/(?<=[a-z]{3})(ing|ed|ies|es|s|e|y)$/, ""));
  return new RegExp(` (?:${[...stems, ...guesses].map((stem) => RegExp.escape(stem.replace("*", ""))).join("|")})`);
}

/** Where `text` matches `query` best: the literal, or else the sentence with the rarest of its words, or the start. */
export function findPassage(text: string, wholeQuery: string): Span {
  const query = wholeQuery.trim().slice(0, QUERY_LENGTH);
  const literal = new RegExp(RegExp.escape(query), "i").exec(text);
  if (literal) return { start: literal.index, end: literal.index + literal[0].length };

  const foldedQuery = foldText(query);
  const passages = splitPassages(text).map(({ 0: passage, index }) => {
    const folded = foldForIndex(passage);
    return {
      span: { start: index, end: index + passage.length },
      words: ` ${folded.replace(/[^\p{L}\p{N}\p{M}]+/gu, " ")}`,
      score: folded.includes(foldedQuery) ? 1 : 0,
    };
  });
  for (const stems of extractTerms(query).map(matchStems)) {
    const holders = passages.filter(({ words }) => stems.test(words));
    for (const holder of holders) holder.score += 1 / holders.length;
  }
  const none = { span: { start: 0, end: 0 }, score: 0 };
  return passages.reduce<typeof none>((best, passage) => (passage.score > best.score ? passage : best), none).span;
}
