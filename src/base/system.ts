import type { Library } from "bun:ffi";
import { OwnerError } from "./errors.ts";

const NAMES = ["libc.so.6", "libSystem.B.dylib", "libc.so"];

const FUNCTIONS = {
  dup2: { args: ["i32", "i32"], returns: "i32" },
  fcntl: { args: ["i32", "i32"], returns: "i32" },
  flock: { args: ["i32", "i32"], returns: "i32" },
  getenv: { args: ["ptr"], returns: "ptr" },
} as const;

/** The few functions of the C library that Bun has no counterpart for. */
export function openLibc(): Library<typeof FUNCTIONS>["symbols"] {
  // Most servers never get here, so it is not loaded at start.
  const { dlopen }: typeof import("bun:ffi") = require("bun:ffi");
  for (const name of NAMES) {
    try {
      return dlopen(name, FUNCTIONS).symbols;
    } catch {
      // This is another system's name for it.
    }
  }
  throw new OwnerError(`The C library was not found as ${NAMES.join(", ")}. Only Linux and macOS are supported.`);
}

/** Without these, Bun would run the working directory's `bunfig.toml` preload and load its `.env` before we start. */
export const ISOLATION_FLAGS = ["--no-env-file", "--config=/dev/null", "--no-install"];
