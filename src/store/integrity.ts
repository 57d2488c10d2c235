import type { Store } from "./database.ts";
import { createDamagedError } from "./errors.ts";

/** Checks every page, because opening the file detects only damage at its start. */
export function assertIntact(store: Store): void {
  if (store.get<{ quick_check: string }>("PRAGMA quick_check(1)")?.quick_check !== "ok") throw createDamagedError();
}
