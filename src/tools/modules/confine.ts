import { dlopen } from "bun:ffi";
import { isObject } from "../../base/json.ts";
import { getMinimalEnvironment } from "../processes/groups.ts";

const C_LIBRARIES = ["libc.so.6", "libSystem.B.dylib", "libc.so"];

/**
 * Points descriptor 1 at stderr, so that nothing a module prints reaches stdout, whether by `console.log`, `Bun.write`
 * or a child of its own. A writer taken from `Bun.stdout` beforehand has its own descriptor and keeps the real stdout.
 */
function divertStdout(): void {
  for (const library of C_LIBRARIES) {
    try {
      if (dlopen(library, { dup2: { args: ["i32", "i32"], returns: "i32" } }).symbols.dup2(2, 1) === 1) return;
    } catch {
      // Another system's name for the C library.
    }
  }
  throw new Error("stdout cannot be protected from them, as the C library was not found");
}

/** Given no `env`, Bun passes on the one that the process started with, even what was deleted from `process.env`. */
function withMinimalEnvironment<Spawn>(spawn: Spawn): Spawn {
  const start = spawn as (...parameters: unknown[]) => unknown;
  const filled = (options: unknown): object => {
    const given = isObject(options) ? options : {};
    return { ...given, env: given.env ?? getMinimalEnvironment() };
  };
  return ((first: unknown, options: unknown) =>
    Array.isArray(first) ? start(first, filled(options)) : start(filled(first))) as Spawn;
}

/** Readies the process for the owner's modules. It guards against carelessness, and is no sandbox. */
export function confineModules(): void {
  divertStdout();
  Bun.spawn = withMinimalEnvironment(Bun.spawn);
  Bun.spawnSync = withMinimalEnvironment(Bun.spawnSync);
  process.exit = () => {
    throw new Error("a module may not call process.exit");
  };
}
