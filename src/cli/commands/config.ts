import { OwnerError, UsageError } from "../../base/errors.ts";
import { parseJson, valueAt } from "../../base/json.ts";
import { log, printable } from "../../base/log.ts";
import { editKey } from "../../config/edit.ts";
import { findHome } from "../../config/home.ts";
import { parseJsonc } from "../../config/jsonc.ts";
import { loadConfig, readConfigText } from "../../config/load.ts";
import type { Config } from "../../config/schema.ts";
import { argumentOrStdin, type Command, command } from "../command.ts";
import { print, printJson, RESTART } from "../output.ts";

const MASK = "[redacted]";

/** The names in a dotted key. One that holds a dot stands in double quotes. */
function pathOf(key: string): string[] {
  const names = key.match(/"[^"]+"|[^."]+/g);
  if (names?.join(".") === key) return names.map((name) => name.replaceAll('"', ""));
  throw new UsageError(`A key is names joined by dots, such as limits.turn_steps or 'agents."v1.2".model'.`);
}

function masked(config: Config): Config {
  const copy = structuredClone(config);
  for (const provider of Object.values(copy.providers)) {
    provider.api_key &&= MASK;
    provider.base_url &&= provider.base_url.replace(/(?<=\/\/)[^/]+(?=@)|(?<=\?).+/g, MASK);
  }
  for (const { env } of Object.values(copy.mcp_servers)) for (const name of Object.keys(env)) env[name] = MASK;
  return copy;
}

/** What a typed value may mean, likeliest first: `8080` is a number for a limit, and a string for a variable. */
function readingsOf(typed: string): unknown[] {
  try {
    const value = parseJsonc(typed, "the value");
    // What follows a quoted string is no comment, but the rest of a sentence.
    const isSentence = typeof value === "string" && parseJson(typed) === undefined;
    return value === undefined || isSentence ? [typed] : value === null ? [null] : [value, typed];
  } catch {
    return [typed];
  }
}

function save(key: string, values: unknown[], done: string): Promise<void> {
  const fault = editKey(findHome(), pathOf(key), values);
  if (fault) log(`config.json has a further fault: ${fault}.`);
  return print(printable(`${done} ${key}. ${RESTART}`));
}

export const commands: Command[] = [
  command({
    name: "config get",
    summary: "Print a setting, or all, as JSON with defaults filled in and secrets masked.",
    operands: ["[key]"],
    run([key]) {
      const value = valueAt(masked(loadConfig(findHome())), key === undefined ? [] : pathOf(key));
      if (value === undefined) throw new OwnerError(`${key} is not set. \`openprogram config get\` shows what is.`);
      return printJson(value);
    },
  }),
  command({
    name: "config set",
    summary: "Change a setting, and keep the file's comments.",
    details: `The value is JSON or a bare string; - reads it from stdin, which keeps a key out of the shell's history.
A change that would make the config invalid is refused.

  openprogram config set limits.turn_steps 40
  openprogram config set permissions.deny '["docs__*"]'
  openprogram config set 'agents."v1.2".model' ollama/qwen3`,
    operands: ["<key>", "<value>"],
    async run([key, value]) {
      const typed = await argumentOrStdin(value);
      if (typed.includes(MASK))
        throw new OwnerError(`The value holds ${MASK}, which would replace a secret. Set the keys one by one.`);
      return save(key, readingsOf(typed), "Set");
    },
  }),
  command({
    name: "config unset",
    summary: "Remove a setting, so that its default applies.",
    operands: ["<key>"],
    run([key]) {
      const home = findHome();
      if (valueAt(parseJsonc(readConfigText(home), home.config), pathOf(key)) === undefined)
        throw new OwnerError(`${home.config} does not set ${key}, so nothing was removed.`);
      return save(key, [undefined], "Removed");
    },
  }),
  command({
    name: "config path",
    summary: "Print the path of config.json.",
    run: () => print(printable(findHome().config)),
  }),
];
