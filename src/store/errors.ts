import { SQLiteError } from "bun:sqlite";
import { getErrorCode, OwnerError } from "../base/errors.ts";
import { log } from "../base/log.ts";

/** The store cannot be read or written. The message holds no exception text, so it may go to a client. */
export class StoreError extends OwnerError {
  /** With `busy`, a number that changes whenever a write gets through. See `watchProgress`. */
  dataVersion?: number;

  constructor(
    message: string,
    readonly busy = false,
  ) {
    super(message);
  }
}

export const createDamagedError = (): StoreError =>
  new StoreError(
    "openprogram.db is damaged. Run `openprogram restore <file>` with a backup or, to start afresh, move all the openprogram.db* files away. Then restart your clients.",
  );

export const createReplacedError = (): StoreError =>
  new StoreError("openprogram.db was deleted, moved or replaced after it was opened. Restart the client or command.");

export const createFullError = (): StoreError =>
  new StoreError("The disk that holds openprogram.db is full. Free some space.");

export const isBusy = (error: unknown): boolean => /BUSY|LOCKED|PROTOCOL/.test(getErrorCode(error));

export const isDamage = (error: unknown): boolean => /CORRUPT|NOTADB/.test(getErrorCode(error));

/** SQLite reports a -shm file that cannot grow as an I/O error. */
export const isOutOfSpace = (error: unknown): boolean => /FULL|ENOSPC|EDQUOT|IOERR_SHMSIZE/.test(getErrorCode(error));

/** Turns SQLite's and the file system's errors into a `StoreError`; anything else is a bug and stays as it is. */
export function toStoreError(error: unknown): unknown {
  const code = getErrorCode(error);
  if (!(error instanceof SQLiteError) && !/^E[A-Z]+$/.test(code)) return error;
  if (isBusy(error)) {
    return new StoreError("openprogram.db is locked by another program. Close that program, or try again.", true);
  }
  if (isOutOfSpace(error)) return createFullError();
  if (/READONLY|CANTOPEN|PERM|EACCES|EROFS|EISDIR/.test(code)) {
    return new StoreError(
      "openprogram.db cannot be written. Make the state directory and its openprogram.db* files writable for you, then start again.",
    );
  }
  if (/IOERR|EIO|EFBIG/.test(code)) {
    return new StoreError("openprogram.db could not be read or written. Check its disk for space and errors.");
  }
  if (isDamage(error)) return createDamagedError();
  log("the database failed", error);
  return new StoreError("openprogram.db gave an unexpected error. The log has the details.");
}

export function withStoreErrors<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw toStoreError(error);
  }
}
