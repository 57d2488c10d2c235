// The search process. It holds the model, does the jobs that it is sent one at a time, and ends when its input does.
import { getPriority, setPriority } from "node:os";
import { getErrorMessage } from "../../base/errors.ts";
import { findHome } from "../../config/home.ts";
import { createReader } from "../../search/indexes.ts";
import { openStore } from "../../store/database.ts";
import { StoreError } from "../../store/errors.ts";
import { searchNotes } from "../search/search.ts";
import type { Job, Reply } from "../search-process.ts";
import { claimBackgroundIndexing, createIndexer } from "./indexer.ts";
import { embed } from "./model.ts";
import { createMeaningRanker } from "./rank.ts";

/**
 * A search first embeds this much of the newest text, which takes a second or two, and leaves the rest to the
 * background. It counts text and not time, so that a busy machine finds what an idle one would.
 */
const CATCH_UP_CHARACTERS = 3000;

const LOWEST_PRIORITY = 19;

const store = await openStore(findHome());
const rankByMeaning = createMeaningRanker(store, embed);
const indexNotes = createIndexer(store, embed);

async function run(job: Job): Promise<number[]> {
  if (job.type === "search") {
    await indexNotes(CATCH_UP_CHARACTERS).catch((error: unknown) => {
      // A store that cannot be written can still be searched.
      if (!(error instanceof StoreError)) throw error;
    });
    return searchNotes(createReader(store), job.request, rankByMeaning);
  }
  if (job.inBackground) {
    if (!(await store.write(() => claimBackgroundIndexing(store)))) return [];
    // A process cannot raise its priority again, which is why one that searches never gets this job.
    setPriority(Math.min(getPriority() + 10, LOWEST_PRIORITY));
  }
  await indexNotes(Infinity);
  return [];
}

const reply = (message: Reply): void => void process.send?.(message);

let queue = Promise.resolve();
process.on("message", (job: Job) => {
  queue = queue
    .then(() => run(job))
    .then(
      (hits) => reply({ hits }),
      (error: unknown) => reply({ error: getErrorMessage(error) }),
    );
});

await Bun.stdin.text();
store.close();
process.exit(0);
