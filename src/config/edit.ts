import { applyEdits, modify } from "jsonc-parser";
import { OwnerError } from "./errors.ts";
import { writePrivate } from "./files.ts";
import type { Home } from "./home.ts";
import { parseJsonc } from "./jsonc.ts";
import { parseConfig, readConfigText } from "./load.ts";
import type { Config } from "./schema.ts";

/** Sets the value at `path`, or removes it if `value` is undefined. */
export type Change = { path: string[]; value: unknown };

/** Changes JSON text in place, keeping its comments, indentation and line ends. */
export function editJsonc(text: string, { path, value }: Change): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length };
  try {
    return applyEdits(text, modify(text, path, value, { formattingOptions }));
  } catch {
    throw new OwnerError(`${path.join(".")} cannot be set, as a key above it holds no object. Correct that key first.`);
  }
}

/** Applies all the changes to `config.json`, or none if the result would not be valid. */
export function editConfig(home: Home, changes: Change[]): Config {
  const before = readConfigText(home) || "{}\n";
  parseJsonc(before, home.config);
  const after = changes.reduce(editJsonc, before);
  const config = parseConfig(after, home.config);
  if (after !== before) writePrivate(home.config, after);
  return config;
}
