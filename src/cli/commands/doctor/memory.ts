import { getErrorMessage } from "../../../base/errors.ts";
import type { Home } from "../../../config/home.ts";
import type { Config } from "../../../config/schema.ts";
import { countUnindexed } from "../../../memory/indexing.ts";
import { explainWordsOnly, startSearchProcess } from "../../../memory/search-process.ts";
import type { Store } from "../../../store/database.ts";
import type { Finding } from "../../output.ts";
import { formatCount } from "../../output.ts";

/** A search indexes about this many new notes before it answers, so fewer are not worth a remark. */
const SMALL_BACKLOG = 20;

/** Says how notes are searched. If that is by meaning, it tries a search, which loads the model if there are notes. */
export async function checkMemory(home: Home, config: Config, store: Store): Promise<Finding[]> {
  const reason = explainWordsOnly(config);
  if (reason) return [["note", "memory", `Search is by words alone: ${reason}`]];
  try {
    await using child = startSearchProcess(home);
    await child.search({ query: "a trial search", scopes: undefined, limit: 1 });
  } catch (error) {
    const fix = "Reinstall openprogram-mcp, or run `openprogram config set memory.semantic false`.";
    return [["failed", "memory", `Search by meaning failed: ${getErrorMessage(error)}\n${fix}`]];
  }
  const backlog = await store.read(() => countUnindexed(store));
  if (backlog <= SMALL_BACKLOG) return [["ok", "memory", "Search is by words and by meaning."]];
  const waiting = `${formatCount(backlog, "note")} cannot be found by meaning yet.`;
  return [["note", "memory", `${waiting} Run \`openprogram memory index\`.`]];
}
