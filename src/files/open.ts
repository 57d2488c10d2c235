import { closeSync, constants, fstatSync, openSync, readlinkSync, readSync } from "node:fs";
import { ToolError } from "../tools/result.ts";
import type { Entry } from "./sharing.ts";

/** The start of a file that is too large or is binary, and all of any other. `size` is that of the whole. */
export type Content = { bytes: Buffer; size: number };

export const MAX_FILE_BYTES = 64 * 1024 * 1024;

/** As much as is read of a file before it is known to be text. */
export const HEAD_BYTES = 256 * 1024;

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
export function openEntry({ path, kind }: Entry): Disposable & { descriptor: number; size: number } {
  let descriptor: number | undefined;
  try {
    const opened = openSync(path, FLAGS);
    descriptor = opened;
    const stats = fstatSync(opened);
    const isSameKind = kind === "folder" ? stats.isDirectory() : stats.isFile();
    if (isSameKind && (IS_MACOS || readlinkSync(`/proc/self/fd/${opened}`) === path))
      return { descriptor: opened, size: stats.size, [Symbol.dispose]: () => closeSync(opened) };
  } catch {
    // What cannot be opened and checked is refused like anything else.
  }
  if (descriptor !== undefined) closeSync(descriptor);
  throw new ToolError("FILE_NOT_SHARED", "That path is not shared, because the server cannot open it.");
}

let scratch: Buffer | undefined;

/**
 * Reads a small file in less than half the time, into a buffer that the next call reuses. It does not check what it
 * opened, so the bytes may only decide whether to call `readContent`. It gives nothing for any other file.
 */
export function peekContent({ path }: Entry): Buffer | undefined {
  scratch ??= Buffer.alloc(HEAD_BYTES);
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, FLAGS);
    const length = readSync(descriptor, scratch, 0, HEAD_BYTES, 0);
    return length < HEAD_BYTES ? scratch.subarray(0, length) : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function readStart(descriptor: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  let length = 0;
  for (let count = 1; count > 0 && length < size; length += count)
    count = readSync(descriptor, bytes, length, size - length, length);
  return bytes.subarray(0, length);
}

/** UTF-16 has NUL bytes too, but starts with its BOM. */
const isBinary = (head: Buffer): boolean => head.includes(0) && !(head[0] === 0xff && head[1] === 0xfe);

/** Reads a shared file, and refuses any other entry. A binary one is read whole only if it has at most `binaryBytes`. */
export function readContent(file: Entry, binaryBytes = 0): Content {
  using opened = openEntry({ ...file, kind: "file" });
  const { descriptor, size } = opened;
  const head = readStart(descriptor, Math.min(size, HEAD_BYTES));
  const readsOn = size > HEAD_BYTES && size <= (isBinary(head) ? binaryBytes : MAX_FILE_BYTES);
  return { bytes: readsOn ? readStart(descriptor, size) : head, size };
}
