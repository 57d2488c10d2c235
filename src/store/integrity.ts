import type { Store } from "./database.ts";
import { StoreError } from "./faults.ts";

/** Reads every page, as opening the file finds only the damage at its start. */
export function assertIntact(store: Store): void {
  if (store.get<{ quick_check: string }>("PRAGMA quick_check(1)")?.quick_check !== "ok")
    throw new StoreError("openprogram.db is damaged. Restore it from a backup, or move it away to start afresh.");
}
