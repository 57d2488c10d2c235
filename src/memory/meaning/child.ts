// The search process. It holds the model, answers a JSON line for each that it reads, and ends when its input does.
import { getErrorMessage } from "../../base/errors.ts";
import { findHome } from "../../config/home.ts";
import type { Reader } from "../../search/indexes.ts";
import { openStore } from "../../store/database.ts";
import { StoreError } from "../../store/errors.ts";
import { searchNotes } from "../search/search.ts";
import type { ChildReply, ChildRequest } from "../search-process.ts";
import { createIndexer } from "./indexer.ts";
import { createMeaningRanker } from "./rank.ts";

/**
 * A search waits until this much new text has its vectors, which takes a second or two. The rest follows in the
 * background. It counts text and not time, so that a busy machine finds what an idle one would.
 */
const CATCH_UP_CHARACTERS = 3000;

let catchUpState: { charactersLeft: number; ready: PromiseWithResolvers<void> } | undefined;

const store = await openStore(findHome());
const rankByMeaning = createMeaningRanker(store);
const indexNotes = createIndexer(store, (characters) => {
  if (!catchUpState) return;
  catchUpState.charactersLeft -= characters;
  if (catchUpState.charactersLeft <= 0) catchUpState.ready.resolve();
});

function catchUp(): Promise<void> {
  if (catchUpState) return catchUpState.ready.promise;
  const ready = Promise.withResolvers<void>();
  catchUpState = { charactersLeft: CATCH_UP_CHARACTERS, ready };
  void indexNotes()
    .finally(() => {
      catchUpState = undefined;
    })
    // A store that cannot be written can still be searched, and the next search tries again.
    .then(ready.resolve, (error: unknown) => (error instanceof StoreError ? ready.resolve() : ready.reject(error)));
  return ready.promise;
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
