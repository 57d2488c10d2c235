import { dlopen } from "bun:ffi";

const C_LIBRARIES = ["libc.so.6", "libSystem.B.dylib", "libc.so"];

/**
 * Points descriptor 1 at stderr, so that nothing a module prints reaches stdout, whether by `console.log`, `Bun.write`
 * or a child of its own. A writer taken from `Bun.stdout` beforehand has its own descriptor and keeps the real stdout.
 */
export function divertStdout(): void {
  for (const library of C_LIBRARIES) {
    try {
      if (dlopen(library, { dup2: { args: ["i32", "i32"], returns: "i32" } }).symbols.dup2(2, 1) === 1) return;
    } catch {
      // Another system's name for the C library.
    }
  }
  throw new Error("stdout cannot be protected from them, as the C library was not found");
}
