import { closeSync, constants, fstatSync, openSync, readlinkSync } from "node:fs";
import { createNotSharedError } from "./errors.ts";
import type { Entry } from "./sharing.ts";

export type OpenEntry = Disposable & { descriptor: number };

const IS_MACOS = process.platform === "darwin";

/** From macOS's `fcntl.h`. It refuses a link anywhere in the path, where `O_NOFOLLOW` looks only at the last name. */
const O_NOFOLLOW_ANY = 0x20000000;

/** Without `O_NONBLOCK`, opening a file that has just become a named pipe would stop the server. */
const FLAGS =
  constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY | (IS_MACOS ? O_NOFOLLOW_ANY : constants.O_NOFOLLOW);

/**
 * Opens an entry, and throws unless what was opened is what the rules allowed. The entry or any folder above it may
 * have been swapped for a link since then.
 */
export function openEntry({ path, kind }: Entry): OpenEntry {
  let descriptor: number | undefined;
  try {
    const opened = openSync(path, FLAGS);
    descriptor = opened;
    const stats = fstatSync(opened);
    const isSameKind = kind === "folder" ? stats.isDirectory() : stats.isFile();
    if (isSameKind && (IS_MACOS || readlinkSync(`/proc/self/fd/${opened}`) === path))
      return { descriptor: opened, [Symbol.dispose]: () => closeSync(opened) };
  } catch {
    // What cannot be opened and checked is refused like anything else.
  }
  if (descriptor !== undefined) closeSync(descriptor);
  throw createNotSharedError();
}
