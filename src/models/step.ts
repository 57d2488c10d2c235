import type { Failure, Usage } from "../../machines/types.ts";
import { setAwakeTimeout } from "../base/async.ts";
import type { Config } from "../config/schema.ts";
import type { Message } from "../store/messages.ts";
import type { Agent } from "./agents.ts";
import { getBackend } from "./backends.ts";
import { estimateCost } from "./catalogue.ts";
import type { CompatCache } from "./compat.ts";
import type { ModelLimits } from "./limits.ts";
import { toModelMessages } from "./messages.ts";
import { type StepOutcome, toStepOutcome } from "./reply.ts";
import { createFailure, type ModelRequest, ProviderError } from "./request.ts";
import { withoutThinking } from "./thinking.ts";
import { type ToolDefinition, toToolDefinition } from "./tool-definitions.ts";

/** What every request to a session's model needs. */
export type ModelTarget = {
  config: Config;
  compatCache: CompatCache;
  agent: Agent;
  sessionId: string;
  signal: AbortSignal;
};

export type StepInput = {
  limits: ModelLimits;
  /** Oldest first, and already fitted to the limits. */
  messages: Message[];
  tools: ToolDefinition[];
  onText(text: string): void;
  onUsage(usage: Usage): void;
};

/** The most text, reasoning and arguments that one reply may hold. */
const MAX_REPLY_BYTES = 8 * 1024 * 1024;

function createDeltaHandler(onText: StepInput["onText"]): ModelRequest["onDelta"] {
  const streamText = withoutThinking(onText);
  let bytes = 0;
  return (type, text) => {
    bytes += Buffer.byteLength(text);
    if (bytes > MAX_REPLY_BYTES) throw new ProviderError("oversized", `a reply of more than ${MAX_REPLY_BYTES} bytes`);
    if (type === "text" && text) streamText(text);
  };
}

/** Runs `work` with a signal that also aborts if `onActivity` is not called for `limits.model_idle_seconds`. */
export async function withIdleLimit<Result>(
  { config, signal }: ModelTarget,
  work: (signal: AbortSignal, onActivity: () => void) => Promise<Result>,
): Promise<Result | Failure> {
  const seconds = config.limits.model_idle_seconds;
  const idle = new AbortController();
  const timer = setAwakeTimeout(() => idle.abort(), seconds * 1000);
  try {
    signal.throwIfAborted();
    return await work(AbortSignal.any([signal, idle.signal]), timer.refresh);
  } catch (error) {
    signal.throwIfAborted();
    if (!idle.signal.aborted) throw error;
    const message = `The model sent nothing for ${seconds} seconds. Try again, or raise limits.model_idle_seconds.`;
    return createFailure("MODEL_IDLE", message);
  } finally {
    timer.clear();
    // This closes the connection of a stream that we stopped reading.
    idle.abort();
  }
}

/** Sends one request and reads its reply. It never retries or waits: the turn machine decides that from the outcome. */
export async function requestStep(target: ModelTarget, input: StepInput): Promise<StepOutcome> {
  const { compatCache, agent, sessionId } = target;
  const { compat, contextWindow, windowSource, maxOutputTokens } = input.limits;
  const { load, refusesGifs } = getBackend(agent, compat);
  const sendRequest = await load();
  const tools = compat.noTools ? [] : input.tools.map((tool) => toToolDefinition(tool, compat.plainSchemas));
  return withIdleLimit(target, async (signal, onActivity) => {
    const request: ModelRequest = {
      agent: compat.effort === undefined ? agent : { ...agent, reasoning_effort: compat.effort ?? undefined },
      sessionId,
      history: toModelMessages(input.messages, { agent, compat, hasTools: tools.length > 0, refusesGifs }),
      lastMessageId: input.messages.at(-1)?.id ?? 0,
      tools,
      contextWindow: windowSource === "assumed" ? undefined : contextWindow,
      maxOutputTokens,
      compat,
      signal,
      onActivity,
      onDelta: createDeltaHandler(input.onText),
    };
    try {
      const reply = await sendRequest(request);
      input.onUsage(await estimateCost(compat.vendor, agent, reply.usage));
      target.signal.throwIfAborted();
      return toStepOutcome(reply, request, input.tools);
    } catch (error) {
      if (signal.aborted || !(error instanceof ProviderError)) throw error;
      const { classifyProviderError } = await import("./provider-errors/recovery.ts");
      const { flags, ...outcome } = classifyProviderError(error, request);
      if (flags) compatCache.remember(agent.name, sessionId, flags);
      return outcome;
    }
  });
}
