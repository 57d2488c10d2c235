import { Database } from "bun:sqlite";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getErrorCode } from "../base/errors.ts";

/**
 * Tells live processes from dead ones by neither pid nor timer. Each process holds an exclusive lock on a file of
 * its own: the kernel keeps it while the process is paused, and frees it however the process ends.
 */
export type Liveness = {
  /** This process's name. Call it inside a write, so that nobody clears the file away before it is locked. */
  claim(): string;
  isAlive(name: string): boolean;
  release(): void;
};

export function createLiveness(directory: string): Liveness {
  let own: { name: string; lock: Database } | undefined;

  function isAlive(name: string): boolean {
    if (name === own?.name) return true;
    const path = join(directory, name);
    try {
      // A read, so that two processes which probe at once do not take each other for the holder.
      using probe = new Database(path, { readonly: true });
      probe.run("PRAGMA schema_version");
      return false;
    } catch (error) {
      if (getErrorCode(error) === "SQLITE_BUSY") return true;
      if (getErrorCode(error) === "SQLITE_NOTADB" || !existsSync(path)) return false;
      throw error;
    }
  }

  return {
    isAlive,
    claim() {
      // With its file deleted, a process looks dead to the others, and needs a new name.
      if (own && existsSync(join(directory, own.name))) return own.name;
      own?.lock.close();
      mkdirSync(directory, { recursive: true, mode: 0o700 });
      for (const name of readdirSync(directory)) if (!isAlive(name)) rmSync(join(directory, name), { force: true });
      const name = crypto.randomUUID();
      writeFileSync(join(directory, name), "", { mode: 0o600 });
      const lock = new Database(join(directory, name), { readwrite: true });
      lock.run("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
      own = { name, lock };
      return name;
    },
    release() {
      if (!own) return;
      rmSync(join(directory, own.name), { force: true });
      own.lock.close();
      own = undefined;
    },
  };
}
