import { lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../base/errors.ts";
import type { Home } from "../config/home.ts";

/** The name of the token in `mcp_server_token`. Every other token is the file `tokens/<name>`. */
export const DEFAULT_TOKEN_NAME = "default";

const isTokenName = (name: string): boolean => /^[\w-]{1,64}$/.test(name);

const getTokensFolder = (home: Home): string => join(home.directory, "tokens");

export function getTokenPath(home: Home, name: string): string {
  if (name === DEFAULT_TOKEN_NAME) return home.token;
  if (isTokenName(name)) return join(getTokensFolder(home), name);
  throw new UsageError("A token's name is 1 to 64 letters, digits, hyphens and underscores.");
}

/** The result of `read`, or undefined if the file or folder is missing or unreadable. */
function tryRead<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** The names that have a token file, usable or not: the default first, and the rest in order. */
export function listTokenNames(home: Home): string[] {
  const files = tryRead(() => readdirSync(getTokensFolder(home))) ?? [];
  const named = files.filter((name) => isTokenName(name) && name !== DEFAULT_TOKEN_NAME).sort();
  return tryRead(() => lstatSync(home.token)) ? [DEFAULT_TOKEN_NAME, ...named] : named;
}

/**
 * Each token file's text by its name, whatever the file's mode or owner: a token that is refused must be redacted
 * too. Never authenticate by this alone.
 */
export function readTokenFiles(home: Home): Map<string, string> {
  const tokens = new Map<string, string>();
  for (const name of listTokenNames(home)) {
    const path = getTokenPath(home, name);
    // Reading a FIFO would block for ever.
    const token = tryRead(() => statSync(path).isFile() && readFileSync(path, "utf8").trim());
    if (token) tokens.set(name, token);
  }
  return tokens;
}
