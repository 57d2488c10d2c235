// Markdown is read by lines, and not rendered, so that a note keeps its text as it was written.
import { takeStart } from "../../base/clip.ts";

/** The model reads no further than about this. */
const MAX_NOTE_LENGTH = 1000;
const MAX_LABEL_LENGTH = 400;

const FRONT_MATTER = /^---[ \t]*\n([\w-]+:[\s\S]*?)\n---[ \t]*(?=\n|$)/;
const HEADING = /^ {0,3}(#{1,6})[ \t]+(.*)$/;
const UNDERLINE = /^ {0,3}(=+|-{2,})$/;
const RULE = /^\s*([-*_])([ \t]*\1){2,}$/;
const LIST_ITEM = /^(\s*)(?:[-*+•]|\d{1,9}[.)])(?:\s+(.*))?$/;
const FENCE = /^\s*(`{3,}(?!.*`)|~{3,})/;

/** A heading of this level, a list item of this indentation, or a paragraph. */
type Block = { kind: "heading" | "item" | "paragraph"; depth: number; lines: string[] };

function parseBlocks(markdown: string): Block[] {
  const blocks: Block[] = [];
  /** The block that a line may continue. */
  let open: Block | undefined;
  let fence: string | undefined;

  function start(kind: Block["kind"], depth: number, line: string): void {
    const block = { kind, depth, lines: [line] };
    blocks.push(block);
    open = kind === "heading" ? undefined : block;
  }

  function add(line: string): void {
    const [, hashes, title = ""] = HEADING.exec(line) ?? [];
    const [, indent, item = ""] = LIST_ITEM.exec(line) ?? [];
    if (hashes) start("heading", hashes.length, title.replace(/\s#+$/, "").trim());
    else if (UNDERLINE.test(line) && open?.kind === "paragraph" && open.lines.length === 1) {
      Object.assign(open, { kind: "heading", depth: line.includes("=") ? 1 : 2 });
      open = undefined;
    } else if (RULE.test(line)) open = undefined;
    else if (indent !== undefined) {
      fence = FENCE.exec(item)?.[1];
      start("item", indent.replaceAll("\t", "    ").length, item);
    } else {
      fence = FENCE.exec(line)?.[1];
      // Code and indented text stay with the text that introduces them.
      const startsParagraph = open?.lines.at(-1) === "" && /^\S/.test(line) && !fence;
      if (open && !startsParagraph) open.lines.push(line);
      else if (line) start("paragraph", 0, line);
    }
  }

  const text = markdown.replace(/\r\n?/g, "\n").replace(FRONT_MATTER, "$1\n");
  for (const line of text.split("\n").map((each) => each.trimEnd())) {
    if (fence) {
      open?.lines.push(line);
      if (line.trim().startsWith(fence) && /^\s*[`~]+$/.test(line)) fence = undefined;
    } else add(line);
  }
  return blocks;
}

const takeCharacters = (text: string, count: number): string => takeStart(text, count, ({ length }) => length);

/** Cuts after a line, a sentence or a word, whichever comes first in that order and keeps half the room filled. */
function splitToFit(text: string, room: number): string[] {
  const pieces: string[] = [];
  let rest = text;
  while (rest.length > room) {
    const most = takeCharacters(rest, room);
    const cuts = [/^.*\n/s, /^.*([.!?]\s|[。！？])/s, /^.*\s/s].map((pattern) => pattern.exec(most)?.[0] ?? "");
    const piece = cuts.find(({ length }) => length >= room / 2) ?? most;
    pieces.push(piece.trim());
    rest = rest.slice(piece.length).trimStart();
  }
  return [...pieces, rest].filter(Boolean);
}

/** Splits a document into short notes, each under its headings: `Handbook > Deploys: Ship on Tuesdays`. */
export function splitMarkdown(markdown: string): string[] {
  const blocks = parseBlocks(markdown).map((block) => ({ ...block, text: block.lines.join("\n").trim() }));
  let parents: typeof blocks = [];
  return blocks.flatMap((block, at) => {
    const { kind, text } = block;
    const contains = (outer: Block, inner?: Block): boolean =>
      inner !== undefined && (outer.kind === inner.kind ? outer.depth < inner.depth : outer.kind === "heading");
    parents = parents.filter((parent) => contains(parent, block));
    const path = parents.map((parent) => parent.text.replace(/:$/, "")).filter(Boolean);
    const label = path.length > 0 ? `${takeCharacters(path.join(" > "), MAX_LABEL_LENGTH)}: ` : "";

    // A list item that ends in a colon heads the items under it.
    const isParent = (kind === "heading" || (kind === "item" && text.endsWith(":"))) && contains(block, blocks[at + 1]);
    if (isParent) parents.push(block);
    // A parent needs no note of its own, as long as its children's notes show all of it.
    if (isParent && label.length + text.length < MAX_LABEL_LENGTH) return [];
    return splitToFit(text, MAX_NOTE_LENGTH - label.length).map((piece) => label + piece);
  });
}
