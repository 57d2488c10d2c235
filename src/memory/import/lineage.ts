// Before format 3 a document was cut into notes in another way. This finds the old notes whose text each new note
// holds, so that it can take over their trust and corrections. Sentences are compared, since both ways cut between them.
import { listWords } from "../sources.ts";
import type { DocumentNote } from "./markdown.ts";
import type { Document } from "./read.ts";

export type OldNote = { id: number; text: string; trusted: boolean };

/** An old note that a new one continues. It `isMain` if it makes up most of the new one. */
type Ancestor<Old> = { note: Old; isMain: boolean };

/** A new note is `trusted` if all of its text was. */
export type Lineage<Old> = { ancestors: Ancestor<Old>[]; trusted: boolean };

/** An old note's label has at most 400 characters, and ends in ": ". */
const MAX_OLD_LABEL_LENGTH = 402;

/** A note is cut inside a sentence only if that fills half of its room. */
const LONG_SENTENCE = 300;

const joinLabel = ({ label }: DocumentNote): string => label.map((step) => step.slice(0, 1000)).join(" ");

/** Lines and sentences, without the marks of lists, quotes and headings. All other punctuation counts. */
const splitSentences = (text: string): string[] =>
  text
    .split(/\n|(?<=[.!?]\s|[。！？])/)
    .map((sentence) =>
      sentence
        .replace(/\s+/g, " ")
        .replace(/^(?:[ >]|(?:[-*+•]|#{1,6}|\d{1,9}[.)])(?: |$)){0,40}/, "")
        .trim(),
    )
    .filter((sentence) => /[\p{L}\p{N}]/u.test(sentence));

/**
 * Returns a function that gives the parts of the document that a text consists of, or nothing if the document lacks one.
 * A part is a sentence. But a note may end inside a long sentence, so there each word's position is a part.
 */
function createPartFinder(document: string): (text: string) => string[] | undefined {
  const sentences = splitSentences(document);
  const short = new Set(sentences.filter(({ length }) => length < LONG_SENTENCE));
  const long = sentences.filter(({ length }) => length >= LONG_SENTENCE).join("\n");
  function findParts(sentence: string): string[] | undefined {
    if (short.has(sentence)) return [sentence];
    const start = long.indexOf(sentence);
    return start < 0 ? undefined : [...sentence.matchAll(/(?<!\S)\S/g)].map(({ index }) => `\n${start + index}`);
  }
  return (text) => {
    const parts = splitSentences(text).map(findParts);
    return parts.every((each) => each !== undefined) ? parts.flat() : undefined;
  };
}

/** Tells an old note's label from the rest, which is the longest end of it that the document has. */
function splitOldNote(text: string, findParts: ReturnType<typeof createPartFinder>) {
  const colons = [...text.slice(0, MAX_OLD_LABEL_LENGTH).matchAll(/: /g)].map(({ index }) => index + 2);
  for (const start of [0, ...colons]) {
    const parts = findParts(text.slice(start));
    if (parts) return { label: listWords(text.slice(0, start)), parts: new Set(parts) };
  }
}

export function traceLineage<Old extends OldNote>(document: Document, old: Old[]): Map<DocumentNote, Lineage<Old>> {
  const findParts = createPartFinder(document.text);
  const notes = document.notes.map((note) => ({
    note,
    parts: new Set(findParts(note.body)),
    words: listWords(`${joinLabel(note)}\n${note.body}`),
    ancestors: [] as Ancestor<Old>[],
    vouched: new Set<string>(),
  }));
  const holders = new Map<string, typeof notes>();
  for (const each of notes) for (const part of each.parts) holders.getOrInsert(part, []).push(each);

  for (const note of old) {
    const { label, parts } = splitOldNote(note.text, findParts) ?? {};
    if (!parts) continue;
    // The old note's rarest parts lead to its heirs, and not a line such as a fence, which many notes have.
    const lists = [...parts].map((part) => holders.get(part) ?? []).filter(({ length }) => length > 0);
    const fewest = Math.min(...lists.map(({ length }) => length));
    for (const heir of new Set(lists.filter(({ length }) => length === fewest).flat())) {
      // The same sentence under another heading is another statement.
      if (!label?.isSubsetOf(heir.words)) continue;
      const shared = heir.parts.intersection(parts);
      heir.ancestors.push({ note, isMain: 2 * shared.size > heir.parts.size });
      if (note.trusted) for (const part of shared) heir.vouched.add(part);
    }
  }

  const known = listWords([document.path, ...old.map(({ text }) => text)].join("\n"));
  const isKnown = (word: string): boolean => known.has(word) || /^\d+$/.test(word);
  return new Map(
    notes.map(({ note, parts, ancestors, vouched }) => {
      const isVouched = parts.size > 0 && vouched.size === parts.size;
      return [note, { ancestors, trusted: isVouched && [...listWords(joinLabel(note))].every(isKnown) }];
    }),
  );
}
