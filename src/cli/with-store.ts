import { rmSync } from "node:fs";
import { join } from "node:path";
import { OwnerError } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { findHome } from "../config/home.ts";
import { eraseDeletedMessages } from "../sessions/message-index.ts";
import { truncateLog, writeInBatches } from "../store/batches.ts";
import { openStore, type Store } from "../store/database.ts";
import { deleteSession, eraseSessionRow, findSession, listHiddenSessions, type Session } from "../store/sessions.ts";

/** Opens the store for the length of one command, which can read it even if the disk is full. */
export async function withStore<Result>(work: (store: Store) => Promise<Result>): Promise<Result> {
  const store = await openStore(findHome(), { evenIfFull: true });
  try {
    return await work(store);
  } finally {
    store.close();
  }
}

/** Follows a deletion. If a copy stays behind in the write-ahead log, it says so and returns false. */
export async function truncateLogOrWarn(store: Store): Promise<boolean> {
  if (await truncateLog(store)) return true;
  const wal = `${findHome().database}-wal`;
  log(`another program is using the database, so it and ${wal} hold a copy until every such program has closed it.`);
  return false;
}

export const findDefaultPage = (): string => join(findHome().directory, "inspect.html");

/** Erases the sessions that were deleted, by this command or by one that was interrupted, in short transactions. */
export async function eraseDeletedSessions(store: Store): Promise<void> {
  const ids = await store.read(() => listHiddenSessions(store));
  if (ids.length === 0) return;
  rmSync(findDefaultPage(), { force: true });
  const remaining = [...ids];
  await writeInBatches(store, () => {
    const id = remaining.at(-1);
    if (id !== undefined && !eraseSessionRow(store, id)) remaining.pop();
    return id !== undefined;
  });
  await eraseDeletedMessages(store);
  if (await truncateLogOrWarn(store)) await store.write(() => ids.map((id) => deleteSession(store, id)));
}

export function requireSession(store: Store, id: string): Session {
  const session = findSession(store, id);
  if (!session) throw new OwnerError(`There is no session ${id}. \`openprogram sessions list\` shows the ids.`);
  return session;
}
