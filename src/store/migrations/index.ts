import { FORMAT_1 } from "./format-1.ts";
import { FORMAT_2 } from "./format-2.ts";
import { FORMAT_3 } from "./format-3.ts";

/**
 * Migration `n` takes a database from format `n` to format `n + 1`; the format is SQLite's `user_version`.
 * A released migration never changes, so add another. A client waits for it at a server's start, so it may take only
 * seconds, even with 200,000 turns. Search indexes are filled later, in short transactions.
 */
export const MIGRATIONS: readonly string[] = [FORMAT_1, FORMAT_2, FORMAT_3];
