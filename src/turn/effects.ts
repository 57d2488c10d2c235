import type { Failure, FinalRecord, Task, ToolCall, TurnEffects } from "../../machines/types.ts";
import { raceAbort, setAwakeTimeout, yieldToStdin } from "../base/async.ts";
import { MAX_RESULT_BYTES } from "../base/clip.ts";
import { type Agent, findAgent } from "../models/agents.ts";
import type { CompatCache } from "../models/compat.ts";
import { findModelLimits } from "../models/limits.ts";
import type { ModelTarget } from "../models/step.ts";
import { parseArguments } from "../models/tool-calls.ts";
import type { Caller } from "../policy/authority.ts";
import { isAllowed } from "../policy/gate.ts";
import { auditOrDefer } from "../store/audit.ts";
import { StoreError } from "../store/errors.ts";
import { type AssistantDraft, formatMessageId, getToolCalls, type MessageDraft } from "../store/messages.ts";
import { watchProgress } from "../store/retry.ts";
import type { Transition } from "../store/transitions.ts";
import { extendTurn, finishTurn, readTurnStatus, type Turn } from "../store/turns.ts";
import { sumRecentTokens } from "../store/usage.ts";
import { type AuthorizedCall, authorizeCall, toDeniedResult } from "../tools/authorize.ts";
import { executeTool } from "../tools/execute.ts";
import { getReasonCode, joinText, type ReasonCode } from "../tools/result.ts";
import type { Services, Tool, ToolResult } from "../tools/tool.ts";
import { AGENT_ASK, TOOL_GROUPS } from "../tools/tool.ts";
import { toFailure } from "./actor.ts";
import { createBriefing, LAST_STEP_NOTICE } from "./briefing.ts";
import { type FittedRequest, fitRequest, sendFittedRequest } from "./fit.ts";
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

/** The message that closes a turn without an answer. It keeps the text that was streamed, which has been paid for. */
function createClosingMessage({ outcome, text }: FinalRecord, streamed: string): AssistantDraft {
  const mark = outcome === "cancelled" ? "[cancelled]" : `[failed: ${text}]`;
  return { role: "assistant", text: streamed.trim() ? `${streamed}\n\n${mark}` : mark };
}

/** The real model, tools and store, as the effects of a turn that the store has opened. */
export function createEffects(
  services: TurnServices,
  caller: Caller,
  turn: Turn,
  reporter: Reporter,
): TurnEffects<TurnData> {
  const { store, config, compatCache, registry, policy } = services;
  const { origin } = turn;
  const sessionId = origin.session_id;
  // The current step's text, until it is stored. It changes with every token, so it alone stays outside the machine.
  let streamed = "";
  let briefing: string | undefined;
  const hasProgressed = watchProgress();

  const toTarget = (agent: Agent, { signal }: Task): ModelTarget => ({ config, compatCache, agent, sessionId, signal });

  const finish = (record: FinalRecord<TurnData>): number =>
    finishTurn(store, turn, { ...record, message: record.message ?? createClosingMessage(record, streamed) });

  /**
   * The agent's own list narrows what is exposed. No model may start turns, or one prompt could fan out without end.
   * Any file that a model reads can steer it, so it writes notes only if the owner has named that tool for it.
   */
  function mayUse({ name }: Tool): boolean {
    return name !== AGENT_ASK && (config.agents[turn.agent]?.tools?.includes(name) ?? name !== "memory_append");
  }

  /** The briefing is made once, so that it does not change within the turn and the provider can cache it. */
  async function writeInstructions(
    agent: Agent,
    tools: Tool[],
    contextWindow: number,
    { signal }: Task,
  ): Promise<string> {
    if (!agent.briefing || !config.mcp_server.exposed_tools.some((name) => TOOL_GROUPS.all.includes(name)))
      return agent.instructions;
    const usable = compatCache.read(agent.name, sessionId).noTools
      ? []
      : tools.filter((tool) => isAllowed(policy, tool));
    briefing ??= await createBriefing(
      { services, caller, signal },
      usable.map(({ name }) => name),
      contextWindow,
    );
    return [briefing, agent.instructions].filter(Boolean).join("\n\n");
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
    async fit({ isFirst, isLast }, task) {
      const agent = findAgent(config, turn.agent);
      if ("kind" in agent) return agent;
      const overLimit = isFirst && (await checkDailyLimit(services, caller));
      if (overLimit) return overLimit;
      // Every step lists the tools, but once is enough to say that a mount is missing.
      const onSlowMount = (server: string): unknown =>
        isFirst && reporter.say(`going on without the mount ${server}, which has not started`);
      const offered = await raceAbort(task.signal, registry.listOffered(onSlowMount));
      const limits = await findModelLimits(toTarget(agent, task));
      if (limits.kind !== "limits") return limits;
      const tools = offered.filter(mayUse);
      const instructions = await writeInstructions(agent, tools, limits.contextWindow, task);
      // A model that has no tool and has tried none will answer anyway, and its prompt stays as it was sent.
      const finalNotice = isLast && (tools.length > 0 || !isFirst) ? LAST_STEP_NOTICE : undefined;
      const frame = { agent: { ...agent, instructions }, limits, tools, finalNotice };
      return store.read(() => fitRequest(store, turn, frame));
    },

    async summarise(overflow, maxMs, task) {
      const agent = findAgent(config, turn.agent);
      if ("kind" in agent) return agent;
      reporter.say("summarising earlier turns");
      const timeUp = new AbortController();
      const timer = setAwakeTimeout(() => timeUp.abort(), maxMs);
      const target = toTarget(agent, { ...task, signal: AbortSignal.any([task.signal, timeUp.signal]) });
      try {
        return await summarise(store, turn, target, overflow, (usage) => task.report({ type: "usage", usage }));
      } catch (error) {
        if (!timeUp.signal.aborted) throw error;
        return { kind: "failure", code: "SUMMARY_TIMEOUT", message: "The summary took too long." };
      } finally {
        timer.clear();
      }
    },

    async requestModel(request, task) {
      let isFirstText = true;
      const reply = await sendFittedRequest(store, turn, toTarget(request.agent, task), request, {
        onUsage: (usage) => task.report({ type: "usage", usage }),
        onText(text) {
          // A retry that has nothing to say leaves the text of the attempt before it.
          streamed = isFirstText ? text : streamed + text;
          isFirstText = false;
          reporter.stream(text);
        },
      });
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

    commit(record) {
      try {
        return { kind: "saved", messageId: formatMessageId(store.writeNow(() => finish(record), { durable: true })) };
      } catch (error) {
        const { message } = toFailure(error);
        return error instanceof StoreError && error.busy
          ? { kind: "busy", message, contended: hasProgressed(error) }
          : { kind: "unsaved", message };
      }
    },

    // Until this write succeeds, the turn's lease keeps the session busy.
    deferCommit: (record) =>
      store.deferWrite(() => readTurnStatus(store, turn.id) === "running" && finish(record), { neverDrop: true }),

    flushDeferred: (signal) => store.flushDeferred(signal).catch(() => {}),
  };
}
