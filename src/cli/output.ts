import { printable } from "../config/log.ts";

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

/** Styles text for a terminal, and leaves it plain anywhere else. Whatever it holds, it cannot steer the terminal. */
export function paint(style: keyof typeof STYLES, text: string): string {
  const coloured = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return coloured ? `\x1b[${STYLES[style]}m${printable(text)}\x1b[0m` : printable(text);
}
