import { now, raceAbort } from "../base/async.ts";
import type { Caller, Project } from "../policy/authority.ts";
import type { Attachment } from "../store/attachments.ts";
import { auditOrDefer, type Origin } from "../store/audit.ts";
import { adoptProject, createSession, type Session } from "../store/sessions.ts";
import { openTurn, type Turn } from "../store/turns.ts";
import { ToolError } from "../tools/result.ts";
import type { ActiveRequests, CancellableRequest, Slots, StartedTurn } from "./active-requests.ts";
import type { Reporter, TurnServices } from "./effects.ts";
import { describeChangedFiles, findSessionProject, inProject, requireSession } from "./sessions.ts";

/** A request that may start turns. `signal` is its own, and `receivedAt` is by `performance.now()`. */
export type TurnRequest = {
  services: TurnServices;
  caller: Caller;
  requests: ActiveRequests;
  request: CancellableRequest & { receivedAt: number };
  signal: AbortSignal;
  origin: Origin;
};

/** A request's progress. Each of several turns gets a reporter of its own, whose messages start with its label. */
export type TurnProgress = Reporter & { withLabel(label: string): Reporter; startHeartbeat(): void };

/** Who gets a prompt: a session that goes on, or else a new one of `agent`. The attachments go ahead of the prompt. */
export type Recipient = {
  agent: string;
  session?: Session;
  title?: string;
  project?: Project;
  attachments: Attachment[];
};

/** The machine and its effects are a tenth of a server's start, and the handshake does not need them. */
export const loadMachine = (): Promise<typeof import("./start-machine.ts")> => import("./start-machine.ts");

/**
 * Runs the part of a request that is no turn. Meanwhile `prompt_cancel` of any of `sessionIds` stops it, and its
 * cancellation is recorded here. A turn records its own.
 */
export async function runCancellably<Result>(
  { services, requests, request, origin }: TurnRequest,
  { tool, sessionIds = [] }: { tool?: string; sessionIds?: unknown[] },
  work: () => Promise<Result>,
): Promise<Result> {
  using _ = requests.track(request, sessionIds);
  try {
    request.signal.throwIfAborted();
    return await work();
  } catch (error) {
    const { aborted, reason } = request.signal;
    // An id that is not in our form is the caller's free text, which the audit log never holds.
    const session_id = sessionIds.find((id): id is string => typeof id === "string" && /^mcp_[0-9a-f]{32}$/.test(id));
    if (aborted) auditOrDefer(services.store, { ...origin, tool, session_id, event: "mcp.request.cancelled", reason });
    throw error;
  }
}

/** The sessions that are named, or else a new one for each of `agents`. */
export async function findRecipients(
  context: TurnRequest,
  agents: string[],
  sessionIds: string[],
): Promise<Recipient[]> {
  const { services, requests, signal } = context;
  if (sessionIds.length === 0) {
    const project = await findSessionProject(context);
    return agents.map((agent) => ({ agent, project, attachments: [] }));
  }
  // Whoever has just cancelled a turn and tries again should not be told that the session is busy.
  await raceAbort(signal, requests.waitForCancelled(sessionIds));
  const sessions = await services.store.read(() => sessionIds.map((id) => requireSession(services.store, id)));
  return Promise.all(
    sessions.map(async (session) => {
      return { agent: session.agent, session, project: await findSessionProject(context, session), attachments: [] };
    }),
  );
}

/** Takes each session's lease and stores the prompt. It runs in one transaction, so either all turns open or none. */
function openTurns(
  { services, caller, request, origin }: TurnRequest,
  prompt: string,
  recipients: Recipient[],
): Turn[] {
  const { store, config } = services;
  const turns: Turn[] = [];
  for (const { agent, title, project, attachments, session: named } of recipients) {
    // The session is read again, as it may have moved on or gone while the files were read.
    const session = named ? requireSession(store, named.id) : createSession(store, { agent, title, source: "mcp" });
    if (project && !session.project) adoptProject(store, session.id, project);
    const turn = openTurn(store, session, prompt, origin, caller.authority, {
      attachments,
      model: config.agents[agent]?.model,
      requestedAt: now() - (performance.now() - request.receivedAt) / 1000,
      firstTurnId: turns[0]?.id,
    });
    if (!turn)
      throw new ToolError("SESSION_BUSY", "The session has a live turn. Wait for it to end, or start another session.");
    turns.push(turn);
  }
  return turns;
}

/** Starts one machine for each recipient, in the slots that the request has reserved. If it throws, none has started. */
export async function startTurns(
  context: TurnRequest,
  { prompt, recipients, slots }: { prompt: string; recipients: Recipient[]; slots: Slots },
  progress: TurnProgress,
): Promise<StartedTurn[]> {
  const { services, signal } = context;
  const { startMachine } = await loadMachine();
  for (const { session, project, attachments } of recipients)
    if (session) attachments.push(...(await describeChangedFiles(inProject(context, project), session, attachments)));
  const turns = await services.store.write(() => openTurns(context, prompt, recipients), { signal });
  for (const turn of turns) progress.say(`session ${turn.origin.session_id}`);
  progress.startHeartbeat();
  return turns.map((turn, index) => {
    const reporter = turns.length > 1 ? progress.withLabel(turn.agent) : progress;
    const live = startMachine(services, inProject(context, recipients[index]?.project).caller, turn, reporter);
    slots.assign(turn.origin.session_id, live);
    return { turn, live };
  });
}

/** Waits for every turn to end, or for the caller's waiting time. It throws once a cancel has stopped the turns. */
export async function waitForTurns(
  { caller, requests, request, signal }: TurnRequest,
  turns: StartedTurn[],
  progress: TurnProgress,
): Promise<StartedTurn[]> {
  const listRunning = (): StartedTurn[] => turns.filter(({ output }) => !output);
  const allDone = Promise.all(
    turns.map(async (started) => {
      started.output = await started.live.done;
      if (listRunning().length > 0) progress.withLabel(started.turn.agent).say("done");
    }),
  );
  const timeUp = Promise.withResolvers<void>();
  const waitMs = request.receivedAt + caller.waitSeconds * 1000 - performance.now();
  const timer = caller.waitSeconds > 0 ? setTimeout(timeUp.resolve, Math.max(0, waitMs)) : undefined;
  await Promise.race([allDone, timeUp.promise]).finally(() => clearTimeout(timer));
  // A turn that ends flushes its own progress.
  if (!signal.aborted && listRunning().length > 0) await progress.flush();
  signal.throwIfAborted();

  for (const pending of listRunning()) {
    const { session_id } = pending.turn.origin;
    requests.uncollected.set(session_id, pending);
    // A cancel can still take the pending result back before it is written, and then there is nothing to collect.
    signal.addEventListener("abort", () => requests.uncollected.delete(session_id));
  }
  // These are copies, so that a turn which ends from now on is still reported as pending and gets collected.
  return turns.map((started) => ({ ...started }));
}
