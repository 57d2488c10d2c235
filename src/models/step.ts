import type { Usage } from "../../machines/types.ts";
import type { Config } from "../config/schema.ts";
import type { Message } from "../store/messages.ts";
import type { Agent } from "./agents.ts";
import { getBackend } from "./backends.ts";
import { lookUpModel } from "./catalogue.ts";
import type { CompatCache } from "./compat.ts";
import type { ModelLimits } from "./limits.ts";
import { toModelMessages } from "./messages.ts";
import { type StepOutcome, toStepOutcome } from "./reply.ts";
import { type ModelRequest, ProviderError, type ReplyUsage } from "./request.ts";
import { watchSilence } from "./silence.ts";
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

/** Adds the catalogue's price where the provider gave its counts but no cost. */
async function estimateCost({ agent, compat }: ModelRequest, reported: ReplyUsage = {}): Promise<Usage> {
  const { cache_write_tokens: _, ...usage } = reported;
  if (usage.cost !== undefined || !(usage.input_tokens || usage.output_tokens)) return usage;
  const listed = await lookUpModel(compat.vendor, agent, reported);
  return listed ? { ...usage, cost: listed.cost, estimated: true } : usage;
}

/** Sends one request and reads its reply. It never retries or waits: the turn machine decides that from the outcome. */
export async function requestStep(target: ModelTarget, input: StepInput): Promise<StepOutcome> {
  const { compatCache, agent, sessionId } = target;
  const { compat, contextWindow, windowSource, maxOutputTokens } = input.limits;
  const { load, refusesGifs } = getBackend(agent, compat);
  const sendRequest = await load();
  const tools = compat.noTools ? [] : input.tools.map((tool) => toToolDefinition(tool, compat.plainSchemas));
  using silence = watchSilence(target);
  const request: ModelRequest = {
    agent: compat.effort === undefined ? agent : { ...agent, reasoning_effort: compat.effort ?? undefined },
    sessionId,
    history: toModelMessages(input.messages, { agent, compat, hasTools: tools.length > 0, refusesGifs }),
    lastMessageId: input.messages.at(-1)?.id ?? 0,
    tools,
    contextWindow: windowSource === "assumed" ? undefined : contextWindow,
    maxOutputTokens,
    compat,
    signal: silence.signal,
    onActivity: silence.refresh,
    onDelta: createDeltaHandler(input.onText),
  };

  try {
    target.signal.throwIfAborted();
    const reply = await sendRequest(request);
    input.onUsage(await estimateCost(request, reply.usage));
    target.signal.throwIfAborted();
    return toStepOutcome(reply, request, input.tools);
  } catch (error) {
    const silent = silence.check();
    if (silent) return silent;
    if (!(error instanceof ProviderError)) throw error;
    const { classifyProviderError } = await import("./provider-errors/classify.ts");
    const { flags, ...outcome } = classifyProviderError(error, request);
    if (flags) compatCache.remember(agent.name, sessionId, flags);
    return outcome;
  }
}
