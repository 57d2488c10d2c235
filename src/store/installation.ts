import type { Store } from "./database.ts";
import { createDamagedError } from "./errors.ts";

/** The owner's id, made once with the database. */
export function readPrincipalId(store: Store): string {
  return store.get<{ principal_id: string }>("SELECT principal_id FROM installation")?.principal_id ?? "";
}

/** Checks every page, because opening the file detects only damage at its start. */
export function assertIntact(store: Store): void {
  if (store.get<{ quick_check: string }>("PRAGMA quick_check(1)")?.quick_check !== "ok") throw createDamagedError();
}
