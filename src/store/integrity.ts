import type { Store } from "./database.ts";
import { createDamagedError } from "./errors.ts";

/** Reads every page, as opening the file finds only the damage at its start. */
export function assertIntact(store: Store): void {
  if (store.get<{ quick_check: string }>("PRAGMA quick_check(1)")?.quick_check !== "ok") throw createDamagedError();
}
