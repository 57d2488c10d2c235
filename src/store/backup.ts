import { Database } from "bun:sqlite";
import {
  existsSync,
  linkSync,
  lstatSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { getErrorCode, getErrorMessage, OwnerError } from "../base/errors.ts";
import { lockFile } from "../base/files.ts";
import { resolveLinks } from "../base/paths.ts";
import { createHome, type Home } from "../config/home.ts";
import { migrate, openEvenIfFull, readFormat } from "./connection.ts";
import {
  copyPrivately,
  createKeepFolder,
  hasStaleSideFiles,
  listSideFiles,
  moveFiles,
  readFileId,
  syncToDisk,
} from "./database-files.ts";
import { isBusy, isDamage, StoreError } from "./errors.ts";
import { retryWhileBusy } from "./retry.ts";

const TABLES_OF_EVERY_FORMAT = ["installation", "sessions", "turns", "messages", "transitions", "audit", "notes"];
const NAME_A_BACKUP = "Name a file that `openprogram backup` wrote";
const STAGING_PREFIX = "restoring-";
const PRIVATE_NEW_FILE = { flag: "wx", mode: 0o600 };

/** The copy is made under another name, so `target` never holds half of one. */
function writeCopy(database: Database, target: string): void {
  const partial = `${target}.${crypto.randomUUID().slice(0, 8)}.partial`;
  try {
    // `VACUUM INTO` accepts an empty file, and keeps its mode.
    writeFileSync(partial, "", PRIVATE_NEW_FILE);
    database.run("VACUUM INTO ?", [partial]);
    syncToDisk(partial);
    // This claims the name, or fails if it has been taken meanwhile. A link would too, but not every disk has links.
    writeFileSync(target, "", PRIVATE_NEW_FILE);
    renameSync(partial, target);
    syncToDisk(dirname(target));
  } catch (error) {
    if (existsSync(partial)) rmSync(partial);
    if (isBusy(error) || isDamage(error)) throw error;
    throw new OwnerError(
      `Cannot write ${target} (${getErrorMessage(error)}). Check that its folder exists, is writable and has room.`,
    );
  }
}

/** Writes one snapshot of the database to a new file. The format stays as it is, so an earlier version can read it. */
export async function backUpDatabase(home: Home, target: string): Promise<void> {
  if (existsSync(target)) throw new OwnerError(`${target} exists, and a backup never replaces a file. Name a new one.`);
  if (!existsSync(home.directory))
    throw new OwnerError(`There is no state directory at ${home.directory} to back up. Check OPENPROGRAM_HOME.`);
  await retryWhileBusy(() => {
    using database = openEvenIfFull(home).database;
    if (readFormat(database) === 0) migrate(database);
    writeCopy(database, target);
  });
}

function isOurDatabase(database: Database): boolean {
  const tables = database.query("SELECT name FROM sqlite_schema WHERE type = 'table'").values().flat();
  return TABLES_OF_EVERY_FORMAT.every((name) => tables.includes(name)) && readFormat(database) > 0;
}

/** Checks a private copy and makes it ready to install. Returns the problem, if it has one. */
function prepareCopy(path: string): string | undefined {
  try {
    using database = new Database(path, { readwrite: true });
    // Leaving WAL mode folds the log into the one file, and tells whoever opens it that any log beside it is stale.
    database.run("PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA journal_mode = DELETE");
    if (!isOurDatabase(database)) return `is not an openprogram database. ${NAME_A_BACKUP}`;
    if (database.query("PRAGMA integrity_check(1)").values().join() !== "ok")
      return "is damaged. Try an earlier backup";
    migrate(database);
    // The server that ran these turns may still be alive, but it will never finish them in this copy.
    database.run("UPDATE turns SET process = 'restored' WHERE status = 'running'");
    return undefined;
  } catch (error) {
    if (error instanceof StoreError) return "has a later format than this version reads. Upgrade openprogram";
    if (isDamage(error)) return "is damaged, or is not a database. Try an earlier backup";
    throw error;
  }
}

/** One rename swaps the databases, so a crash leaves the old one or the new one. Returns where the old one is kept. */
function installCopy(home: Home, copy: string): string | undefined {
  const hasDatabase = lstatSync(home.database, { throwIfNoEntry: false }) !== undefined;
  const folder = hasDatabase ? createKeepFolder(home) : undefined;
  if (folder) linkSync(home.database, join(folder, basename(home.database)));
  renameSync(copy, home.database);
  // From here on, running servers acknowledge nothing more, so the log holds all that they did acknowledge.
  if (folder) moveFiles(listSideFiles(home.database), folder);
  syncToDisk(home.directory);
  return folder;
}

/** Call it with the lock held. Any such folder is then our own, or was left by a restore that was killed. */
function removeStagingFolders({ directory }: Home): void {
  for (const name of readdirSync(directory))
    if (name.startsWith(STAGING_PREFIX)) rmSync(join(directory, name), { recursive: true, force: true });
}

/** Replaces the database by a backup. Returns the folder that keeps the replaced database, if there was one. */
export function restoreDatabase(home: Home, source: string): string | undefined {
  const refuse = (problem: string): OwnerError => new OwnerError(`${source} ${problem}. Nothing was changed.`);
  if (!existsSync(source)) throw refuse("does not exist");
  if (!statSync(source).isFile()) throw refuse(`is not a file. ${NAME_A_BACKUP}`);
  if (readFileId(source) === readFileId(home.database)) throw refuse(`is the database in use. ${NAME_A_BACKUP}`);
  createHome(home);
  using _lock = lockFile(home.database);
  try {
    removeStagingFolders(home);
    const staging = mkdtempSync(join(home.directory, STAGING_PREFIX));
    const copy = join(staging, basename(home.database));
    copyPrivately(source, copy);
    // A database that an earlier restore kept has its latest writes in a log beside it. A file that `backup` wrote
    // has no log, so one that lies beside it belongs to some other database and would corrupt the copy.
    const realSource = resolveLinks(source);
    if (existsSync(`${realSource}-wal`) && !hasStaleSideFiles(realSource))
      copyPrivately(`${realSource}-wal`, `${copy}-wal`);
    const problem = prepareCopy(copy);
    if (problem) throw refuse(problem);
    syncToDisk(copy);
    return installCopy(home, copy);
  } catch (error) {
    if (!getErrorCode(error)) throw error;
    throw new OwnerError(
      `Cannot restore ${source} (${getErrorMessage(error)}). Check that you can read it, and that ${home.directory} is writable and has room.`,
    );
  } finally {
    removeStagingFolders(home);
  }
}
