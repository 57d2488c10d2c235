import type { CancelReason } from "../../machines/turn.ts";
import type { LiveTurn } from "../turn/actor.ts";
import { ToolFailure } from "./errors.ts";
import type { McpRequest } from "./stdio/transport.ts";

/** A `prompt_send` or a `tool_call` that this connection is running. A prompt has a turn once it holds the lease. */
export type Activity = { sessionId?: string; turn?: LiveTurn; done: Promise<void> };

export type ActiveRequests = {
  /** Runs `work` with the request in the map. This is the only way in, and the only way out. */
  run<Result>(
    request: McpRequest,
    sessionId: string | undefined,
    work: (activity: Activity) => Promise<Result>,
  ): Promise<Result>;
  /** Cancels this connection's prompts in the session, and waits for them to stop. False if there is none. */
  cancelTurn(sessionId: string): Promise<boolean>;
  /** The end of a turn in the session that is being cancelled, if there is one. */
  cancelling(sessionId: string): Promise<void> | undefined;
  /** Cancels all that runs and all that would start. Without `grace`, no turn waits for its tool to stop. */
  close(grace: boolean): void;
  readonly size: number;
};

export function createActiveRequests(limit: number): ActiveRequests {
  const active = new Map<McpRequest, Activity>();
  let closed = false;

  const live = (): [McpRequest, Activity][] => [...active].filter(([request]) => !request.signal.aborted);

  /** A turn's machine decides whether a cancel is in time. Anything else can be cancelled until it returns. */
  function cancel(request: McpRequest, { turn }: Activity, reason: CancelReason): boolean {
    if (turn && !turn.cancel(reason)) return false;
    request.cancel(reason);
    return true;
  }

  return {
    async run(request, sessionId, work) {
      if (closed) request.cancel("connection_closed");
      if (!request.signal.aborted && active.size >= limit && live().length >= limit) {
        const error = `${limit} turns and tool calls are running. Wait for one to end, or raise limits.concurrent_requests.`;
        throw new ToolFailure({ error, reason_code: "TOO_MANY_REQUESTS", session_id: sessionId });
      }
      const done = Promise.withResolvers<void>();
      const activity: Activity = { sessionId, done: done.promise };
      active.set(request, activity);
      request.signal.addEventListener("abort", () => activity.turn?.cancel(request.signal.reason));
      try {
        return await work(activity);
      } finally {
        active.delete(request);
        done.resolve();
      }
    },

    async cancelTurn(sessionId) {
      // All of them: a prompt that still waits for the lease must not stand in for the one that holds it.
      const stopped = live().filter(
        ([request, activity]) => activity.sessionId === sessionId && cancel(request, activity, "prompt_cancel"),
      );
      await Promise.all(stopped.map(([, { done }]) => done));
      return stopped.length > 0;
    },

    cancelling: (sessionId) =>
      [...active].find(
        ([request, activity]) => request.signal.aborted && activity.turn && activity.sessionId === sessionId,
      )?.[1].done,

    close(grace) {
      closed = true;
      for (const [request, activity] of active) {
        cancel(request, activity, "connection_closed");
        if (!grace) activity.turn?.kill();
      }
    },

    get size() {
      return active.size;
    },
  };
}
