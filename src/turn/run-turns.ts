import type { TurnOutput } from "../../machines/types.ts";
import { raceAbort } from "../base/async.ts";
import type { Caller } from "../policy/authority.ts";
import { auditOrDefer, type Origin } from "../store/audit.ts";
import { now } from "../store/clock.ts";
import { createSession, findSession, type Session } from "../store/sessions.ts";
import { openTurn, type Turn } from "../store/turns.ts";
import type { TurnAnswer, TurnOrder } from "../tools/tool.ts";
import { type ActiveRequests, type CancellableRequest, RequestRefused } from "./active-requests.ts";
import type { LiveTurn } from "./actor.ts";
import type { Reporter, TurnServices } from "./effects.ts";

/** A request that may start turns. `receivedAt` is in Unix seconds. */
export type TurnRequest = {
  services: TurnServices;
  caller: Caller;
  requests: ActiveRequests;
  request: CancellableRequest & { receivedAt: number };
  origin: Origin;
};

/** A request's progress. Each of several turns gets a reporter of its own, whose messages start with its label. */
export type TurnProgress = Reporter & { withLabel(label: string): Reporter; startHeartbeat(): void };

/** The request was cancelled, and that is already on the audit log. */
export class RequestCancelled extends Error {}

const PENDING_TEXT =
  "The agent is still working. Call session_get with this session_id to wait for its answer. Do not send the prompt again.";

/** Runs `work`, and records the request's cancellation if that ends it. A turn records its own. */
export async function recordIfCancelled<Result>(
  { services, request, origin }: TurnRequest,
  details: { session_id?: string; tool?: string },
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!request.signal.aborted || error instanceof RequestCancelled) throw error;
    auditOrDefer(services.store, {
      ...origin,
      ...details,
      event: "mcp.request.cancelled",
      reason: request.signal.reason,
    });
    throw new RequestCancelled();
  }
}

function findOrCreateSessions({ store }: TurnServices, { sessionId, agents }: TurnOrder): Session[] {
  if (sessionId === undefined) return agents.map((agent) => createSession(store, { agent, source: "mcp" }));
  const session = findSession(store, sessionId);
  if (session) return [session];
  const message = "session_id names no session. Take one from sessions_list, or omit it to start one.";
  throw new RequestRefused("UNKNOWN_SESSION", message);
}

/** Takes each session's lease and stores the prompt. It runs in one transaction, so either all turns open or none. */
function openTurns({ services, caller, request, origin }: TurnRequest, order: TurnOrder): Turn[] {
  const turns: Turn[] = [];
  for (const session of findOrCreateSessions(services, order)) {
    const turn = openTurn(services.store, session, order.prompt, origin, caller.authority, {
      attachments: order.attachments,
      model: services.config.agents[session.agent]?.model,
      requestedAt: request.receivedAt,
      firstTurnId: turns[0]?.id,
    });
    if (!turn)
      throw new RequestRefused(
        "SESSION_BUSY",
        "The session has a live turn. Wait for it to end, or start another session.",
      );
    turns.push(turn);
  }
  return turns;
}

/** The machine and its effects are a tenth of a server's start, and the handshake does not need them. */
export const loadMachine = (): Promise<typeof import("./start-machine.ts")> => import("./start-machine.ts");

async function startTurns(context: TurnRequest, order: TurnOrder, progress: TurnProgress): Promise<[Turn, LiveTurn][]> {
  const { services, caller, requests, request } = context;
  const { sessionId, agents } = order;
  const slots = requests.reserve(request, sessionId === undefined ? agents.length : 1, sessionId);
  try {
    const { startMachine } = await loadMachine();
    // Whoever has just cancelled a turn and tries again should not be told that the session is busy.
    const cancelling = sessionId !== undefined && requests.findCancelling(sessionId);
    if (cancelling) await raceAbort(request.signal, cancelling);
    const turns = await services.store.write(() => openTurns(context, order), { signal: request.signal });
    for (const turn of turns) progress.say(`session ${turn.origin.session_id}`);
    progress.startHeartbeat();
    return turns.map((turn, index) => {
      const reporter = turns.length > 1 ? progress.withLabel(turn.agent) : progress;
      const live = startMachine(services, caller, turn, reporter);
      slots[index]?.assign(turn.origin.session_id, live);
      return [turn, live];
    });
  } finally {
    for (const slot of slots) slot.release();
  }
}

/** Waits for every turn to end, or for the caller's waiting time. A turn that is still running has no output. */
async function waitForOutputs(
  { caller, request }: TurnRequest,
  turns: LiveTurn[],
): Promise<(TurnOutput | undefined)[]> {
  const outputs = new Map<LiveTurn, TurnOutput>();
  const allDone = Promise.all(turns.map(async (turn) => outputs.set(turn, await turn.done)));
  const timeUp = Promise.withResolvers<void>();
  const waitMs = (request.receivedAt + caller.waitSeconds - now()) * 1000;
  const timer = caller.waitSeconds > 0 ? setTimeout(timeUp.resolve, Math.max(0, waitMs)) : undefined;
  await Promise.race([allDone, timeUp.promise]).finally(() => clearTimeout(timer));
  return turns.map((turn) => outputs.get(turn));
}

function toAnswer({ agent, model, origin: { session_id } }: Turn, output: TurnOutput | undefined): TurnAnswer {
  const answer = { agent, model: model ?? null, session_id, text: PENDING_TEXT, assistant_msg_id: "", failed: false };
  if (!output) return { ...answer, pending: true };
  if (output.outcome === "cancelled") throw new RequestCancelled();
  if (output.outcome === "unsaved") {
    const { message, text: unsaved } = output;
    const text = unsaved === undefined ? message : `${message}\n\nThis answer was not saved:\n${unsaved}`;
    return { ...answer, text, failed: true, storeError: { error: message, text: unsaved } };
  }
  const failed = output.outcome === "failed";
  const storeError = failed && output.code === "STORE_UNAVAILABLE" ? { error: output.text } : undefined;
  return { ...answer, text: output.text, assistant_msg_id: output.messageId, failed, storeError };
}

/**
 * Runs one turn for each agent of the order at once, or one turn in its session, and returns the answers in that order.
 * It throws `RequestRefused` if no turn could start, and `RequestCancelled` once a cancel has stopped them.
 */
export async function runTurns(context: TurnRequest, order: TurnOrder, progress: TurnProgress): Promise<TurnAnswer[]> {
  const { requests, request } = context;
  // An id that is not in our form is the caller's free text, which the audit log never holds.
  const session_id = order.sessionId?.match(/^mcp_[0-9a-f]{32}$/)?.[0];
  const started = await recordIfCancelled(context, { session_id }, () => startTurns(context, order, progress));
  const outputs = await waitForOutputs(
    context,
    started.map(([, live]) => live),
  );
  const answers = started.map(([turn], index) => toAnswer(turn, outputs[index]));
  if (outputs.includes(undefined)) await progress.flush();
  if (request.signal.aborted) throw new RequestCancelled();

  for (const [index, [{ id, origin }]] of started.entries()) {
    if (outputs[index]) continue;
    requests.uncollected.set(origin.session_id, id);
    // A cancel can still take the pending result back before it is written, and then there is nothing to collect.
    request.signal.addEventListener("abort", () => requests.uncollected.delete(origin.session_id));
  }
  return answers;
}
