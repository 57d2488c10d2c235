import { isAbsolute, resolve } from "node:path";
import { resolveRealPath } from "../base/paths.ts";
import type { Capability } from "../config/schema.ts";

/** The capability that a reserved name always has. A mounted tool is reserved by its own name, after the `__`. */
export function getReservedCapability(name: string): Capability | undefined {
  if (/(^|__)(bash|exec|shell|execute_code|process)$/i.test(name)) return "process.exec";
  if (/(^|__)(write|write_file|edit|edit_file|apply_patch|worktree_.*)$/i.test(name)) return "fs.write";
  return undefined;
}

const contains = (folder: string, path: string): boolean => `${path}/`.startsWith(folder === "/" ? "/" : `${folder}/`);

/** Why a tool may not write to `path`, if it may not. Whatever cannot be resolved is refused. */
export function checkWritePath(path: unknown, workingDirs: string[], stateDirectory: string): string | undefined {
  if (typeof path !== "string" || !isAbsolute(path)) return "must be an absolute path";
  try {
    const state = resolveRealPath(stateDirectory);
    const allowed = workingDirs.map(resolveRealPath);
    // The kernel follows a link before the `..` behind it, and `path.resolve` after. A tool may use either.
    for (const target of [resolveRealPath(path), resolveRealPath(resolve(path))]) {
      if (contains(state, target) || contains(target, state)) return "must be outside the state directory";
      if (!allowed.some((folder) => contains(folder, target))) return "must be inside one of the owner's working_dirs";
    }
    return undefined;
  } catch {
    return "must be a path that can be resolved";
  }
}
