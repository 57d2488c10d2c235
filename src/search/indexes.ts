// Reading and upkeep of the FTS5 indexes of notes and messages. Nothing can interrupt a statement, so each is kept short.
import { createPacer } from "../base/async.ts";
import { writeInBatches } from "../store/batches.ts";
import type { Store } from "../store/database.ts";

/** One statement returns at most this many matches. */
export const MATCHES_PER_READ = 4000;

/** One step of a merge writes about this many pages of an index. */
const MERGE_PAGES = 50;

const MAX_REPEATS = 8;

const TOKENS = { words: /([\p{L}\p{N}]+)/gu, trigrams: /(?=(...))/gsu };

/** Runs one short step of a search. Between steps, pings and cancels get their turn. */
export type Reader = <Result>(step: (store: Store) => Result) => Promise<Result>;

export function createReader(store: Store, signal?: AbortSignal): Reader {
  const pace = createPacer(signal);
  return async (step) => {
    await pace();
    return store.read(() => step(store));
  };
}

/**
 * Quotes a phrase, so that nothing in it is taken for syntax. FTS5 walks all of a token's positions each time that
 * a phrase has it, which is quadratic on `aaaa…`, so the phrase ends where one token has come too often.
 */
export function quotePhrase(phrase: string, tokens: keyof typeof TOKENS): string {
  const counts = new Map<string | undefined, number>();
  const excess = phrase.matchAll(TOKENS[tokens]).find(([, token]) => {
    counts.set(token, (counts.get(token) ?? 0) + 1);
    return counts.get(token) === MAX_REPEATS + 1;
  });
  return `"${phrase.slice(0, excess?.index).replaceAll('"', '""')}"`;
}

/** An FTS5 expression for any of these phrases of words. A final `*` makes a prefix. */
export const matchAny = (phrases: string[]): string =>
  phrases.map((phrase) => quotePhrase(phrase, "words").replace(/\*"$/, '"*')).join(" OR ");

/** The `id` column of a query. It comes as one JSON array, which is several times quicker than a row for each. */
export function selectIds(store: Store, select: string, ...parameters: (string | number | undefined)[]): number[] {
  const row = store.get<{ ids: string }>(`SELECT json_group_array(id) AS ids FROM (${select})`, ...parameters);
  return JSON.parse(row?.ids ?? "[]");
}

/** The rows of an index that match an FTS5 expression, in ascending order. */
export async function findMatches(read: Reader, index: string, match: string): Promise<number[]> {
  const select = `SELECT rowid AS id FROM ${index} WHERE ${index} MATCH ? AND rowid > CAST(? AS INTEGER)
    ORDER BY rowid LIMIT ${MATCHES_PER_READ}`;
  const ids: number[] = [];
  for (let more = match !== ""; more; ) {
    const page = await read((store) => selectIds(store, select, match, ids.at(-1) ?? 0));
    ids.push(...page);
    more = page.length === MATCHES_PER_READ;
  }
  return ids;
}

/** A word's inverse document frequency, which is above 0 even if every row holds it. */
export const weighByRarity = (holders: number, total: number): number =>
  Math.log((Math.max(total, holders) + 1) / (holders + 0.5));

/** FTS5 only marks a row as deleted, and its words stay in the file until the whole index is merged. This merges it. */
export async function purgeIndex(store: Store, index: string): Promise<void> {
  // With the default of 4, two or three segments that others add meanwhile would make FTS5 see nothing to merge.
  await store.write(() => store.run(`INSERT INTO ${index} (${index}, rank) VALUES ('usermerge', 2)`));
  const countChanges = (): number => store.get<{ count: number }>("SELECT total_changes() AS count")?.count ?? 0;
  // A negative number of pages starts a merge of all segments, and a positive one continues it.
  let pages = -MERGE_PAGES;
  await writeInBatches(store, () => {
    const before = countChanges();
    store.run(`INSERT INTO ${index} (${index}, rank) VALUES ('merge', ?)`, pages);
    pages = MERGE_PAGES;
    // A step that wrote fewer pages than it was allowed has reached the end.
    return countChanges() - before >= MERGE_PAGES;
  });
}
