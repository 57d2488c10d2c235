import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { getErrorCode, getErrorMessage, OwnerError } from "./errors.ts";
import { resolveRealPath } from "./paths.ts";

/** An edit takes milliseconds, so a lock this old was left by a process that died. */
const STALE_LOCK_MS = 5000;

/** Replaces a file in one step, at mode 0600. A symbolic link stays, and its target is replaced. */
export function writePrivateFile(path: string, content: string | Uint8Array): void {
  let temporary = "";
  try {
    const target = resolveRealPath(resolve(path));
    temporary = `${target}.${crypto.randomUUID()}.tmp`;
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    const file = openSync(temporary, "wx", 0o600);
    writeFileSync(file, content);
    fsyncSync(file);
    closeSync(file);
    renameSync(temporary, target);
  } catch (error) {
    if (existsSync(temporary)) rmSync(temporary);
    throw new OwnerError(
      `Cannot write ${path} (${getErrorMessage(error)}). Check that its folder is writable and has room.`,
    );
  }
}

/** Holds off other editors of the file until it is disposed of: of two edits at once, one would be lost. */
export function lockFile(path: string): Disposable {
  const lock = `${path}.lock`;
  const release = (): void => rmSync(lock, { force: true });
  for (; ; Bun.sleepSync(5)) {
    try {
      writeFileSync(lock, "", { flag: "wx", mode: 0o600 });
      return { [Symbol.dispose]: release };
    } catch (error) {
      // Where no lock can be made, no edit can be either, and that says why.
      if (getErrorCode(error) !== "EEXIST") return { [Symbol.dispose]() {} };
      const made = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (Math.abs(Date.now() - made) > STALE_LOCK_MS) release();
    }
  }
}

/** Decodes a file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark. */
export function decodeText(bytes: Uint8Array, path: string): string {
  const [first, second] = bytes;
  const littleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const bigEndian = (first === 0xfe && second === 0xff) || first === 0;
  const encoding = littleEndian ? "utf-16le" : bigEndian ? "utf-16be" : "utf-8";
  try {
    return new TextDecoder(encoding as Bun.Encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new OwnerError(`${path} is neither UTF-8 nor UTF-16 text. Save it as UTF-8.`);
  }
}
