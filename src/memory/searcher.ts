import { raceAbort } from "../base/async.ts";
import { getErrorMessage } from "../base/errors.ts";
import { log } from "../base/log.ts";
import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import { createReader } from "../search/indexes.ts";
import type { Store } from "../store/database.ts";
import { StoreError } from "../store/errors.ts";
import { countUnindexed } from "./indexing.ts";
import { isIndexingInBackground } from "./meaning/indexer.ts";
import { type SearchRequest, searchNotes } from "./search/search.ts";
import { explainWordsOnly, type SearchProcess, startSearchProcess } from "./search-process.ts";
import { refoldOldNotes } from "./upkeep.ts";

export type Searcher = AsyncDisposable & {
  /** The ids of the best notes. */
  search(request: SearchRequest, signal?: AbortSignal): Promise<number[]>;
};

const IDLE_MS = 120_000;

/** The first search after an upgrade waits for the index. It must still answer before the call times out. */
const REFOLD_MS = 20_000;

/** Searches in a search process, which starts on first need and ends when idle. Without one, it searches by words. */
export function createSearcher(home: Home, config: Config, store: Store, idleMs = IDLE_MS): Searcher {
  const usesModel = explainWordsOnly(config) === undefined;
  let child: SearchProcess | undefined;
  let indexer: SearchProcess | undefined;
  let idleTimer: Timer | undefined;

  /** Starts a second process for the notes that a search left without vectors, unless some server has one. */
  async function indexInBackground(): Promise<void> {
    const isNeeded = await store.read(() => countUnindexed(store) > 0 && !isIndexingInBackground(store));
    if (!isNeeded || (indexer && !indexer.hasEnded())) return;
    const started = startSearchProcess(home);
    indexer = started;
    void started
      .index(true)
      .catch((error: unknown) => started.hasEnded() || log(`indexing stopped: ${getErrorMessage(error)}`))
      .finally(started[Symbol.asyncDispose]);
  }

  async function searchByMeaning(
    request: SearchRequest,
    signal: AbortSignal,
    mayRetry = true,
  ): Promise<number[] | undefined> {
    clearTimeout(idleTimer);
    const running = child?.hasEnded() ? undefined : child;
    try {
      child = running ?? startSearchProcess(home);
      const hits = await raceAbort(signal, child.search(request));
      await indexInBackground();
      return hits;
    } catch (error) {
      signal.throwIfAborted();
      // A process that has died since an earlier search is no sign that a new one would.
      if (running?.hasEnded() && mayRetry) return searchByMeaning(request, signal, false);
      log(`this search is by words alone: ${getErrorMessage(error)}`);
      return undefined;
    } finally {
      clearTimeout(idleTimer);
      idleTimer = setTimeout(() => child?.[Symbol.asyncDispose](), idleMs).unref();
    }
  }

  return {
    async search(request, signal = new AbortController().signal) {
      await refoldOldNotes(store, REFOLD_MS, signal).catch((error: unknown) => {
        // A store that cannot be written, as on a full disk, is searched with the index that it has.
        if (!(error instanceof StoreError)) throw error;
      });
      signal.throwIfAborted();
      const hits = usesModel ? await searchByMeaning(request, signal) : undefined;
      return hits ?? searchNotes(createReader(store, signal), request);
    },
    async [Symbol.asyncDispose]() {
      clearTimeout(idleTimer);
      await Promise.all([child, indexer].map((each) => each?.[Symbol.asyncDispose]()));
    },
  };
}
