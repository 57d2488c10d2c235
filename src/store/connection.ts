import { Database } from "bun:sqlite";
import { closeSync, existsSync, openSync, renameSync } from "node:fs";
import { lockFile } from "../base/files.ts";
import { log } from "../base/log.ts";
import { resolveLinks } from "../base/paths.ts";
import type { Home } from "../config/home.ts";
import {
  copyPrivately,
  createKeepFolder,
  hasStaleSideFiles,
  identifyDatabase,
  identifySideFiles,
  listSideFiles,
  moveFiles,
  readFileId,
} from "./database-files.ts";
import { createReplacedError, isOutOfSpace, StoreError } from "./errors.ts";
import { MIGRATIONS } from "./migrations/index.ts";

/** A little above the size at which SQLite checkpoints, so that only a large write leads to truncation. */
const MAX_LOG_BYTES = 6 * 1024 * 1024;

/** A migration takes seconds, but a process that waits for one must not give up even on a very slow disk. */
const MIGRATION_TIMEOUT_MS = 10 * 60_000;

/** On macOS, a sync without `fullfsync` leaves the data in the drive's cache. Other systems ignore that setting. */
const SETTINGS = `
  PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = ${MAX_LOG_BYTES}; PRAGMA synchronous = NORMAL;
  PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON`;

/** In exclusive mode SQLite keeps the log's index in memory, and so needs no room for the -shm file. */
const NO_DISK_SETTINGS = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY";

// Bun keeps 20 prepared statements by default, which is fewer than one turn with a tool call uses.
Database.MAX_QUERY_CACHE_SIZE = 200;

export type Connection = {
  database: Database;
  /** Whether the files that were opened have been deleted, moved or replaced. Once true, it stays true. */
  isReplaced(): boolean;
  /** The disk was full when the database was opened, so this connection is only for reading. */
  isFull?: boolean;
  close(): void;
};

export type ConnectOptions = {
  /** Open the database for reading if its disk is full. That locks other processes out, so it is not for a server. */
  evenIfFull?: boolean;
};

/** Returns the database's format, and throws if it is later than this version can read. */
export function readFormat(database: Database): number {
  const format = database.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;
  if (format <= MIGRATIONS.length) return format;
  throw new StoreError(
    `openprogram.db has format ${format}, but this version reads only up to format ${MIGRATIONS.length}. Upgrade openprogram.`,
  );
}

/** Brings the database to the current format in one transaction, so a process that is killed leaves it unchanged. */
export function migrate(database: Database): void {
  if (readFormat(database) === MIGRATIONS.length) return;
  database
    .transaction(() => {
      // The format is read again with the lock held, because another process may have migrated first.
      for (const migration of MIGRATIONS.slice(readFormat(database))) database.run(migration);
      database.run(`PRAGMA user_version = ${MIGRATIONS.length}`);
    })
    .immediate();
}

/** SQLite would replay an earlier database's log onto a new one, or share it with a server that still has it open. */
function setAsideStaleFiles(home: Home, path: string): void {
  if (!hasStaleSideFiles(path)) return;
  // Without the lock, two processes that start together could both go on, and one would move the other's new log.
  using _lock = lockFile(home.database);
  if (!hasStaleSideFiles(path)) return;
  // If the earlier database was overwritten in place, its servers still lock this file. A copy is free of their locks.
  copyPrivately(path, `${path}.new`);
  renameSync(`${path}.new`, path);
  const folder = createKeepFolder(home);
  moveFiles(listSideFiles(path), folder);
  log(`the write-ahead log of an earlier openprogram.db was moved to ${folder}.`);
}

function open(home: Home, firstSettings?: string): Connection {
  // SQLite gives the side files the mode of this one.
  if (!existsSync(home.database)) closeSync(openSync(home.database, "a", 0o600));
  // If the path is a link, SQLite keeps the side files beside its target. `realpathSync` will not do here: on macOS it
  // opens the file, and closing that drops this process's locks on it.
  const realPath = resolveLinks(home.database);
  setAsideStaleFiles(home, realPath);
  const id = readFileId(home.database);
  const database = new Database(home.database, { readwrite: true });
  try {
    // A restore may have begun just now. Nothing has been read yet, so no stale log has been replayed.
    if (hasStaleSideFiles(home.database)) throw createReplacedError();
    if (firstSettings) database.run(firstSettings);
    // A later format is refused before anything is written, and a read after the settings creates the side files.
    readFormat(database);
    database.run(SETTINGS);
    readFormat(database);
    if (readFileId(home.database) !== id) throw createReplacedError();
    return watchFiles(database, home.database, realPath, id);
  } catch (error) {
    database.close();
    throw error;
  }
}

/**
 * The last connection to close copies its log into the database, which would corrupt a backup that has been copied
 * over it. So a read-only connection, which cannot do that, is made the last.
 */
function closeWithoutCheckpoint(database: Database, path: string): void {
  using reader = new Database(path, { readonly: true });
  try {
    reader.run("BEGIN; PRAGMA schema_version");
  } catch {
    // The old log need not fit the new file. Only the lock that the read takes is needed.
  }
  database.close();
}

function watchFiles(database: Database, path: string, realPath: string, id: string): Connection {
  const [opened, openedSideFiles] = [identifyDatabase(path), identifySideFiles(realPath)];
  let replaced = false;
  return {
    database,
    isReplaced() {
      replaced ||= identifyDatabase(path) !== opened || identifySideFiles(realPath) !== openedSideFiles;
      return replaced;
    },
    close() {
      // SQLite notices by itself that a file has been moved or deleted, but not that it has been overwritten.
      if (readFileId(path) === id && identifyDatabase(path) !== opened) closeWithoutCheckpoint(database, path);
      else database.close();
    },
  };
}

/** Opens the database as it is. On a full disk it still does, but then keeps it locked until it is closed. */
export function openEvenIfFull(home: Home): Connection {
  try {
    return open(home);
  } catch (error) {
    if (!isOutOfSpace(error)) throw error;
    return { ...open(home, NO_DISK_SETTINGS), isFull: true };
  }
}

/** Returns false if there was no room. The migration is then made in a transaction that stays open, in memory. */
function migrateEvenIfFull(database: Database): boolean {
  try {
    migrate(database);
    return true;
  } catch (error) {
    if (!isOutOfSpace(error)) throw error;
    database.run("PRAGMA cache_spill = OFF; PRAGMA temp_store = MEMORY; BEGIN IMMEDIATE");
    migrate(database);
    return false;
  }
}

/** Opens the database, creating or migrating it. */
export function connect(home: Home, { evenIfFull }: ConnectOptions = {}): Connection {
  const connection = evenIfFull ? openEvenIfFull(home) : open(home);
  try {
    if (readFormat(connection.database) === MIGRATIONS.length) return connection;
    // Processes that start during a migration wait here. A wait for the database's own lock ends after five seconds.
    using _lock = lockFile(home.database, MIGRATION_TIMEOUT_MS);
    if (!evenIfFull) migrate(connection.database);
    else if (!migrateEvenIfFull(connection.database)) connection.isFull = true;
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}
