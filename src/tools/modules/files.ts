import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../config/home.ts";

/**
 * The built-in tools that came after the first release. An owner may already have a module with one of these names,
 * and it keeps that name. The other built-in names are reserved.
 */
export const OVERRIDABLE_NAMES: readonly string[] = ["agent_ask", "session_search", "file_read", "file_search"];

/** Hidden files and type declarations are not modules. */
export const isModuleFile = (file: string): boolean => /^[^.].*(?<!\.d)\.[jt]s$/.test(file);

/** The text of a regular file, or nothing if it cannot be read. Loading the module is what reports that. */
export function readSource(path: string): string {
  try {
    return statSync(path).isFile() ? readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}

export const findMentionedNames = (source: string): string[] =>
  OVERRIDABLE_NAMES.filter((name) => source.includes(name));

/** The source text of each of the owner's modules. */
export function readModuleSources(home: Home): string[] {
  if (!existsSync(home.tools)) return [];
  try {
    return readdirSync(home.tools)
      .filter(isModuleFile)
      .map((file) => readSource(join(home.tools, file)));
  } catch {
    return [];
  }
}

/**
 * The built-in names that a module may have taken, judged by its text alone. The server's instructions and hints use
 * this, because they must be ready before any module has run. Only the registry knows for certain.
 */
export function findOverriddenNames(home: Home): Set<string> {
  return new Set(readModuleSources(home).flatMap(findMentionedNames));
}
