import { version } from "../../package.json";
import { getErrorCode, getErrorMessage, OwnerError, UsageError } from "../base/errors.ts";
import { hasPrefix } from "../base/json.ts";
import { log, redact, toPrintable, watchTokens } from "../base/log.ts";
import { findHome } from "../config/home.ts";
import { readTokenFiles } from "../store/token-files.ts";
import { type Command, formatColumns } from "./command.ts";

/** Each file of commands, by the words that lead to it. Only the one that is needed gets loaded. */
const FILES: Record<string, () => Promise<{ commands: Command[] }>> = {
  init: () => import("./commands/init/index.ts"),
  doctor: () => import("./commands/doctor/index.ts"),
  demo: () => import("./commands/demo/index.ts"),
  "mcp config": () => import("./commands/mcp-config.ts"),
  "mcp serve": () => import("./commands/serve.ts"),
  "mcp token": () => import("./commands/token.ts"),
  // The first match wins, so this follows the longer `mcp` entries.
  mcp: () => import("./commands/mounts.ts"),
  config: () => import("./commands/config.ts"),
  tools: () => import("./commands/tools/index.ts"),
  sessions: () => import("./commands/sessions/index.ts"),
  memory: () => import("./commands/memory.ts"),
  audit: () => import("./commands/audit.ts"),
  usage: () => import("./commands/usage.ts"),
  backup: () => import("./commands/backup.ts"),
  restore: () => import("./commands/backup.ts"),
  inspect: () => import("./commands/inspect.ts"),
};

export async function loadAllCommands(): Promise<Command[]> {
  const files = new Set(await Promise.all(Object.values(FILES).map((load) => load())));
  return [...files].flatMap((file) => file.commands);
}

const startsWith = (argv: string[], name: string): boolean => hasPrefix(argv, name.split(" "));

/** Lists the commands of the group that `argv` names, or all. It is an error unless help is what was asked for. */
async function showHelp(argv: string[]): Promise<number> {
  const words = argv.filter((word) => !["--help", "-h", "help"].includes(word));
  const all = await loadAllCommands();
  const under = (depth: number): Command[] =>
    all.filter(({ name }) => startsWith(name.split(" "), words.slice(0, depth).join(" ")));
  const group = [under(2), under(1)].find((commands) => commands.length > 0) ?? all;
  const list = `Commands (each has --help):\n${formatColumns(group.map(({ name, summary }) => [name, summary]))}`;
  const isGroup = words.length === 0 || under(words.length).length > 0;
  if (!isGroup) throw new UsageError(`There is no command "${words.slice(0, 3).join(" ")}".\n\n${list}`);
  if (words.length === argv.length) throw new UsageError(`Name a command.\n\n${list}`);
  const named = all.find(({ name }) => name === words.join(" "));
  console.log(named?.help ?? `openprogram ${version}: a durable agent and a shared memory for MCP clients.\n\n${list}`);
  return 0;
}

/** An error may repeat an argument, and that may be a token which was pasted in the wrong place. */
function redactTokensFromErrors(): void {
  try {
    const home = findHome();
    watchTokens(() => readTokenFiles(home).values());
  } catch {
    // Without a state directory there is no token.
  }
}

/** A `git pull` may bring a new dependency, and nothing installs it by itself. */
function explainMissingPackage(error: unknown): OwnerError | undefined {
  if (!getErrorCode(error).endsWith("MODULE_NOT_FOUND")) return undefined;
  return new OwnerError(`${getErrorMessage(error)}. Run \`bun install\` in openprogram's folder, and try again.`);
}

/** Runs a command line and returns its exit code. */
export async function dispatch(argv: string[]): Promise<number> {
  try {
    if (argv[0] === "--version") {
      console.log(version);
      return 0;
    }
    const load = Object.entries(FILES).find(([words]) => startsWith(argv, words))?.[1];
    const found = (await load?.())?.commands.find(({ name }) => startsWith(argv, name));
    return await (found ? found.run(argv.slice(found.name.split(" ").length)) : showHelp(argv));
  } catch (thrown) {
    const error = explainMissingPackage(thrown) ?? thrown;
    redactTokensFromErrors();
    if (error instanceof OwnerError) console.warn(toPrintable(redact(`Error: ${error.message}`)));
    else log("unexpected failure", error);
    return error instanceof OwnerError ? error.exitCode : 1;
  }
}
