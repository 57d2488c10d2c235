import type { Command as Parser } from "commander";
import { version } from "../../package.json";
import { UsageError } from "../base/errors.ts";
import { hasPrefix } from "../base/json.ts";
import { type Command, reportFailure } from "./command.ts";

/** Each file of commands, by the words that lead to it. Only the one that is needed gets loaded. */
const FILES: Record<string, () => Promise<{ commands: Command[] }>> = {
  init: () => import("./commands/init/index.ts"),
  ask: () => import("./commands/ask.ts"),
  doctor: () => import("./commands/doctor/index.ts"),
  demo: () => import("./commands/demo/tour.ts"),
  "mcp config": () => import("./commands/mcp-config.ts"),
  "mcp serve": () => import("./commands/serve.ts"),
  "mcp token": () => import("./commands/token.ts"),
  // The first match wins, so this follows the longer `mcp` entries.
  mcp: () => import("./commands/mounts.ts"),
  config: () => import("./commands/config.ts"),
  tools: () => import("./commands/tools/index.ts"),
  sessions: () => import("./commands/sessions/index.ts"),
  "memory brief": () => import("./commands/memory/brief.ts"),
  "memory import": () => import("./commands/memory/import.ts"),
  "memory index": () => import("./commands/memory/import.ts"),
  "memory add": () => import("./commands/memory/edit.ts"),
  "memory promote": () => import("./commands/memory/edit.ts"),
  "memory move": () => import("./commands/memory/edit.ts"),
  "memory forget": () => import("./commands/memory/edit.ts"),
  memory: () => import("./commands/memory/list.ts"),
  audit: () => import("./commands/audit.ts"),
  usage: () => import("./commands/usage.ts"),
  backup: () => import("./commands/backup.ts"),
  restore: () => import("./commands/backup.ts"),
  inspect: () => import("./commands/inspect.ts"),
};

/**
 * Commander takes any word with a leading dash for a flag, but a note or a prompt may start like a list item. A NUL,
 * which no argument can hold, marks such a word as text. It also marks what follows a flag's `=`.
 */
const protectText = (word: string): string => word.replace(/^--[^=]+=|^(?=-(?!-|[a-z]$).)/is, "$&\0");
const restoreText = (word: string): string => word.replace("\0", "");

/** The commands of the file that `argv` leads to. For a list or an unknown command it takes every file. */
async function loadCommands(argv: string[]): Promise<Command[]> {
  const isNamed = (name: string): boolean => hasPrefix(argv, name.split(" "));
  const file = await Object.entries(FILES).find(([words]) => isNamed(words))?.[1]();
  if (file?.commands.some(({ name }) => isNamed(name))) return file.commands;
  const files = new Set(await Promise.all(Object.values(FILES).map((load) => load())));
  return [...files].flatMap(({ commands }) => commands);
}

function addCommand(program: Parser, command: Command, onExit: (code: number) => void): void {
  const findOrAdd = (group: Parser, word: string): Parser =>
    group.commands.find((each) => each.name() === word) ?? group.command(word);
  const parser = command.name.split(" ").reduce(findOrAdd, program).summary(command.summary);
  // Commander wraps the text to the terminal, so the line ends inside a paragraph must go.
  const details = command.details?.replace(/(?<=\S)\n(?=\S)/g, " ");
  parser.description([command.summary, details].filter(Boolean).join("\n\n"));
  for (const operand of command.operands ?? []) parser.argument(operand.replace("…", "..."));

  const flags: Record<string, string | string[] | true> = {};
  for (const [name, { help, value, repeats }] of Object.entries(command.flags ?? {})) {
    parser.option(value ? `--${name} <${value}>` : `--${name}`, help).on(`option:${name}`, (given?: string) => {
      if (given?.startsWith("--")) parser.error(`--${name} needs a value`);
      if (value && !repeats && name in flags) parser.error(`--${name} is given twice`);
      if (given === undefined) flags[name] = true;
      else flags[name] = repeats ? [...((flags[name] as string[]) ?? []), restoreText(given)] : restoreText(given);
    });
  }
  parser.action(async () => {
    const operands = parser.processedArgs.map((each) => each?.map?.(restoreText) ?? (each && restoreText(each)));
    const code = await command.run(operands, flags);
    if (typeof code === "number") onExit(code);
  });
}

/** Parses a command line for these commands, runs the one that it names, and returns the exit code. */
export async function runCommand(commands: Command[], argv: string[]): Promise<number> {
  const { Command: Parser, CommanderError } = await import("commander");
  const listLeaves = (group: Parser): Parser[] =>
    group.commands.flatMap((each) => (each.commands.length > 0 ? listLeaves(each) : each));
  const getFullName = (each: Parser): string =>
    each.parent ? `${getFullName(each.parent)} ${each.name()}`.trim() : "";
  let exitCode = 0;
  let help = "";
  const program = new Parser("openprogram")
    .description("Other models to consult, and a shared memory, for any MCP client. Each command has --help.")
    .version(version, "--version", "Print the version.")
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError()
    .configureHelp({
      visibleCommands: listLeaves,
      subcommandTerm: getFullName,
      visibleOptions: (each) => [...each.options],
    })
    .configureOutput({ writeOut: (text) => console.log(text.trimEnd()), writeErr: (text) => (help = text) });
  for (const command of commands) addCommand(program, command, (code) => (exitCode = code));
  try {
    await program.parseAsync(argv.map(protectText), { from: "user" });
    return exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return 0;
    // A stray argument, or what follows an unknown flag's `=`, may be a key, so neither is repeated.
    const problem = error.message.replace(/^error: | but got .*|=.*(?=')/gs, "").replace("\0", "");
    const hint = error.code === "commander.unknownOption" ? "\nPut -- before arguments that look like flags." : "";
    throw new UsageError(`${error.code === "commander.help" ? "name a command" : problem}${hint}\n\n${help.trimEnd()}`);
  }
}

/** Runs one of the owner's command lines, and returns its exit code. */
export async function dispatch(given: string[]): Promise<number> {
  // Commander's own `help` command takes only one word.
  const argv = given[0] === "help" ? [...given.slice(1), "--help"] : given;
  try {
    return await runCommand(await loadCommands(argv), argv);
  } catch (error) {
    return reportFailure(error);
  }
}
