import type { CancelReason, TurnOutput } from "../../machines/types.ts";
import type { Turn } from "../store/turns.ts";
import { ToolError } from "../tools/result.ts";
import type { LiveTurn } from "./actor.ts";

/** A request, as far as cancellation goes. Once its response is written, `cancel` does nothing. */
export type CancellableRequest = { signal: AbortSignal; cancel(reason: CancelReason): void };

/** The places of turns or tool calls in the map. They count toward `limits.concurrent_requests`. */
export type Slots = Disposable & {
  /** Hands the next slot to a turn, which keeps it until it is done. Disposal frees only the slots that are left. */
  assign(sessionId: string, turn: LiveTurn): void;
};

/** A turn has its `output` once it has ended. One that has none when its caller stops waiting is called pending. */
export type StartedTurn = { turn: Turn; live: LiveTurn; output?: TurnOutput };

/** The turns and tool calls that one connection is running. A request waits on one of them or on several. */
export type ActiveRequests = {
  /** Lets `cancelSession` and `close` reach a request whose turns have not started yet. It takes no slot. */
  track(request: CancellableRequest, sessionIds: unknown[]): Disposable;
  /** Takes `count` slots, or throws if not all of them fit. */
  reserve(request: CancellableRequest, count: number): Slots;
  /** Cancels this connection's turns in the session, and waits for them to stop. Returns false if there is none. */
  cancelSession(sessionId: string): Promise<boolean>;
  /** Resolves once no turn in these sessions is still being cancelled. */
  waitForCancelled(sessionIds: string[]): Promise<void>;
  /** Cancels all that runs and all that would start, and waits for it. Without `grace`, no turn waits for its tool. */
  close(grace: boolean): Promise<void>;
  /** Aborts when the connection closes. */
  closing: AbortSignal;
  /** By session, the pending turn whose ending the caller has not read yet. */
  uncollected: Map<string, StartedTurn>;
  readonly size: number;
};

type Entry = {
  request: CancellableRequest;
  sessionIds: unknown[];
  takesSlot: boolean;
  turn?: LiveTurn;
  ended: PromiseWithResolvers<void>;
};

const isCancelled = ({ request, turn }: Entry): boolean => (turn ? turn.isCancelled() : request.signal.aborted);

/**
 * A turn's machine decides whether a cancel is in time, and anything else can be cancelled until it returns.
 * Cancelling the request cancels its other turns too, unless it was answered: so a pending turn stops alone.
 */
function cancelEntry(entry: Entry, reason: CancelReason): boolean {
  if (isCancelled(entry) || (entry.turn && !entry.turn.cancel(reason))) return false;
  entry.request.cancel(reason);
  return true;
}

export function createActiveRequests(limit: number): ActiveRequests {
  const entries = new Set<Entry>();
  const closing = new AbortController();

  function add(request: CancellableRequest, sessionIds: unknown[], takesSlot: boolean): Entry {
    if (closing.signal.aborted) request.cancel("connection_closed");
    const entry = { request, sessionIds, takesSlot, ended: Promise.withResolvers<void>() };
    entries.add(entry);
    return entry;
  }

  function remove(entry: Entry): void {
    entries.delete(entry);
    entry.ended.resolve();
  }

  async function waitFor(isWanted: (entry: Entry) => unknown): Promise<void> {
    await Promise.all([...entries].filter(isWanted).map(({ ended }) => ended.promise));
  }

  return {
    closing: closing.signal,
    uncollected: new Map(),

    track(request, sessionIds) {
      const entry = add(request, sessionIds, false);
      return { [Symbol.dispose]: () => remove(entry) };
    },

    reserve(request, count) {
      const { signal } = request;
      signal.throwIfAborted();
      // What is being cancelled no longer counts, so that the caller can try again at once.
      if ([...entries].filter((entry) => entry.takesSlot && !isCancelled(entry)).length + count > limit) {
        const message = `At most ${limit} turns and tool calls may run at once. Wait for one to end, or raise limits.concurrent_requests.`;
        throw new ToolError("TOO_MANY_REQUESTS", message);
      }
      const free = Array.from({ length: count }, () => add(request, [], true));
      return {
        assign(sessionId, turn) {
          const entry = Object.assign(free.shift() as Entry, { sessionIds: [sessionId], turn });
          const end = (): void => remove(entry);
          turn.done.then(end, end);
          if (signal.aborted) turn.cancel(signal.reason);
          else signal.addEventListener("abort", () => turn.cancel(signal.reason));
        },
        [Symbol.dispose]: () => free.forEach(remove),
      };
    },

    async cancelSession(sessionId) {
      // A prompt that still waits for the lease must not stand in for the one that holds it, so all are cancelled.
      const stopped = [...entries].filter(
        (entry) => entry.sessionIds.includes(sessionId) && cancelEntry(entry, "prompt_cancel"),
      );
      const requests = new Set(stopped.map(({ request }) => request));
      await waitFor((entry) => requests.has(entry.request) && isCancelled(entry));
      return stopped.length > 0;
    },

    waitForCancelled: (ids) =>
      waitFor(({ turn, sessionIds }) => turn?.isCancelled() && ids.some((id) => sessionIds.includes(id))),

    close(grace) {
      closing.abort();
      for (const entry of entries) cancelEntry(entry, "connection_closed");
      if (!grace) for (const { turn } of entries) turn?.kill();
      return waitFor(() => true);
    },

    get size() {
      return entries.size;
    },
  };
}
