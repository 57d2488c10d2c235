import { getErrorMessage } from "../../../base/errors.ts";
import type { Home } from "../../../config/home.ts";
import type { Config } from "../../../config/schema.ts";
import { countUnindexed } from "../../../memory/indexing.ts";
import { findNote, formatNoteId } from "../../../memory/notes.ts";
import { explainWordsOnly, startSearchProcess } from "../../../memory/search-process.ts";
import { redactSecrets } from "../../../policy/secrets.ts";
import { selectIds } from "../../../search/indexes.ts";
import type { Store } from "../../../store/database.ts";
import { type Finding, formatCount } from "../../output.ts";
import { registerKeys } from "../memory/arguments.ts";

/** A search indexes about this many new notes before it answers, so fewer are not worth a remark. */
const SMALL_BACKLOG = 20;
const MAX_NAMED_NOTES = 100;

/** Says how notes are searched. If that is by meaning, it tries a search, which loads the model if there are notes. */
async function checkSearch(home: Home, config: Config, store: Store): Promise<Finding[]> {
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

async function checkSecrets(store: Store): Promise<Finding[]> {
  registerKeys();
  const holdsSecret = (id: number): boolean =>
    redactSecrets(findNote(store, id, { whole: true })?.text ?? "").count > 0;
  const ids = await store.read(() =>
    selectIds(store, "SELECT id FROM notes WHERE scanned IS NULL").filter(holdsSecret),
  );
  if (ids.length === 0) return [];
  const names = ids.slice(0, MAX_NAMED_NOTES).map(formatNoteId).join(" ") + (ids.length > MAX_NAMED_NOTES ? " …" : "");
  const fix =
    "Clients and models get each redacted, but `memory export` and backups have it whole. `memory forget` erases one.";
  return [
    ["note", "memory", `An earlier release stored a secret in ${formatCount(ids.length, "note")}: ${names}\n${fix}`],
  ];
}

export async function checkMemory(home: Home, config: Config, store: Store): Promise<Finding[]> {
  return [...(await checkSearch(home, config, store)), ...(await checkSecrets(store))];
}
