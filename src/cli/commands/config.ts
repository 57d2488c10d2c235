import { OwnerError, UsageError } from "../../base/errors.ts";
import { getAtPath, parseJson } from "../../base/json.ts";
import { log, MASK, toPrintable } from "../../base/log.ts";
import { editKey } from "../../config/edit.ts";
import { findHome } from "../../config/home.ts";
import { parseJsonc } from "../../config/jsonc.ts";
import { loadConfig, readConfigText } from "../../config/load.ts";
import { redactConfig } from "../../policy/secrets/config.ts";
import { type Command, defineCommand, readArgumentOrStdin } from "../command.ts";
import { print, printJson, RESTART } from "../output.ts";

/** The names in a dotted key. One that holds a dot stands in double quotes. */
function parseKeyPath(key: string): string[] {
  const names = key.match(/"[^"]+"|[^."]+/g);
  if (names?.join(".") === key) return names.map((name) => name.replaceAll('"', ""));
  throw new UsageError(`A key is names joined by dots, such as limits.turn_steps or 'agents."v1.2".model'.`);
}

/** What a typed value may mean, likeliest first: `8080` is a number for a limit, and a string for a variable. */
function listInterpretations(typed: string): unknown[] {
  try {
    const value = parseJsonc(typed, "the value");
    // Text after a quoted string is the rest of a sentence, and must not be dropped as a comment.
    const isSentence = typeof value === "string" && parseJson(typed) === undefined;
    return value === undefined || isSentence ? [typed] : value === null ? [null] : [value, typed];
  } catch {
    return [typed];
  }
}

function saveKey(key: string, values: unknown[], done: string): Promise<void> {
  const problem = editKey(findHome(), parseKeyPath(key), values);
  if (problem) log(`config.json has another problem: ${problem}.`);
  return print(toPrintable(`${done} ${key}. ${RESTART}`));
}

export const commands: Command[] = [
  defineCommand({
    name: "config get",
    summary: "Print a setting, or all, as JSON with defaults filled in and secrets masked.",
    operands: ["[key]"],
    run([key]) {
      const value = getAtPath(redactConfig(loadConfig(findHome())), key === undefined ? [] : parseKeyPath(key));
      if (value === undefined) throw new OwnerError(`${key} is not set. \`openprogram config get\` shows what is.`);
      return printJson(value);
    },
  }),
  defineCommand({
    name: "config set",
    summary: "Change a setting, and keep the file's comments.",
    details: `The value is JSON or a bare string; - reads it from stdin, which keeps a key out of the shell's history.
A change that would make the config invalid is refused.

  openprogram config set limits.turn_steps 40
  openprogram config set permissions.deny '["docs__*"]'
  openprogram config set 'agents."v1.2".model' ollama/qwen3`,
    operands: ["<key>", "<value>"],
    async run([key, value]) {
      const typed = await readArgumentOrStdin(value);
      if (typed.includes(MASK))
        throw new OwnerError(`The value holds ${MASK}, which would replace a secret. Set the keys one by one.`);
      return saveKey(key, listInterpretations(typed), "Set");
    },
  }),
  defineCommand({
    name: "config unset",
    summary: "Remove a setting, so that its default applies.",
    operands: ["<key>"],
    run([key]) {
      const home = findHome();
      if (getAtPath(parseJsonc(readConfigText(home), home.config), parseKeyPath(key)) === undefined)
        throw new OwnerError(`${home.config} does not set ${key}, so nothing was removed.`);
      return saveKey(key, [undefined], "Removed");
    },
  }),
  defineCommand({
    name: "config path",
    summary: "Print the path of config.json.",
    run: () => print(toPrintable(findHome().config)),
  }),
];
