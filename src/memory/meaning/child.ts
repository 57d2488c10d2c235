// The search process. It holds the model, answers a JSON line for each that it reads, and ends when its input does.
import { getErrorMessage } from "../../base/errors.ts";
import { findHome } from "../../config/home.ts";
import { openStore } from "../../store/database.ts";
import { StoreError } from "../../store/errors.ts";
import type { Reader } from "../search/reader.ts";
import { searchNotes } from "../search/search.ts";
import type { ChildReply, ChildRequest } from "../search-process.ts";
import { createIndexer } from "./indexer.ts";
import { createMeaningRanker } from "./rank.ts";

/** A search waits this long for new notes to get their vectors. A larger backlog is worked off in the background. */
const CATCH_UP_MS = 1500;

const store = await openStore(findHome());
const indexNotes = createIndexer(store);
const rankByMeaning = createMeaningRanker(store);
let catchingUp: Promise<unknown> | undefined;

function catchUp(): Promise<unknown> {
  if (catchingUp) return catchingUp;
  const indexing = indexNotes()
    .catch((error: unknown) => {
      // A store that cannot be written can still be searched, and the next search tries again.
      if (!(error instanceof StoreError)) throw error;
    })
    .finally(() => {
      catchingUp = undefined;
    });
  catchingUp = Promise.race([indexing, Bun.sleep(CATCH_UP_MS)]);
  return catchingUp;
}

/** This process has nothing more urgent than a search, so its reader never yields to the indexer. */
const read: Reader = (step) => store.read(() => step(store));

async function answer({ id, search }: ChildRequest): Promise<ChildReply> {
  try {
    await (search ? catchUp() : indexNotes());
    return { id, hits: search ? await searchNotes(read, search, rankByMeaning) : [] };
  } catch (error) {
    return { id, error: getErrorMessage(error) };
  }
}

for await (const line of console) {
  if (line) void answer(JSON.parse(line)).then((reply) => console.log(JSON.stringify(reply)));
}
store.close();
process.exit(0);
