import { SQLiteError } from "bun:sqlite";
import { getErrorCode, OwnerError } from "../base/errors.ts";
import { log } from "../base/log.ts";

/** The store cannot be read or written. The message holds no exception text, so it may go to a client. */
export class StoreError extends OwnerError {
  constructor(
    message: string,
    readonly busy = false,
  ) {
    super(message);
  }
}

export const createDamagedError = (): StoreError =>
  new StoreError("openprogram.db is damaged. Restore it from a backup, or move it away to start afresh.");

export const isBusy = (error: unknown): boolean => /BUSY|LOCKED|PROTOCOL/.test(getErrorCode(error));

/** Turns SQLite's and the file system's errors into a `StoreError`; anything else is a bug and stays as it is. */
export function toStoreError(error: unknown): unknown {
  const code = getErrorCode(error);
  if (!(error instanceof SQLiteError) && !/^E[A-Z]+$/.test(code)) return error;
  if (isBusy(error)) {
    return new StoreError("openprogram.db is locked by another program. Close that program, or try again.", true);
  }
  if (/FULL|ENOSPC|EDQUOT/.test(code))
    return new StoreError("The disk that holds openprogram.db is full. Free some space.");
  if (/READONLY|CANTOPEN|PERM|EACCES|EROFS|EISDIR/.test(code)) {
    return new StoreError(
      "openprogram.db cannot be written. Make the state directory and its openprogram.db* files writable for you, then start again.",
    );
  }
  if (/IOERR|EIO|EFBIG/.test(code)) {
    return new StoreError("openprogram.db could not be read or written. Check its disk for space and errors.");
  }
  if (/CORRUPT|NOTADB/.test(code)) return createDamagedError();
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
