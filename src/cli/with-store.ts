import { OwnerError } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { findHome } from "../config/home.ts";
import { openStore, type Store, truncateLog } from "../store/database.ts";
import { findSession, type Session } from "../store/sessions.ts";

/** Opens the store for the length of one command, which can read it even if the disk is full. */
export async function withStore<Result>(work: (store: Store) => Promise<Result>): Promise<Result> {
  const store = await openStore(findHome(), { evenIfFull: true });
  try {
    return await work(store);
  } finally {
    store.close();
  }
}

/** Follows a deletion, and says so if a copy stays behind. */
export async function truncateLogOrWarn(store: Store): Promise<void> {
  if (await truncateLog(store)) return;
  const wal = `${findHome().database}-wal`;
  log(`another program is using the database, so it and ${wal} hold a copy until every such program has closed it.`);
}

export function requireSession(store: Store, id: string): Session {
  const session = findSession(store, id);
  if (!session) throw new OwnerError(`There is no session ${id}. \`openprogram sessions list\` shows the ids.`);
  return session;
}
