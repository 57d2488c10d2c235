import type { Failure, FinalRecord, ModelProblem, Task, ToolCall, TurnEffects } from "../../machines/types.ts";
import { raceAbort, yieldToStdin } from "../base/async.ts";
import { MAX_RESULT_BYTES } from "../base/clip.ts";
import { type Agent, findAgent } from "../models/agents.ts";
import type { CompatCache } from "../models/compat.ts";
import { findModelLimits, type ModelTarget, requestStep } from "../models/step.ts";
import { parseArguments } from "../models/tool-calls.ts";
import type { Caller } from "../policy/authority.ts";
import { auditOrDefer } from "../store/audit.ts";
import { StoreError } from "../store/errors.ts";
import { type AssistantDraft, formatMessageId, getToolCalls, type MessageDraft } from "../store/messages.ts";
import type { Transition } from "../store/transitions.ts";
import { extendTurn, finishTurn, readTurnStatus, type Turn, type TurnClosing } from "../store/turns.ts";
import { sumRecentTokens } from "../store/usage.ts";
import { type AuthorizedCall, authorizeCall, toDeniedResult } from "../tools/authorize.ts";
import { executeTool } from "../tools/execute.ts";
import { getReasonCode, joinText, type ReasonCode } from "../tools/result.ts";
import type { Services, Tool, ToolResult } from "../tools/tool.ts";
import { toFailure } from "./actor.ts";
import { createTooLongFailure, type FittedRequest, fitRequest } from "./fit.ts";
import { type Overflow, summarise } from "./summaries.ts";

export type TurnServices = Services & { compatCache: CompatCache; recordTransition(transition: Transition): void };

/** Where a turn tells its caller how it is going. */
export type Reporter = {
  say(message: string): void;
  /** Reports a piece of the model's text. */
  stream(text: string): void;
  /** Resolves once all that was reported is on its way, ahead of the response. */
  flush(): Promise<void>;
};

type TurnData = {
  request: FittedRequest;
  overflow: Overflow;
  authorized: AuthorizedCall;
  message: AssistantDraft;
  code: ReasonCode | "TOOL_ERROR";
};

const MIN_PAGE_BYTES = 2000;
const MAX_PAGE_BYTES = 1024 * 1024;

/** A built-in tool cuts its result into pages that can be continued, which serves a model better than a clipped one. */
function chooseResultBytes(tool: Tool, { room }: FittedRequest): number {
  if (tool.source !== "built-in") return MAX_RESULT_BYTES;
  return Math.min(Math.max(Math.floor(room / 3), MIN_PAGE_BYTES), MAX_PAGE_BYTES);
}

/** A turn that has begun may finish, so the limit is checked before its first step only. */
async function checkDailyLimit({ store, config }: Services, { clientId }: Caller): Promise<Failure | undefined> {
  const limit = config.limits.daily_tokens;
  if (limit === undefined || (await store.read(() => sumRecentTokens(store, clientId))) < limit) return undefined;
  const message = `This client has used its ${limit} tokens of the last 24 hours. Try again later, or raise limits.daily_tokens and restart the server.`;
  return { kind: "failure", code: "DAILY_LIMIT", message };
}

/** A turn without an answer keeps the text that was streamed, since it has been paid for. */
function toTurnClosing({ result, usage, startedCallId }: FinalRecord<TurnData>, streamed: string): TurnClosing {
  if (result.kind === "answer") return { outcome: "answered", usage, message: result.message };
  const mark = result.kind === "cancel" ? "[cancelled]" : `[failed: ${result.message}]`;
  const message: AssistantDraft = { role: "assistant", text: streamed.trim() ? `${streamed}\n\n${mark}` : mark };
  if (result.kind === "cancel") return { outcome: "cancelled", reason: result.reason, usage, startedCallId, message };
  return { outcome: "failed", reason: result.code, usage, startedCallId, message };
}

/** The real model, tools and store, as the effects of a turn that the store has opened. */
export function createEffects(
  services: TurnServices,
  caller: Caller,
  turn: Turn,
  reporter: Reporter,
): TurnEffects<TurnData> {
  const { store, config, compatCache, registry } = services;
  const { origin } = turn;
  const sessionId = origin.session_id;
  // The current step's text, until it is stored. It changes with every token, so it alone stays outside the machine.
  let streamed = "";

  const toTarget = (agent: Agent, { signal }: Task): ModelTarget => ({ config, compatCache, agent, sessionId, signal });

  /** The agent's own list narrows what is exposed. No model may start turns, or one prompt could fan out without end. */
  function mayUse({ name, startsTurns }: Tool): boolean {
    return !startsTurns && (config.agents[turn.agent]?.tools?.includes(name) ?? true);
  }

  /** The provider found the request too long, so the session's history gets half the room from now on. */
  async function shrinkHistory(request: FittedRequest): Promise<ModelProblem> {
    const half = Math.floor(request.size / 2);
    const smaller = await store.read(() => fitRequest(store, turn, request, half));
    const shrinks = smaller.kind === "fitted" && smaller.request.size < request.size;
    // If the prompt alone is too long, the history was never to blame.
    compatCache.remember(turn.agent, sessionId, { historyBytes: shrinks ? half : undefined });
    return { ...createTooLongFailure(request.agent, request.messages), kind: shrinks ? "adapt" : "failure" };
  }

  async function storeResult(
    call: ToolCall,
    { content, isError, details }: ToolResult,
    { signal }: Task,
  ): Promise<void> {
    const images = content.flatMap((block) =>
      block.type === "image" ? { data: block.data, mimeType: block.mimeType } : [],
    );
    const { id: callId, name } = call;
    const message: MessageDraft = {
      role: "tool",
      text: joinText(content),
      callId,
      name,
      isError,
      images,
      ran: !details.denied,
    };
    await store.write(() => extendTurn(store, turn, message), { signal });
    // Only microtasks lie between one call and the next, so without this a cancel or the time limit would go unheard.
    await yieldToStdin();
  }

  return {
    async fit(isFirstStep, task) {
      const agent = findAgent(config, turn.agent);
      if ("kind" in agent) return agent;
      const overLimit = isFirstStep && (await checkDailyLimit(services, caller));
      if (overLimit) return overLimit;
      // Every step lists the tools, but once is enough to say that a mount is missing.
      const onSlowMount = (server: string): unknown =>
        isFirstStep && reporter.say(`going on without the mount ${server}, which has not started`);
      const offered = await raceAbort(task.signal, registry.listOffered(onSlowMount));
      const limits = await findModelLimits(toTarget(agent, task));
      if (limits.kind !== "limits") return limits;
      const { historyBytes } = compatCache.read(agent.name, sessionId);
      return store.read(() => fitRequest(store, turn, { agent, limits, tools: offered.filter(mayUse) }, historyBytes));
    },

    async summarise(overflow, task) {
      const agent = findAgent(config, turn.agent);
      if ("kind" in agent) return agent;
      reporter.say("summarising earlier turns");
      return summarise(store, turn, toTarget(agent, task), overflow, (usage) => task.report({ type: "usage", usage }));
    },

    async requestModel(request, task) {
      let isFirstText = true;
      const reply = await requestStep(toTarget({ ...request.agent, instructions: request.instructions }, task), {
        ...request,
        onUsage: (usage) => task.report({ type: "usage", usage }),
        onText(text) {
          // A retry that has nothing to say leaves the text of the attempt before it.
          streamed = isFirstText ? text : streamed + text;
          isFirstText = false;
          reporter.stream(text);
        },
      });
      if (reply.kind === "too-long") return shrinkHistory(request);
      if (reply.kind === "retry" || reply.kind === "not-ready") reporter.say(`model request failed: ${reply.code}`);
      if (reply.kind !== "message") return reply;
      const { message } = reply;
      const calls = getToolCalls(message).map(({ id, name, input }) => ({ id, name, input }));
      if (calls.length === 0) return { kind: "answer", text: message.text, message };
      await store.write(() => extendTurn(store, turn, message), { signal: task.signal });
      streamed = "";
      return { kind: "calls", calls };
    },

    async authorize(call, task) {
      reporter.say(`tool ${call.name}`);
      const options = { origin, signal: task.signal, mayUse };
      const decision = await authorizeCall(services, call.name, parseArguments(call.input), options);
      if (decision.kind === "allow") return { kind: "allow", authorized: decision };
      await storeResult(call, toDeniedResult(decision), task);
      const { code } = decision;
      return { kind: code === "APPROVAL_UNAVAILABLE_NON_INTERACTIVE" ? "approval" : "deny", code };
    },

    async runTool(call, authorized, request, task) {
      const result = await executeTool(services, authorized, {
        caller,
        origin,
        turn: { agent: turn.agent, sessionId },
        signal: task.signal,
        resultBytes: chooseResultBytes(authorized.tool, request),
        onStart: () => task.report({ type: "toolStarted" }),
        onQuestion: () => task.report({ type: "question" }),
        onProgress: reporter.say,
      });
      await storeResult(call, result, task);
      return { kind: "stored", code: result.isError ? getReasonCode(result) : undefined };
    },

    decline: (call) => auditOrDefer(store, { ...origin, event: "question.declined", tool: call.name }),

    async settle() {
      await reporter.flush();
      await yieldToStdin();
    },

    commit(closing) {
      try {
        const id = store.writeNow(() => finishTurn(store, turn, toTurnClosing(closing, streamed)), { durable: true });
        return { kind: "saved", messageId: formatMessageId(id) };
      } catch (error) {
        const { message } = toFailure(error);
        return error instanceof StoreError && error.busy
          ? { kind: "busy", message, contended: error.contended }
          : { kind: "unsaved", message };
      }
    },

    // Until this write succeeds, the turn's lease keeps the session busy.
    deferCommit(closing) {
      const turnClosing = toTurnClosing(closing, streamed);
      const finish = (): unknown =>
        readTurnStatus(store, turn.id) === "running" && finishTurn(store, turn, turnClosing);
      store.deferWrite(finish, { neverDrop: true });
    },

    flushDeferred: (signal) => store.flushDeferred(signal).catch(() => {}),
  };
}
