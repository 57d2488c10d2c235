import type { Store } from "./database.ts";

/** The owner's id, made once with the database. */
export function readPrincipalId(store: Store): string {
  return store.get<{ principal_id: string }>("SELECT principal_id FROM installation")?.principal_id ?? "";
}
