import { UsageError } from "../base/errors.ts";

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

export type Command = {
  name: string;
  summary: string;
  usage: string;
  help: string;
  run(argv: string[]): Promise<number>;
};

/** Lines of two columns, indented. */
export function formatColumns(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}

/** `parseArgs` would do, but loading `node:util` adds about 5 ms to every start of the server. */
function parseFlags(
  argv: string[],
  flags: Record<string, Flag>,
  fail: (problem: string) => never,
): { words: string[]; values: object } {
  const failUnknown = (flag: string): never =>
    fail(`There is no flag ${flag}. If that is an argument, put -- before the arguments`);
  const words: string[] = [];
  const values: Record<string, string | string[] | true> = {};
  for (const rest = [...argv]; rest.length > 0; ) {
    const word = rest.shift() as string;
    const [, name, inline] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (word === "--") words.push(...rest.splice(0));
    else if (/^-[a-z]$/i.test(word)) failUnknown(word);
    else if (name === undefined) words.push(word);
    else {
      const flag = Object.hasOwn(flags, name) ? flags[name] : undefined;
      if (!flag) return failUnknown(`--${name}`);
      if (!flag.value && inline !== undefined) fail(`--${name} takes no value`);
      if (flag.value && !flag.repeats && Object.hasOwn(values, name)) fail(`--${name} is given twice`);
      const value =
        flag.value &&
        (inline ?? (rest[0]?.startsWith("--") ? undefined : rest.shift()) ?? fail(`--${name} needs a value`));
      values[name] = value === undefined ? true : flag.repeats ? [...((values[name] as string[]) ?? []), value] : value;
    }
  }
  return { words, values };
}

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

/** Declares one of the owner's commands. Its help and its usage errors follow from the declaration. */
export function defineCommand<
  const Operands extends readonly string[] = [],
  const Flags extends Record<string, Flag> = Record<never, Flag>,
>(definition: Definition<Operands, Flags>): Command {
  const { name, summary, details } = definition;
  const operands: readonly string[] = definition.operands ?? [];
  const flags: Record<string, Flag> = definition.flags ?? {};
  const rows = Object.entries(flags).map(([flag, { value, help }]): [string, string] => [
    `--${flag}${value ? ` ${value}` : ""}`,
    help,
  ]);
  const usage = [name, ...rows.map(([flag]) => `[${flag}]`), ...operands].join(" ");
  const help = [`Usage: openprogram ${usage}`, summary, details, formatColumns(rows)].filter(Boolean).join("\n\n");
  const fail = (problem: string): never => {
    throw new UsageError(`${problem}.\nUsage: openprogram ${usage}`);
  };

  async function run(argv: string[]): Promise<number> {
    const own = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
    if (own.includes("--help") || own.includes("-h")) {
      console.log(help);
      return 0;
    }
    const { words, values } = parseFlags(argv, flags, fail);
    const given = operands.map((operand) => {
      if (words.length === 0 && operand.startsWith("<")) fail(`${operand} is missing`);
      return operand.includes("…") ? words.splice(0) : words.shift();
    });
    if (words.length > 0) fail("There are too many arguments");
    const code = await definition.run(given as OperandValues<Operands>, values as FlagValues<Flags>);
    return typeof code === "number" ? code : 0;
  }

  return { name, summary, usage, help, run };
}
