import type { Failure, ModelProblem, Usage } from "../../machines/types.ts";
import { setAwakeTimeout } from "../base/async.ts";
import { type Config, DEFAULT_CONTEXT_WINDOW } from "../config/schema.ts";
import type { Message } from "../store/messages.ts";
import { sendRequest as sendChatRequest } from "./adapters/chat.ts";
import type { Agent } from "./agents.ts";
import type { CompatCache, CompatFlags } from "./compat.ts";
import { toModelMessages } from "./messages.ts";
import { type StepOutcome, toStepOutcome } from "./reply.ts";
import { type Adapter, createFailure, type ModelRequest, ProviderError } from "./request.ts";
import { withoutThinking } from "./thinking.ts";
import { type ToolDefinition, toToolDefinition } from "./tool-definitions.ts";

export type { StepOutcome };

/** What every request to a session's model needs. */
export type ModelTarget = {
  config: Config;
  compatCache: CompatCache;
  agent: Agent;
  sessionId: string;
  signal: AbortSignal;
};

/** The sizes, in tokens, that a request must fit. */
export type ModelLimits = { kind: "limits"; contextWindow: number; maxOutputTokens: number; historyBytes?: number };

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

const usesOllamaApi = ({ provider }: Agent, compat: CompatFlags): boolean =>
  provider.type === "ollama" && !compat.noOllamaApi;

/** The three vendors' models think at length, and their thinking counts as output. */
const isVendor = ({ provider }: Agent): boolean => provider.type !== "openai-compatible" && provider.type !== "ollama";

async function loadAdapter(agent: Agent, compat: CompatFlags): Promise<Adapter> {
  if (isVendor(agent)) return (await import("./adapters/ai-sdk.ts")).sendRequest;
  if (usesOllamaApi(agent, compat)) return (await import("./adapters/ollama.ts")).sendRequest;
  return sendChatRequest;
}

type SilenceWatch = Disposable & {
  /** Aborts with the target's signal, after `limits.model_idle_seconds` without a refresh, and on disposal. */
  signal: AbortSignal;
  refresh(): void;
  /** Throws if the target's signal has aborted, and returns a failure if the model fell silent. */
  check(): Failure | undefined;
};

function watchSilence({ config, signal }: ModelTarget): SilenceWatch {
  const seconds = config.limits.model_idle_seconds;
  const idle = new AbortController();
  const timer = setAwakeTimeout(() => idle.abort(), seconds * 1000);
  const message = `The model sent nothing for ${seconds} seconds. Try again, or raise limits.model_idle_seconds.`;
  return {
    signal: AbortSignal.any([signal, idle.signal]),
    refresh: timer.refresh,
    check() {
      signal.throwIfAborted();
      return idle.signal.aborted ? createFailure("MODEL_IDLE", message) : undefined;
    },
    [Symbol.dispose]() {
      timer.clear();
      // This closes the connection of a stream that we stopped reading.
      idle.abort();
    },
  };
}

/** Finds the limits that the agent's model runs with. It rejects only if the signal aborts. */
export async function findModelLimits(target: ModelTarget): Promise<ModelLimits | ModelProblem> {
  const { compatCache, agent, sessionId } = target;
  const compat = compatCache.read(agent.name, sessionId);
  if (usesOllamaApi(agent, compat) && !compat.contextWindow) {
    const { findOllamaWindow } = await import("./adapters/ollama-window.ts");
    using silence = watchSilence(target);
    compat.contextWindow = await findOllamaWindow(agent, silence.signal);
    const silent = silence.check();
    if (silent) return silent;
    if (compat.contextWindow) compatCache.remember(agent.name, sessionId, { contextWindow: compat.contextWindow });
  }
  const contextWindow = compat.contextWindow ?? agent.context_window ?? DEFAULT_CONTEXT_WINDOW;
  const wanted = agent.max_output_tokens ?? Math.min(isVendor(agent) ? 32_000 : 8192, Math.ceil(contextWindow / 4));
  const allowed = Math.min(wanted, compat.maxOutputTokens ?? Infinity, compat.outputRoom ?? Infinity);
  return {
    kind: "limits",
    contextWindow,
    historyBytes: compat.historyBytes,
    maxOutputTokens: allowed < contextWindow ? allowed : Math.ceil(contextWindow / 2),
  };
}

function createDeltaHandler(onText: StepInput["onText"]): ModelRequest["onDelta"] {
  const streamText = withoutThinking(onText);
  let bytes = 0;
  return (type, text) => {
    bytes += Buffer.byteLength(text);
    if (bytes > MAX_REPLY_BYTES) throw new ProviderError("oversized", `a reply of more than ${MAX_REPLY_BYTES} bytes`);
    if (type === "text" && text) streamText(text);
  };
}

/** Sends one request and reads its reply. It never retries or waits: the turn machine decides that from the outcome. */
export async function requestStep(target: ModelTarget, input: StepInput): Promise<StepOutcome> {
  const { compatCache, agent, sessionId } = target;
  const compat = compatCache.read(agent.name, sessionId);
  const sendRequest = await loadAdapter(agent, compat);
  const tools = compat.noTools ? [] : input.tools.map((tool) => toToolDefinition(tool, compat.plainSchemas));
  using silence = watchSilence(target);
  const request: ModelRequest = {
    agent: compat.noReasoningEffort ? { ...agent, reasoning_effort: undefined } : agent,
    sessionId,
    history: toModelMessages(input.messages, { agent, compat, hasTools: tools.length > 0 }),
    lastMessageId: input.messages.at(-1)?.id ?? 0,
    tools,
    contextWindow: input.limits.contextWindow,
    maxOutputTokens: input.limits.maxOutputTokens,
    compat,
    signal: silence.signal,
    onActivity: silence.refresh,
    onDelta: createDeltaHandler(input.onText),
  };

  try {
    target.signal.throwIfAborted();
    const reply = await sendRequest(request);
    input.onUsage(reply.usage ?? {});
    target.signal.throwIfAborted();
    if (!reply.finish) throw new ProviderError("broken", "the stream ended unfinished");
    return toStepOutcome(
      reply,
      request,
      input.tools.map(({ name }) => name),
    );
  } catch (error) {
    const silent = silence.check();
    if (silent) return silent;
    if (!(error instanceof ProviderError)) throw error;
    const { classifyProviderError } = await import("./provider-errors/classify.ts");
    const { outcome, flags } = classifyProviderError(error, request);
    if (flags) compatCache.remember(agent.name, sessionId, flags);
    return outcome;
  }
}
