import { getErrorCode, getErrorMessage, OwnerError, UsageError } from "../base/errors.ts";
import { log, redact, toPrintable, watchTokens } from "../base/log.ts";
import { findHome } from "../config/home.ts";
import { readTokenFiles } from "../store/token-files.ts";

/** A flag with a `value` takes one, and its help shows that word in the value's place. */
type Flag = { help: string; value?: string; repeats?: true };

type FlagValues<Flags extends Record<string, Flag>> = {
  [Name in keyof Flags]?: Flags[Name] extends { repeats: true }
    ? string[]
    : Flags[Name] extends { value: string }
      ? string
      : true;
};

/** `<name>` is required, `[name]` is optional, and a last one that ends in `…` takes the rest. */
type OperandValues<Operands extends readonly string[]> = {
  -readonly [At in keyof Operands]: Operands[At] extends `${string}…${string}`
    ? string[]
    : Operands[At] extends `<${string}`
      ? string
      : string | undefined;
};

type Definition<Operands extends readonly string[], Flags extends Record<string, Flag>> = {
  name: string;
  summary: string;
  /** What `--help` says beyond the summary. */
  details?: string;
  operands?: Operands;
  flags?: Flags;
  /** Throws an `OwnerError` to fail. A number that it returns is the exit code. */
  run(operands: OperandValues<Operands>, flags: FlagValues<Flags>): unknown;
};

export type Command = Omit<Definition<readonly string[], Record<string, Flag>>, "run"> & {
  run(operands: unknown[], flags: object): unknown;
};

/** Declares one of the owner's commands, and gives `run` the types of its operands and flags. */
export const defineCommand = <
  const Operands extends readonly string[] = [],
  const Flags extends Record<string, Flag> = Record<never, Flag>,
>(
  definition: Definition<Operands, Flags>,
): Command => definition as Command;

/** The value of a `--limit` flag. Without one there is no limit, which SQLite spells -1. */
export function parseLimit(flag: string | undefined): number {
  if (flag === undefined) return -1;
  if (/^[1-9]\d{0,14}$/.test(flag)) return Number(flag);
  throw new UsageError("--limit takes a whole number, at least 1.");
}

/** An argument as it is, or for `-` what standard input holds, less its last line end. */
export async function readArgumentOrStdin(argument: string): Promise<string> {
  if (argument !== "-") return argument;
  const text = (await import("../base/text.ts")).decodeOrRefuse(await Bun.stdin.bytes(), "Standard input");
  if (text.trim()) return text.replace(/\r?\n$/, "");
  throw new UsageError("Standard input is empty. Pipe the text in, or give it as an argument.");
}

/** Tells the owner why a command failed, and returns the exit code. */
export function reportFailure(error: unknown): number {
  try {
    // An error may repeat an argument, and that may be a token which was pasted in the wrong place.
    const home = findHome();
    watchTokens(() => readTokenFiles(home).values());
  } catch {
    // Without a state directory there is no token.
  }
  // A `git pull` may bring a new dependency, and nothing installs it by itself.
  const isUninstalled = getErrorCode(error).endsWith("MODULE_NOT_FOUND");
  const fix = isUninstalled ? ". Run `bun install` in openprogram's folder, and try again." : "";
  if (error instanceof OwnerError || fix) console.warn(toPrintable(redact(`Error: ${getErrorMessage(error)}${fix}`)));
  else log("unexpected failure", error);
  return error instanceof OwnerError ? error.exitCode : 1;
}
