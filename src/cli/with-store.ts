import { readFileSync, statSync } from "node:fs";
import { findHome, type Home } from "../config/home.ts";
import { log } from "../config/log.ts";
import { openStore, type Store, scrub } from "../store/database.ts";

const SCRUB_ATTEMPTS = 100;
const SCRUB_PAUSE_MS = 30;

/** Not `readToken`, which refuses a file of the wrong mode: that token too must be kept out of the store. */
function tokenOf(home: Home): string | undefined {
  try {
    return readFileSync(home.token, "utf8").trim();
  } catch {
    return undefined;
  }
}

/** Opens the store for the length of one command. */
export async function withStore<Result>(work: (store: Store) => Promise<Result>): Promise<Result> {
  const home = findHome();
  const store = await openStore(home, tokenOf(home));
  try {
    return await work(store);
  } finally {
    store.close();
  }
}

/** Follows a deletion. `scrub` does nothing while another process reads or writes, so this waits for a gap. */
export async function scrubPatiently(store: Store): Promise<void> {
  const wal = `${findHome().database}-wal`;
  for (let attempt = 0; attempt < SCRUB_ATTEMPTS; attempt++) {
    scrub(store);
    if (!statSync(wal, { throwIfNoEntry: false })?.size) return;
    await Bun.sleep(SCRUB_PAUSE_MS);
  }
  log(`another program is using the database, so it and ${wal} hold a copy until every such program has closed it.`);
}
