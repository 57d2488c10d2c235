import { readFileSync } from "node:fs";
import { findHome, type Home } from "../config/home.ts";
import { openStore, type Store } from "../store/database.ts";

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
