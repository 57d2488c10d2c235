import type { Pacer } from "../base/async.ts";
import { byteLength, clipText } from "../base/clip.ts";

/** Passes `take` each line without its line end, its number and where the next one starts, until `isDone`. */
export async function forEachLine(
  text: string,
  pace: Pacer,
  take: (line: string, number: number, next: number) => void,
  isDone = (): boolean => false,
): Promise<void> {
  for (let start = 0, number = 1; start < text.length && !isDone(); number++) {
    const next = text.indexOf("\n", start) + 1 || text.length + 1;
    take(text.slice(start, text[next - 2] === "\r" ? next - 2 : next - 1), number, next);
    start = next;
    if (number % 1000 === 0) await pace();
  }
}

export const numberLine = (line: string, number: number): string => `${number}\t${line}`;

/** Room for the note that ends a full page. */
const NOTE_BYTES = 100;

/** The lines of a plain-text result, up to its size. */
export type Page = { lines: string[]; room: number; isFull: boolean };

export const createPage = (resultBytes: number): Page => ({ lines: [], room: resultBytes - NOTE_BYTES, isFull: false });

/** Adds a line if it fits. A first line that is too long is clipped instead, so that every page makes progress. */
export function addLine(page: Page, line: string, clip = (bytes: number): string => clipText(line, bytes)): void {
  const size = byteLength(line) + 1;
  page.isFull ||= size > page.room && page.lines.length > 0;
  if (page.isFull) return;
  page.lines.push(size > page.room ? clip(page.room) : line);
  page.room -= size;
}

/** `empty` stands for a page with no lines, and `rest` says how to get what a full one left out. */
export function formatPage({ lines, isFull }: Page, notes: { empty: string; rest: string }): string {
  if (lines.length === 0) return `[${notes.empty}]`;
  return lines.join("\n") + (isFull ? `\n[clipped: ${notes.rest}]` : "");
}
