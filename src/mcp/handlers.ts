import { fitJson } from "../base/clip.ts";
import { auditOrDefer, type Origin } from "../store/audit.ts";
import { listSessions } from "../store/sessions.ts";
import type { Services } from "../tools/services.ts";
import { type Content, isToolName } from "../tools/tool.ts";
import type { ActiveRequests, Activity } from "./active-requests.ts";
import { createCancelledError, ProtocolError, toWireError } from "./errors.ts";
import type { Invocation } from "./schemas.ts";
import type { McpRequest } from "./stdio/transport.ts";
import { promptSend } from "./tools/prompt-send.ts";
import { sessionGet } from "./tools/session-get.ts";
import { toolCall } from "./tools/tool-call.ts";

type Result = { content: Content[]; isError: boolean };

const MAX_SESSIONS = 100;

/** Answers a call to one of the six tools. Throws nothing but a `ProtocolError`. */
export async function handle(
  services: Services,
  requests: ActiveRequests,
  request: McpRequest,
  { name, args }: Invocation,
): Promise<Result> {
  const { store } = services;
  const sessionId = "session_id" in args ? args.session_id : undefined;
  const origin: Origin = {
    client_id: services.clientId,
    request_id: typeof request.id === "string" ? request.id.slice(0, 128) : request.id,
  };
  const json = (payload: unknown, isError = false): Result => ({
    content: [{ type: "text", text: fitJson(payload, services.resultBytes) }],
    isError,
  });

  /** Runs `work` as an active request. A turn records its own cancellation; what has none is recorded here. */
  const active = <Output>(tool: string | undefined, work: (activity: Activity) => Promise<Output>): Promise<Output> =>
    requests.run(request, sessionId, (activity) =>
      work(activity).catch((error: unknown) => {
        if (!request.signal.aborted || activity.turn) throw error;
        const session_id = /^mcp_[0-9a-f]{32}$/.test(sessionId ?? "") ? sessionId : undefined;
        auditOrDefer(store, {
          ...origin,
          event: "mcp.request.cancelled",
          session_id,
          tool,
          reason: request.signal.reason,
        });
        throw createCancelledError();
      }),
    );

  try {
    switch (name) {
      case "sessions_list": {
        const sessions = await store.read(() => listSessions(store, MAX_SESSIONS));
        return json(sessions.map(({ id, title, updated_at }) => ({ id, title, updated_at })));
      }
      case "session_get":
        return json(await sessionGet(services, args.session_id));
      case "prompt_send":
        return json(
          await active(undefined, (activity) => promptSend(services, requests, { request, activity, origin }, args)),
        );
      case "prompt_cancel":
        return json({ session_id: args.session_id, cancelled: await requests.cancelTurn(args.session_id) });
      case "tools_list":
        return json(
          (await services.registry.listOffered()).map(({ name, description, inputSchema }) => ({
            name,
            description,
            inputSchema,
          })),
        );
      case "tool_call": {
        const tool = isToolName(args.name) ? args.name : undefined;
        const { content, isError } = await active(tool, () =>
          toolCall(services, request, origin, args.name, args.arguments ?? {}),
        );
        return { content, isError };
      }
    }
  } catch (error) {
    const failure = toWireError(error, sessionId);
    if (failure instanceof ProtocolError) throw failure;
    return json(failure.payload, true);
  }
}
