import { FORMAT_1 } from "./format-1.ts";
import { FORMAT_2_AUDIT } from "./format-2-audit.ts";
import { FORMAT_2_MESSAGE_SEARCH } from "./format-2-message-search.ts";
import { FORMAT_2_NOTES } from "./format-2-notes.ts";
import { FORMAT_2_TURNS } from "./format-2-turns.ts";
import { FORMAT_3_NOTES } from "./format-3-notes.ts";
import { FORMAT_3_SEARCH } from "./format-3-search.ts";
import { FORMAT_3_SESSIONS } from "./format-3-sessions.ts";

/**
 * Migration `n` takes a database from format `n` to format `n + 1`; the format is SQLite's `user_version`.
 * A released migration never changes, so add another. A migration runs at a server's start with the write lock held,
 * and so must take the same short time however much is stored. Indexes are filled later, in short transactions.
 */
export const MIGRATIONS: readonly string[] = [
  FORMAT_1,
  FORMAT_2_AUDIT + FORMAT_2_TURNS + FORMAT_2_MESSAGE_SEARCH + FORMAT_2_NOTES,
  FORMAT_3_SESSIONS + FORMAT_3_NOTES + FORMAT_3_SEARCH,
];
