import {
  closeSync,
  existsSync,
  fchmodSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { getErrorMessage, OwnerError } from "./errors.ts";
import { resolveLinks } from "./paths.ts";
import { openLibc } from "./system.ts";

const LOCK_EX = 2;
const LOCK_NB = 4;
const LOCK_POLL_MS = 5;
const F_FULLFSYNC = 51;

/** Creates a file that must not exist yet, at mode 0600 whatever the umask, and returns once it is on the disk. */
export function createPrivateFile(path: string, content: string | Uint8Array): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const file = openSync(path, "wx", 0o600);
  using _ = { [Symbol.dispose]: () => closeSync(file) };
  fchmodSync(file, 0o600);
  writeFileSync(file, content);
  fsyncSync(file);
  // On macOS `fsync` leaves the data in the drive's cache. A file system that cannot flush that refuses, harmlessly.
  if (process.platform === "darwin") openLibc().fcntl(file, F_FULLFSYNC);
}

/** Replaces a file in one step, at mode 0600. A symbolic link stays, and its target is replaced. */
export function writePrivateFile(path: string, content: string | Uint8Array): void {
  let temporary = "";
  try {
    const target = resolveLinks(resolve(path));
    temporary = `${target}.${crypto.randomUUID()}.tmp`;
    createPrivateFile(temporary, content);
    renameSync(temporary, target);
  } catch (error) {
    if (existsSync(temporary)) rmSync(temporary);
    throw new OwnerError(
      `Cannot write ${path} (${getErrorMessage(error)}). Check that its folder is writable and has room.`,
    );
  }
}

/**
 * Holds off other editors of the file until the result is disposed of. It locks the file's folder, as the file itself
 * gets replaced, so a process must not take two locks in one folder. The kernel keeps the lock while its holder is
 * paused and frees it when that dies, so there is never a stale lock to detect and break.
 */
export function lockFile(path: string, timeoutMs = 30_000): Disposable {
  const { flock } = openLibc();
  // A missing folder holds nothing to protect, and the edit itself will say what is wrong.
  if (!existsSync(dirname(path))) return { [Symbol.dispose]() {} };
  const folder = openSync(dirname(path), "r");
  // Counting the tries leaves out any time for which this process was paused.
  for (let waited = 0; waited <= timeoutMs; waited += LOCK_POLL_MS) {
    if (flock(folder, LOCK_EX | LOCK_NB) === 0) return { [Symbol.dispose]: () => closeSync(folder) };
    Bun.sleepSync(LOCK_POLL_MS);
  }
  closeSync(folder);
  throw new OwnerError(
    `Another process keeps ${path} locked, so nothing was changed. Resume or end any stopped openprogram command, and try again.`,
  );
}
