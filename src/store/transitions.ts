import type { Store } from "./database.ts";

/** One step of a turn's machine: `event` took it to `state`, such as `running.gate`. */
export type Transition = { turnId: number; time: number; event: string; state: string; tool?: string; reason?: string };

/** The only thing that the store prunes. */
export const MOST_TRANSITIONS = 50_000;

/** Gives a function that records a transition off the turn's path, in batches. It never throws. */
export function createRecorder(store: Store): (transition: Transition) => void {
  let open: Transition[] | undefined;

  function startBatch(): Transition[] {
    const batch: Transition[] = [];
    store.writeLater(() => {
      if (open === batch) open = undefined;
      insertTransitions(store, batch);
    });
    return batch;
  }

  return (transition) => {
    open ??= startBatch();
    if (open.length < MOST_TRANSITIONS) open.push(transition);
  };
}

function insertTransitions(store: Store, batch: Transition[]): void {
  for (const { turnId, time, event, state, tool, reason } of batch) {
    // Selecting from `turns` passes over a turn whose session has been deleted since.
    store.run(
      "INSERT INTO transitions (turn_id, time, event, state, tool, reason) SELECT id, ?, ?, ?, ?, ? FROM turns WHERE id = ?",
      time,
      event,
      state,
      tool,
      reason,
      turnId,
    );
  }
  store.run("DELETE FROM transitions WHERE id <= (SELECT max(id) FROM transitions) - ?", MOST_TRANSITIONS);
}
