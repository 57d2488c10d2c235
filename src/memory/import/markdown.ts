// Turns a document into notes that can each be understood alone: `Handbook > Deploys > Never: Ship on Fridays`.
import { basename, extname } from "node:path";
import { clipText, findLargestPassing, takeStart } from "../../base/clip.ts";
import { type Block, readBlocks } from "./blocks.ts";

/** The model reads no further than about this. */
const MAX_NOTE_LENGTH = 1000;
const MAX_LABEL_LENGTH = 400;
const MAX_HEADER_LENGTH = 350;
const MAX_INTRO_LENGTH = 200;

/** A list or quote that lies deeper stays as text in the note of the one around it. */
const MAX_NESTING = 8;

const FRONT_MATTER = /^(---|\+\+\+)\n+(?=["']?[\p{L}_][^\n:=]{0,80}[:=]|# .*\n[\w-]+ ?[:=])/u;
const ITEM_MARKER = /^\s*(?:[-*+•]|(\d+[.)]))(?: {1,4}(?! )|\s)?/;
const BOLD_LINE = /^(\*\*|__)[^\n]+\1:?$/;
const SENTENCE_END = /(?<=[.!?]\s|[。！？])/;
const BADGE = /\[!\[[^\]]{0,200}\][[(][^\])]{0,500}[\])]\][[(][^\])]{0,500}[\])]/g;

const STATUS_KEY = /^[\W\d_]*status[*_ ]*(?:[:=|]|$)/i;
const STATUS_FLAG = /^(super[sc]eded|deprecated|rejected)([-_ ]?by)? ?[:=]/i;

/** What a template leaves behind: struck text, comments, unticked choices, and fields with no value. */
const UNUSED_STATUS =
  /~~[^~]*~~|<!--[^>]*>| # .*|\[ \].*|\[x\]|[\w-]+( by)?[*_ ]*[:=]([*_ "']*(false|no|null|none|n\/a|[-–—])[^\w\n]*(\n|$)|\W*$)/gi;

/** A clause that gives the document's own status. "Supersedes 3" and "Rejected options" do not. */
const STATUS_CLAUSE =
  /^\P{L}*(?:(?:status|this(?: \w+){0,2}|it|is|was|has|been|now|later|but|and|then)\P{L}+){0,6}(super[sc]eded|deprecated|rejected)(?! (?!by|in|on|as|at|for|since|after|because|due|with)\p{L})/iu;

/** One step of a note's label: a title, a heading, or the sentence that introduces a list. `short` has no badges. */
type Step = { text: string; short: string; status?: string; isShown?: boolean };

/** `header` opens each piece of a long `body`. A passage that `repeats` a step is needed only if no label shows it whole. */
type Passage = { steps: Step[]; body: string; header?: string; repeats?: Step };

/** A note's `text`, and what it is made of: the `body` is its own, and the `label` is all that it repeats. */
export type DocumentNote = { text: string; label: string[]; body: string };

const countCharacters = (text: string): number => text.length;
const joinLines = (lines: string[]): string => lines.join("\n").trim();

function toStep(source: string): Step {
  const text = source.replace(/\s+/g, " ").replace(/[:：]([*_]{0,2})$/, "$1");
  return { text, short: text.replace(BADGE, "").trimEnd() || text };
}

function findStatus(text: string): string | undefined {
  const stated = text.slice(0, MAX_NOTE_LENGTH).replace(UNUSED_STATUS, "\n");
  const clauses = stated.split(/[\n.,;:(→–—]| -+>? | and /);
  return clauses.map((clause) => STATUS_CLAUSE.exec(clause)?.[1]?.toLowerCase()).find(Boolean);
}

/** The last sentences of a paragraph, which lead into the list or table after it. */
function takeIntro(paragraph: string): string {
  const sentences = paragraph.split(SENTENCE_END);
  let intro = sentences.pop() ?? "";
  while (sentences.length > 0 && intro.length + (sentences.at(-1) ?? "").length <= MAX_INTRO_LENGTH)
    intro = sentences.pop() + intro;
  return intro.trim();
}

/** The blocks inside a list item or a quote. An item's number stays at the start of its text. */
function readInside({ type, lines }: Block): Block[] {
  if (type === "blockquote") return readBlocks(lines.map((line) => line.replace(/^ {0,3}> ?/, "")));
  const [first = "", ...rest] = lines;
  const [marker = "", number] = ITEM_MARKER.exec(first) ?? [];
  const dedent = (line: string): string => {
    const spaced = line.replace(/^\s+/, (indent) => indent.replaceAll("\t", "    "));
    return spaced.slice(Math.min(spaced.search(/\S|$/), Math.max(marker.replaceAll("\t", "    ").length, 2)));
  };
  const blocks = readBlocks([first.slice(marker.length), ...rest.map(dedent)]);
  if (!number) return blocks;
  if (blocks[0]?.type !== "paragraph") blocks.unshift({ type: "paragraph", lines: [""] });
  blocks[0]?.lines.splice(0, 1, `${number} ${blocks[0].lines[0]}`);
  return blocks;
}

function readTable(steps: Step[], { lines }: Block): Passage[] {
  const [names = "", rule = "", ...rows] = lines.map((line) => line.trim().replace(/\s+/g, " "));
  const header = `${names}\n${rule.replace(/-+/g, "-")}`;
  const body = joinLines(rows);
  if (body && header.length <= MAX_HEADER_LENGTH) return [{ steps, header, body }];
  const clipped = { steps, header: clipText(names, MAX_HEADER_LENGTH, "…", countCharacters), body };
  return body && names.length <= MAX_HEADER_LENGTH ? [clipped] : [{ steps, body: names }, clipped];
}

/** Whether `block` is no part of what the last list's sentence introduced: a table, new steps, or a closing tag. */
function endsList(previous: Block | undefined, { type, lines: [first = ""] }: Block): boolean {
  if (previous?.type !== "list_item") return false;
  const startsSteps = /^1[.)] /.test(first) && /^\s*[-*+•]/.test(previous.lines[0] ?? "") && !previous.lines.at(-1);
  return type === "table" || startsSteps || first.startsWith("</");
}

/** Adds the passages of the blocks under one heading, or inside one list item or quote. */
function addPassages(passages: Passage[], blocks: Block[], steps: Step[], nesting = 0): void {
  /** What introduces a list or table that comes next. */
  let intros: Step[] = [];
  /** The passage that the next block may join. */
  let open: Passage | undefined;
  let previous: Block | undefined;
  for (const block of blocks) {
    const { type, lines } = block;
    const text = joinLines(lines);
    if (nesting === 0 && endsList(previous, block)) intros = [];
    const isLongQuote = type === "blockquote" && text.length > MAX_NOTE_LENGTH / 2;
    if (type === "table" || ((type === "list_item" || isLongQuote) && nesting < MAX_NESTING)) {
      if (type === "table") passages.push(...readTable([...steps, ...intros], block));
      else addPassages(passages, readInside(block), [...steps, ...intros], nesting + 1);
      open = undefined;
    } else if (type === "hr" && !/[\p{L}\p{N}]/u.test(text)) {
      [intros, open] = [[], undefined];
    } else if (text) {
      const isMarkup = type === "html" && !/[\p{L}\p{N}]/u.test(text.replace(/<[^<>]*>/g, ""));
      const isComment = text.startsWith("<!--");
      const isProse = type !== "code" && type !== "def" && !isMarkup && !isComment;
      const announces = isProse && (/[:：][*_]{0,2}$/.test(text) || BOLD_LINE.test(text));
      // The paragraphs of one item stay together, and so do a run of link definitions and a text with what it announces.
      const joins =
        nesting > 0 ||
        (type === "def" && previous?.type === "def") ||
        (!isComment && (type === "code" || isMarkup || (open?.repeats && !announces)));
      // A block that will be cut into pieces does not join. Its label holds the introduction, so each piece has it.
      const room = MAX_NOTE_LENGTH - MAX_INTRO_LENGTH - (open?.body.length ?? 0);
      const isLong = open && joins && (type === "code" || open.repeats) && text.length > room;
      if (open && joins && !isLong) {
        open.body += `${previous?.lines.at(-1) ? "\n" : "\n\n"}${lines.join("\n").trimEnd()}`;
        open.repeats = undefined;
      } else {
        open = { steps: isLong ? [...steps, ...intros] : steps, body: text };
        passages.push(open);
      }
      if (isProse) {
        // A bold line heads the paragraph after it, and an item's first paragraph heads the rest of the item.
        const isHeaded = nesting > 0 || BOLD_LINE.test(joinLines(previous?.lines ?? []));
        const intro = takeIntro(text);
        intros = [...(isHeaded ? intros.slice(nesting > 0 ? 0 : -1).slice(0, 1) : []), toStep(intro)];
        if (announces && intro === open.body) open.repeats = intros.at(-1);
      }
    }
    previous = block;
  }
}

/** The entries of the front matter, each with its key and values, and the lines after it. It need not be valid YAML. */
function splitFrontMatter(lines: string[]): [entries: string[], rest: string[]] {
  const mark = FRONT_MATTER.exec(lines.slice(0, 10).join("\n"))?.[1];
  const end = mark ? lines.findIndex((line, at) => at > 0 && (line === mark || line === "...")) : -1;
  return [end < 0 ? [] : joinLines(lines.slice(1, end)).split(/\n(?=[^\s\]}-])/), lines.slice(end + 1)];
}

function readFrontMatter(entries: string[], steps: Step[]): Passage[] {
  const whole = entries.join("\n");
  if (whole.length <= MAX_NOTE_LENGTH / 2) return [{ steps, body: whole }];
  return entries.map((entry) => {
    const key = /^[^\n:=]{1,80}(?=[:=]\s*\S)/.exec(entry)?.[0];
    return key ? { steps: [...steps, toStep(key)], body: entry.slice(key.length + 1).trim() } : { steps, body: entry };
  });
}

function readHeading({ lines }: Block): string {
  const text = joinLines(lines);
  // A heading of several lines is underlined.
  return (text.includes("\n") ? text.slice(0, text.lastIndexOf("\n")) : text.replace(/^#+|\s#+$/g, "")).trim();
}

/** The status that the front matter gives, or a line such as `Status: rejected` ahead of the first section. */
function findOpeningStatus(entries: string[], opening: Block[]): string | undefined {
  const lines = opening.flatMap((block) => (block.type === "code" ? [] : block.lines.filter(Boolean)));
  // A line with nothing but the key has its value on the next.
  const values = lines.flatMap(
    (line, at) => (STATUS_KEY.test(line) && (line.replace(STATUS_KEY, "") || lines[at + 1])) || [],
  );
  const given = entries.filter((entry) => STATUS_KEY.test(entry) || STATUS_FLAG.test(entry));
  return [...given, ...values].map(findStatus).find(Boolean);
}

function readPassages(markdown: string, path: string): Passage[] {
  // Text that was pasted from a web page has no-break spaces, after which the lexer would see no list or heading.
  const spaced = markdown.replaceAll("\u00a0", " ");
  const [entries, lines] = splitFrontMatter(spaced.split(/\r\n?|\n/).map((line) => line.trimEnd()));
  const sections: { heading: string; depth: number; blocks: Block[] }[] = [{ heading: "", depth: 0, blocks: [] }];
  for (const block of readBlocks(lines)) {
    if (block.type === "heading") sections.push({ heading: readHeading(block), depth: block.depth ?? 1, blocks: [] });
    else sections.at(-1)?.blocks.push(block);
  }

  // A heading of the first level is the title only if it is the first heading, and the only one of its level.
  const hasTitle = sections.findLastIndex(({ depth }) => depth === 1) === 1;
  const titleEntry = entries.find((entry) => /^title ?[:=]\W*[\p{L}\p{N}]/iu.test(entry));
  const givenTitle = titleEntry?.replace(/^title ?[:=]\s*([>|][+-]?\s+)?/i, "").replace(/^(["'])(.*)\1$/s, "$2");
  const titleText = givenTitle?.trim() || (hasTitle && sections[1]?.heading) || basename(path, extname(path));
  const opening = sections.slice(0, sections[1]?.depth === 1 ? 2 : 1).flatMap(({ blocks }) => blocks);
  const title: Step = { ...toStep(titleText), status: findOpeningStatus(entries, opening) };

  const passages = readFrontMatter(entries, [title]);
  const statusSections = new Set(sections.filter(({ heading }) => STATUS_KEY.test(heading)));
  let parents: { step: Step; depth: number }[] = [];
  for (const section of sections) {
    const { heading, depth, blocks } = section;
    parents = parents.filter((parent) => parent.depth < depth);
    const steps = [title, ...parents.map(({ step }) => step)];
    if (statusSections.has(section)) {
      // In a document of several decisions, each has its own status.
      const subject = (statusSections.size > 1 && steps.at(-1)) || title;
      subject.status ??= findStatus([heading, ...blocks.flatMap((block) => block.lines)].join("\n"));
    }
    if (heading === titleText && steps.length === 1) passages.push({ steps: [], body: heading, repeats: title });
    else if (heading) {
      const step = toStep(heading);
      passages.push({ steps, body: heading, repeats: step });
      parents.push({ step, depth });
    }
    addPassages(passages, blocks, [title, ...parents.map(({ step }) => step)]);
  }
  return passages;
}

/** Joins the steps, of which the longest lose their middle if there is too little room. Marks those that stay whole. */
function formatLabel(steps: Step[]): string {
  const showStatus = ({ status }: Step): string => (status ? ` (${status})` : "");
  const measure = (most: number): number =>
    steps.reduce((sum, step) => sum + Math.min(step.short.length, most) + showStatus(step).length + 3, 0);
  const most = findLargestPassing(1, MAX_LABEL_LENGTH, (each) => measure(each) <= MAX_LABEL_LENGTH);
  for (const step of steps) step.isShown ||= step.short === step.text && step.text.length <= most;
  const show = (step: Step): string => clipText(step.short, most, "…", countCharacters) + showStatus(step);
  return steps.length > 0 ? `${steps.map(show).join(" > ")}: ` : "";
}

/** Cuts after a line, a sentence or a word, whichever comes first in that order and keeps half the room filled. */
function splitToFit(text: string, room: number, isTable: boolean): string[] {
  const pieces: string[] = [];
  let rest = text;
  while (rest.length > room) {
    const most = takeStart(rest, room, countCharacters);
    const cuts = [/^.*\n/s, /^.*([.!?]\s|[。！？])/s, /^.*\s/s].map((pattern) => pattern.exec(most)?.[0] ?? "");
    // A row that is cut no longer lines up with its header, and a word that is cut is not found.
    const piece =
      (isTable && cuts[0]) ||
      (cuts.find(({ length }) => length >= room / 2) ?? /^.*[^\p{L}\p{N}\p{M}]/su.exec(most)?.[0] ?? most);
    pieces.push(piece.trim());
    rest = rest.slice(piece.length).trimStart();
  }
  return [...pieces, rest].filter(Boolean);
}

/** Splits the document at `path` into notes of at most 1,000 characters. */
export function splitMarkdown(markdown: string, path: string): DocumentNote[] {
  // The passages are taken from last to first, so that it is known of each heading whether a later label shows it.
  const notes = readPassages(markdown, path)
    .reverse()
    .map(({ steps, body, header, repeats }) => {
      if (!body || repeats?.isShown) return [];
      const [start, top] = [formatLabel(steps), header ? `${header}\n` : ""];
      const label = [...steps.map(({ text }) => text), top];
      const pieces = splitToFit(body, MAX_NOTE_LENGTH - start.length - top.length, Boolean(header));
      return pieces.map((piece) => ({ text: start + top + piece, label, body: piece }));
    });
  return notes.reverse().flat();
}
