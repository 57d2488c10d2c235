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

/** Tells an old note's label from its sentences. Returns nothing if the document no longer has each of them. */
function splitOldNote(text: string, present: Set<string>): { label: string; sentences: string[] } | undefined {
  const colons = [...text.slice(0, MAX_OLD_LABEL_LENGTH).matchAll(/: /g)].map(({ index }) => index + 2);
  return [0, ...colons]
    .values()
    .map((start) => ({ label: text.slice(0, start), sentences: splitSentences(text.slice(start)) }))
    .find(({ sentences }) => sentences.every((sentence) => present.has(sentence)));
}

export function traceLineage<Old extends OldNote>(document: Document, old: Old[]): Map<DocumentNote, Lineage<Old>> {
  const present = new Set(splitSentences(document.text));
  const notes = document.notes.map((note) => ({
    note,
    sentences: new Set(splitSentences(note.body)),
    words: listWords(`${note.label}\n${note.body}`),
    ancestors: [] as Ancestor<Old>[],
    vouched: new Set<string>(),
  }));
  const holders = new Map<string, typeof notes>();
  for (const each of notes) for (const sentence of each.sentences) holders.getOrInsert(sentence, []).push(each);

  for (const note of old) {
    const parts = splitOldNote(note.text, present);
    if (!parts) continue;
    // The old note's rarest sentences lead to its heirs, and not a table's header or a fence, which many notes have.
    const lists = parts.sentences.flatMap((sentence) => (holders.has(sentence) ? [holders.get(sentence) ?? []] : []));
    const fewest = Math.min(...lists.map(({ length }) => length));
    const [label, sentences] = [listWords(parts.label), new Set(parts.sentences)];
    for (const heir of new Set(lists.filter(({ length }) => length === fewest).flat())) {
      // The same sentence under another heading is another statement.
      if (!label.isSubsetOf(heir.words)) continue;
      const shared = heir.sentences.intersection(sentences);
      heir.ancestors.push({ note, isMain: 2 * shared.size > heir.sentences.size });
      if (note.trusted) for (const sentence of shared) heir.vouched.add(sentence);
    }
  }

  const known = listWords([document.path, ...old.map(({ text }) => text)].join("\n"));
  const isKnown = (word: string): boolean => known.has(word) || /^\d+$/.test(word);
  return new Map(
    notes.map(({ note, sentences, ancestors, vouched }) => {
      const isVouched = sentences.size > 0 && vouched.size === sentences.size;
      return [note, { ancestors, trusted: isVouched && [...listWords(note.label)].every(isKnown) }];
    }),
  );
}
