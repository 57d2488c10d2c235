import { redact, toPrintable } from "../base/log.ts";
import { paint, print } from "./output.ts";

const MARKS = { ok: paint("green", "✓"), note: paint("yellow", "!"), failed: paint("red", "✗") };
const SUBJECT_WIDTH = 9;

export type Finding = [mark: keyof typeof MARKS, subject: string, text: string];

/** Prints one finding of `init` or `doctor`. Further lines of its text are indented, so none can pose as a finding. */
export function report(...[mark, subject, text]: Finding): Promise<void> {
  const indented = toPrintable(redact(text)).replaceAll("\n", `\n${" ".repeat(SUBJECT_WIDTH + 3)}`);
  return print(`${MARKS[mark]} ${paint("bold", subject.padEnd(SUBJECT_WIDTH))} ${indented}`);
}
