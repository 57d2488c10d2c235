import {
  chmodSync,
  closeSync,
  copyFileSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readSync,
  renameSync,
  statSync,
} from "node:fs";
import { basename, join } from "node:path";
import type { Home } from "../config/home.ts";

/** SQLite keeps its write-ahead log and that log's index beside the database, under these suffixes. */
const SIDE_FILE_SUFFIXES = ["-wal", "-shm"];

const MAGIC = "SQLite format 3\0";
/** The header's byte at this offset is 2 in WAL mode, and 1 otherwise. */
const MODE_OFFSET = 18;

/** Closing any descriptor of a file drops all of this process's locks on it, SQLite's too. So these stay open. */
const descriptors = new Map<string, number>();

/** Identifies the file that a path leads to. It is empty if there is none. */
export function readFileId(path: string): string {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats ? `${stats.dev}:${stats.ino}` : "";
}

/** The start of a database's header, which never changes while it is in WAL mode. It is empty for a missing file. */
function readHeader(path: string, id = readFileId(path)): string {
  if (!id) return "";
  const descriptor = descriptors.get(id) ?? openSync(path, "r");
  descriptors.set(id, descriptor);
  const header = Buffer.alloc(MODE_OFFSET + 1);
  return header.toString("latin1", 0, readSync(descriptor, header, 0, header.length, 0));
}

/**
 * Whether the side files belong to an earlier database. They do if this one has yet to be put in WAL mode, because it
 * is empty or is a backup. They are looked for first, as SQLite changes the header before it makes new ones.
 */
export function hasStaleSideFiles(path: string): boolean {
  if (listSideFiles(path).length === 0) return false;
  const header = readHeader(path);
  return header === "" || (header.startsWith(MAGIC) && header.charCodeAt(MODE_OFFSET) === 1);
}

/** A value that changes when the database is deleted, moved or replaced. */
export function identifyDatabase(path: string): string {
  const id = readFileId(path);
  // The header reveals a backup that was copied over the database, which keeps the file's id.
  return `${id} ${readHeader(path, id)}`;
}

export const identifySideFiles = (path: string): string =>
  SIDE_FILE_SUFFIXES.map((suffix) => readFileId(path + suffix)).join();

/** Makes a new folder, `replaced/<time>-<random>` in the state directory, for files that are taken out of use. */
export function createKeepFolder(home: Home): string {
  const parent = join(home.directory, "replaced");
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  return mkdtempSync(join(parent, `${new Date().toISOString().slice(0, 19).replaceAll(":", "")}Z-`));
}

export const listSideFiles = (path: string): string[] =>
  SIDE_FILE_SUFFIXES.map((suffix) => path + suffix).filter(existsSync);

export function moveFiles(paths: string[], folder: string): void {
  for (const path of paths) renameSync(path, join(folder, basename(path)));
}

export function syncToDisk(path: string): void {
  const descriptor = openSync(path, "r");
  fsyncSync(descriptor);
  closeSync(descriptor);
}

export function copyPrivately(source: string, target: string): void {
  copyFileSync(source, target);
  chmodSync(target, 0o600);
  syncToDisk(target);
}
