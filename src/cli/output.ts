import { isatty } from "node:tty";
import { getErrorCode, getErrorMessage, OwnerError } from "../base/errors.ts";
import { redact, toPrintable } from "../base/log.ts";

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
const MIN_LAST_COLUMN_WIDTH = 20;

// Both are taken now, as loading an owner's module points descriptor 1 at stderr.
const writer = Bun.stdout.writer();
const onTerminal = isatty(1);
let readerLeft = false;

/** Whether stdout is still being read. A command that follows a log stops once it is not. */
export const hasReader = (): boolean => !readerLeft;

/** Styles text for a terminal, and leaves it plain anywhere else. Whatever it holds, it cannot steer the terminal. */
export function paint(style: keyof typeof STYLES, text: string): string {
  const coloured = onTerminal && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return coloured ? `\x1b[${STYLES[style]}m${toPrintable(text)}\x1b[0m` : toPrintable(text);
}

/** Resolves once the line is written whole. Stored text must have passed `toPrintable`, `paint` or `formatTable`. */
export async function print(line: string): Promise<void> {
  if (readerLeft) return;
  try {
    await Promise.all([writer.write(`${line}\n`), writer.flush()]);
  } catch (error) {
    // The reader has seen enough, as `head` does. The command still has its work to do.
    if (getErrorCode(error) === "EPIPE") readerLeft = true;
    else throw new OwnerError(`Cannot write the output (${getErrorMessage(error)}). Send it somewhere with room.`);
  }
}

/** JSON that loses nothing and is safe on a terminal: `JSON.stringify` alone leaves C1 and bidi controls raw. */
export function toJson(value: unknown, indent = 0): string {
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export const printJson = (value: unknown): Promise<void> => print(toJson(value, 2));

/** Text as one line, so that it cannot pose as a further row. */
export const toOneLine = (text: string): string => toPrintable(text).replace(/\s+/g, " ").trim();

/** Aligned columns under a heading. On a terminal the last one is cut to fit. */
export function formatTable(
  heading: string[],
  rows: string[][],
  width = onTerminal ? process.stdout.columns : 0,
): string {
  const lines = [heading, ...rows].map((row) => row.map(toOneLine));
  const widths = heading
    .slice(0, -1)
    .map((_, at) => lines.reduce((widest, row) => Math.max(widest, Bun.stringWidth(row[at] ?? "")), 0) + 2);
  const room = Math.max(width - widths.reduce((sum, each) => sum + each, 0), MIN_LAST_COLUMN_WIDTH);
  const fit = (cell: string, at: number): string => {
    const column = widths[at];
    if (column) return cell + " ".repeat(column - Bun.stringWidth(cell));
    return width ? Bun.sliceAnsi(cell, 0, room - 1, "…") : cell;
  };
  const [first = "", ...rest] = lines.map((row) => row.map(fit).join("").trimEnd());
  return [paint("bold", first), ...rest].join("\n");
}

export const JSON_FLAG = { json: { help: "Print JSON." } };

type Listing<Item> = { json?: true; empty: string; columns: Record<string, (item: Item) => string> };

/** A listing: one JSON array for a script, or a table for a person. */
export function printList<Item>(items: Item[], { json, empty, columns }: Listing<Item>): Promise<void> {
  if (json) return printJson(items);
  const rows = items.map((item) => Object.values(columns).map((cell) => cell(item)));
  return print(rows.length > 0 ? formatTable(Object.keys(columns), rows) : toPrintable(empty));
}

/** Unix seconds as local time, such as `2026-03-01 14:05:09`. */
export function formatLocalTime(seconds: number): string {
  const offset = new Date(seconds * 1000).getTimezoneOffset() * 60;
  return new Date((seconds - offset) * 1000).toISOString().slice(0, 19).replace("T", " ");
}

export const formatCount = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Shows a line on stderr while `work` runs, if that is a terminal. `work` may update the line. */
export async function withProgress<Result>(
  status: string,
  work: (update: (status: string) => void) => Promise<Result>,
): Promise<Result> {
  const live = isatty(2) && process.env.TERM !== "dumb";
  // A line that wrapped could not be erased again.
  const fit = (text: string): string => Bun.sliceAnsi(toOneLine(text), 0, (process.stderr.columns || 80) - 1, "…");
  const update = (text: string): void => void (live && process.stderr.write(`\r\x1b[K${fit(text)}\r`));
  update(status);
  try {
    return await work(update);
  } finally {
    update("");
  }
}

/** Printed by whatever exposes `git_diff`. */
export const GIT_DIFF_WARNING =
  "git_diff also shows lines that were removed, back to the start of a shared repository.";

/** Printed after every change of the config, because a server reads the config only once. */
export const RESTART = "Restart running clients to apply it.";

const MARKS = { ok: paint("green", "✓"), note: paint("yellow", "!"), failed: paint("red", "✗") };
const SUBJECT_WIDTH = 9;

export type Finding = [mark: keyof typeof MARKS, subject: string, text: string];

/** Prints one finding of `init` or `doctor`. Further lines of its text are indented, so none can pose as a finding. */
export function report(...[mark, subject, text]: Finding): Promise<void> {
  const indented = toPrintable(redact(text)).replaceAll("\n", `\n${" ".repeat(SUBJECT_WIDTH + 3)}`);
  return print(`${MARKS[mark]} ${paint("bold", subject.padEnd(SUBJECT_WIDTH))} ${indented}`);
}
