import { redactTokens, watchTokens } from "../base/log.ts";
import { createHome, type Home } from "../config/home.ts";
import { type ConnectOptions, connect, readFormat } from "./connection.ts";
import {
  createDamagedError,
  createFullError,
  createReplacedError,
  isBusy,
  StoreError,
  toStoreError,
} from "./errors.ts";
import { createLiveness, type Liveness } from "./liveness.ts";
import { retryWhileBusy } from "./retry.ts";
import { readTokenFiles } from "./token-files.ts";

type Parameter = string | number | boolean | Uint8Array | null | undefined;

type WriteOptions = {
  /** Reach the disk before returning. For whatever a reply acknowledges. */
  durable?: boolean;
  signal?: AbortSignal;
};

/** The database, shared with other processes. The functions beside this file run inside `read` or `write`. */
export type Store = {
  liveness: Liveness;
  get<Row>(sql: string, ...parameters: Parameter[]): Row | undefined;
  all<Row>(sql: string, ...parameters: Parameter[]): Row[];
  run(sql: string, ...parameters: Parameter[]): { changes: number; id: number };
  /** Runs `work` on one snapshot. */
  read<Result>(work: () => Result): Promise<Result>;
  /** Runs `work` in one transaction. A lock is waited for without blocking the event loop, so cancels get read. */
  write<Result>(work: () => Result, options?: WriteOptions): Promise<Result>;
  /** One attempt at `write`. */
  writeNow<Result>(work: () => Result, options?: WriteOptions): Result;
  /**
   * Queues a write: it is tried soon, ahead of any other write, and again until it succeeds. Never throws.
   * With too many queued already, it is dropped unless it is `neverDrop`. Other writes may overtake one that `canWait`.
   */
  deferWrite(work: () => void, options?: { neverDrop?: boolean; canWait?: boolean }): void;
  /** Waits until the deferred writes have been tried with the lock in hand. */
  flushDeferred(signal?: AbortSignal): Promise<void>;
  close(): void;
};

const DEFER_DELAY_MS = 25;
const DEFER_RETRY_MS = 250;
const MAX_DEFERRED_WRITES = 10_000;

/** Opens the store, creating or migrating it. Wherever a token turns up in a value, it is stored as `[redacted]`. */
export async function openStore(home: Home, options?: ConnectOptions): Promise<Store> {
  createHome(home);
  watchTokens(() => readTokenFiles(home).values());
  const { database, isReplaced, isFull, close } = await retryWhileBusy(() => connect(home, options));
  const transaction = database.transaction((work: () => unknown) => work());
  const liveness = createLiveness(home.locks);
  const deferredWrites: (() => void)[] = [];
  let timer: Timer | undefined;
  let hasUrgentWrites = false;
  let ownCommits = 0;

  const bind = (parameters: Parameter[]): Exclude<Parameter, undefined>[] =>
    parameters.map((value) => (typeof value === "string" ? redactTokens(value) : (value ?? null)));

  function assertNotReplaced(): void {
    if (isReplaced()) throw createReplacedError();
  }

  /** A number that rises with every commit. SQLite's own count leaves out those of this connection. */
  function readVersion(): number | undefined {
    try {
      return ownCommits + Number(database.query("PRAGMA data_version").values());
    } catch {
      // Even reading is refused while another process recovers the log, and that is no sign of progress.
      return undefined;
    }
  }

  function transact<Result>(work: () => Result): Result {
    assertNotReplaced();
    const result = transaction.immediate(() => {
      // A newer version may have migrated the database since it was opened.
      readFormat(database);
      return work();
    }) as Result;
    ownCommits++;
    // The files may have been replaced during the transaction, and then its write must not be acknowledged.
    assertNotReplaced();
    return result;
  }

  /** Stops at the first failure, as the rest would most likely fail too. Returns the error if it was a lock. */
  function flushDeferred(): unknown {
    clearTimeout(timer);
    timer = undefined;
    for (let work = deferredWrites[0]; work; work = deferredWrites[0]) {
      try {
        transact(work);
        deferredWrites.shift();
      } catch (error) {
        timer = setTimeout(flushDeferred, DEFER_RETRY_MS).unref();
        if (isBusy(error)) return error;
        // Move it to the back, so that a write that always fails does not block the others.
        deferredWrites.push(...deferredWrites.splice(0, 1));
        return;
      }
    }
    hasUrgentWrites = false;
  }

  function transactDurably<Result>(work: () => Result): Result {
    database.run("PRAGMA synchronous = FULL");
    try {
      return transact(work);
    } finally {
      database.run("PRAGMA synchronous = NORMAL");
    }
  }

  function writeNow<Result>(work: () => Result, { durable }: WriteOptions = {}): Result {
    if (isFull) throw createFullError();
    try {
      // Deferred writes go first. Otherwise this one could overtake the end of a turn and find its session busy.
      const locked = hasUrgentWrites && flushDeferred();
      if (locked) throw locked;
      return durable ? transactDurably(work) : transact(work);
    } catch (cause) {
      const error = toStoreError(cause);
      if (error instanceof StoreError && error.busy) error.dataVersion = readVersion();
      throw error;
    }
  }

  return {
    liveness,
    get: <Row>(sql: string, ...parameters: Parameter[]) =>
      (database.query(sql).get(...bind(parameters)) ?? undefined) as Row | undefined,
    all: <Row>(sql: string, ...parameters: Parameter[]) => database.query(sql).all(...bind(parameters)) as Row[],
    run(sql, ...parameters) {
      const { changes, lastInsertRowid } = database.query(sql).run(...bind(parameters));
      return { changes, id: Number(lastInsertRowid) };
    },
    read: <Result>(work: () => Result) =>
      retryWhileBusy(() => {
        assertNotReplaced();
        return transaction.deferred(work) as Result;
      }),
    write: (work, options) => retryWhileBusy(() => writeNow(work, options), options?.signal),
    writeNow,
    flushDeferred(signal) {
      hasUrgentWrites = true;
      return retryWhileBusy(() => writeNow(() => {}), signal);
    },
    deferWrite(work, { neverDrop, canWait } = {}) {
      hasUrgentWrites ||= !canWait;
      if (neverDrop || deferredWrites.length < MAX_DEFERRED_WRITES) deferredWrites.push(work);
      timer ??= setTimeout(flushDeferred, DEFER_DELAY_MS).unref();
    },
    close() {
      // Nothing is left to listen for, so this last attempt may block.
      database.run("PRAGMA busy_timeout = 200");
      flushDeferred();
      clearTimeout(timer);
      close();
      liveness.release();
    },
  };
}

/** A row without its NULL columns, as optional fields are. */
export function omitNulls<Row>(row: object): Row {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)) as Row;
}

/** The owner's id, made once with the database. */
export function readPrincipalId(store: Store): string {
  return store.get<{ principal_id: string }>("SELECT principal_id FROM installation")?.principal_id ?? "";
}

/** Checks every page, because opening the file detects only damage at its start. */
export function assertIntact(store: Store): void {
  if (store.get<{ quick_check: string }>("PRAGMA quick_check(1)")?.quick_check !== "ok") throw createDamagedError();
}
