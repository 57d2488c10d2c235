import { statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { isWithin, resolveLinks } from "../base/paths.ts";
import type { Capability } from "../config/schema.ts";
import { reachesIgnoreRules } from "./ignore-files.ts";

/** The folders that decide where a tool may write. */
export type WriteBounds = { working_dirs: string[]; shared_dirs?: string[]; stateDirectory: string };

/** The capability that a reserved name always has. A mounted tool is reserved by its own name, after the `__`. */
export function getReservedCapability(name: string): Capability | undefined {
  if (/(^|__)(bash|exec|shell|execute_code|process)$/i.test(name)) return "process.exec";
  if (/(^|__)(write|write_file|edit|edit_file|apply_patch|worktree_.*)$/i.test(name)) return "fs.write";
  return undefined;
}

/** Why a tool may not write to `path`, if it may not. Whatever cannot be resolved is refused. */
export function checkWritePath(
  path: unknown,
  { working_dirs, shared_dirs = [], stateDirectory }: WriteBounds,
): string | undefined {
  if (typeof path !== "string" || !isAbsolute(path)) return "must be an absolute path";
  try {
    const state = resolveLinks(stateDirectory);
    const allowed = working_dirs.map(resolveLinks);
    // The kernel follows a link before the `..` behind it, and `path.resolve` after. A tool may use either.
    for (const target of [resolveLinks(path), resolveLinks(resolve(path))]) {
      if (resolveLinks(target) !== target) throw new Error("The path has too many links.");
      // This throws for a loop of links, a name that is too long, and a folder that may not be entered.
      statSync(target, { throwIfNoEntry: false });
      if (isWithin(target, state) || isWithin(state, target)) return "must be outside the state directory";
      if (!allowed.some((folder) => isWithin(target, folder))) return "must be inside one of the owner's working_dirs";
      if (shared_dirs.some((folder) => reachesIgnoreRules(target, folder)))
        return "must not reach a shared folder's .gitignore, .git, git config or global ignore list, as they decide what is shared";
    }
    return undefined;
  } catch {
    return "must be a path that can be resolved";
  }
}
