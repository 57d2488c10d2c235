import { auditOrDefer } from "../../store/audit.ts";
import type { Activity } from "../active-requests.ts";
import { createCancelledError } from "../errors.ts";
import type { RequestContext } from "./definition.ts";

/** Runs `work` as an active request. A turn records its own cancellation; what has none is recorded here. */
export function runActive<Output>(
  { services, requests, request, origin }: RequestContext,
  { sessionId, tool }: { sessionId?: string; tool?: string },
  work: (activity: Activity) => Promise<Output>,
): Promise<Output> {
  return requests.run(request, sessionId, (activity) =>
    work(activity).catch((error: unknown) => {
      if (!request.signal.aborted || activity.turn) throw error;
      const session_id = /^mcp_[0-9a-f]{32}$/.test(sessionId ?? "") ? sessionId : undefined;
      auditOrDefer(services.store, {
        ...origin,
        event: "mcp.request.cancelled",
        session_id,
        tool,
        reason: request.signal.reason,
      });
      throw createCancelledError();
    }),
  );
}
