import type { CancelReason } from "../../machines/types.ts";
import type { LiveTurn } from "./actor.ts";

/** A request, as far as cancellation goes. Once its response is written, `cancel` does nothing. */
export type CancellableRequest = { signal: AbortSignal; cancel(reason: CancelReason): void };

/** The place of one turn or one tool call in the map. It counts toward `limits.concurrent_requests`. */
export type Slot = {
  /** Hands the slot to a turn, which keeps it until it is done, even after its request has been answered. */
  assign(sessionId: string, turn: LiveTurn): void;
  /** Frees a slot that was not handed to a turn. */
  release(): void;
};

/** The turns and tool calls that one connection is running. A request waits on one of them or on several. */
export type ActiveRequests = {
  /** Takes `count` slots, or throws if not all of them fit. With a `sessionId`, `cancelSession` can already reach them. */
  reserve(request: CancellableRequest, count: number, sessionId?: string): Slot[];
  /** Cancels this connection's turns in the session, and waits for them to stop. Returns false if there is none. */
  cancelSession(sessionId: string): Promise<boolean>;
  /** The end of a turn in the session that is being cancelled, if there is one. */
  findCancelling(sessionId: string): Promise<void> | undefined;
  /** Cancels all that runs and all that would start, and waits for it. Without `grace`, no turn waits for its tool. */
  close(grace: boolean): Promise<void>;
  /** Aborts when the connection closes. */
  closing: AbortSignal;
  /** By session, the turn that was answered as pending and whose ending the caller has not read yet. */
  uncollected: Map<string, number>;
  readonly size: number;
};

/** Why no turn or tool call was started. The message is fit for the caller. */
export class RequestRefused extends Error {
  constructor(
    readonly code: "TOO_MANY_REQUESTS" | "SESSION_BUSY" | "UNKNOWN_SESSION",
    message: string,
  ) {
    super(message);
  }
}

type Entry = { request: CancellableRequest; sessionId?: string; turn?: LiveTurn; ended: Promise<void> };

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

  function createSlot(request: CancellableRequest, sessionId?: string): Slot {
    const ended = Promise.withResolvers<void>();
    const entry: Entry = { request, sessionId, ended: ended.promise };
    const cancelTurn = (): unknown => entry.turn?.cancel(request.signal.reason);
    const remove = (): void => {
      entries.delete(entry);
      ended.resolve();
    };
    entries.add(entry);
    request.signal.addEventListener("abort", cancelTurn);
    return {
      assign(sessionId, turn) {
        Object.assign(entry, { sessionId, turn });
        turn.done.then(remove, remove);
        if (request.signal.aborted) cancelTurn();
      },
      release() {
        if (!entry.turn) remove();
      },
    };
  }

  const waitFor = async (ending: Entry[]): Promise<void> => void (await Promise.all(ending.map(({ ended }) => ended)));

  return {
    closing: closing.signal,
    uncollected: new Map(),

    reserve(request, count, sessionId) {
      if (closing.signal.aborted) request.cancel("connection_closed");
      request.signal.throwIfAborted();
      // What is being cancelled no longer counts, so that the caller can try again at once.
      const fits =
        entries.size + count <= limit || [...entries].filter((entry) => !isCancelled(entry)).length + count <= limit;
      if (fits) return Array.from({ length: count }, () => createSlot(request, sessionId));
      const message = `At most ${limit} turns and tool calls may run at once. Wait for one to end, or raise limits.concurrent_requests.`;
      throw new RequestRefused("TOO_MANY_REQUESTS", message);
    },

    async cancelSession(sessionId) {
      // A prompt that still waits for the lease must not stand in for the one that holds it, so all are cancelled.
      const stopped = [...entries].filter(
        (entry) => entry.sessionId === sessionId && cancelEntry(entry, "prompt_cancel"),
      );
      const requests = new Set(stopped.map(({ request }) => request));
      await waitFor([...entries].filter((entry) => requests.has(entry.request) && isCancelled(entry)));
      return stopped.length > 0;
    },

    findCancelling: (sessionId) =>
      entries.values().find((entry) => entry.sessionId === sessionId && entry.turn?.isCancelled())?.ended,

    close(grace) {
      closing.abort();
      for (const entry of entries) cancelEntry(entry, "connection_closed");
      if (!grace) for (const { turn } of entries) turn?.kill();
      return waitFor([...entries]);
    },

    get size() {
      return entries.size;
    },
  };
}
