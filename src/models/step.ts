import type { ModelProblem } from "../../machines/turn.ts";
import { setAwakeTimeout } from "../base/timers.ts";
import type { Config } from "../config/schema.ts";
import type { Usage } from "../store/audit.ts";
import type { AssistantDraft, Message, Part } from "../store/messages.ts";
import type { Agent } from "./agents.ts";
import type { CompatCache } from "./compat.ts";
import { classifyProviderError, failure, findAdaptation } from "./errors.ts";
import { toModelMessages } from "./messages.ts";
import { type Adapter, type ModelRequest, ProviderError, type Reply } from "./request.ts";
import { withDistinctIds } from "./tool-calls.ts";
import { type ToolDefinition, toToolDefinition } from "./tool-definitions.ts";

/** What every request to a session's model needs. */
export type ModelTarget = {
  config: Config;
  compatCache: CompatCache;
  agent: Agent;
  sessionId: string;
  signal: AbortSignal;
};

/** The sizes, in tokens, that a request must fit. */
export type ModelLimits = { kind: "limits"; contextWindow: number; maxOutputTokens: number };

export type StepInput = {
  limits: ModelLimits;
  /** Oldest first, and already fitted to the limits. */
  messages: Message[];
  tools: ToolDefinition[];
  onText(text: string): void;
  onUsage(usage: Usage): void;
};

export type StepOutcome = { kind: "message"; message: AssistantDraft } | ModelProblem;

/** Finds the limits that the agent's model runs with. It rejects only if the signal aborts. */
export async function findModelLimits({ agent }: ModelTarget): Promise<ModelLimits | ModelProblem> {
  const { max_output_tokens: configured, context_window: contextWindow } = agent;
  const usual = configured ?? Math.min(8192, Math.ceil(contextWindow / 4));
  return {
    kind: "limits",
    contextWindow,
    maxOutputTokens: usual < contextWindow ? usual : Math.ceil(contextWindow / 2),
  };
}

async function loadFormat({ provider }: Agent): Promise<Adapter> {
  return (
    await (provider.type === "openai-compatible"
      ? import("../models/adapters/chat.ts")
      : import("../models/adapters/ai-sdk.ts"))
  ).ask;
}

/** Says what the output limit cut. A cut call may have been closed or emptied on its way, so it is made invalid. */
function markCut({ parts, finish, outputTokens = 0 }: Reply, { agent, maxOutputTokens }: ModelRequest): Part[] {
  const last = parts.findLast((part) => part.type === "call");
  if (!last) {
    const text = `\n\n[cut off at the output limit: ask to go on, or raise agents.${agent.name}.max_output_tokens]`;
    return finish === "length" ? [...parts, { type: "text", text }] : parts;
  }
  // vLLM reports a cut call as finished, and only the count tells.
  if (finish !== "length" && outputTokens !== maxOutputTokens) return parts;
  const note: Part = { type: "text", text: "\n\n[the last call was cut off at the output limit, so it cannot run]" };
  const firstCall = parts.findIndex((part) => part.type === "call");
  return parts.with(parts.indexOf(last), { ...last, input: `${last.input}[cut off]` }).toSpliced(firstCall, 0, note);
}

function toMessage(reply: Reply, request: ModelRequest): StepOutcome {
  const { model, provider } = request.agent;
  if (!reply.finish) throw new ProviderError("broken", "the stream ended unfinished");
  if (reply.finish === "filtered")
    return failure("CONTENT_FILTER", `The provider ${provider.name} refused to answer. Rephrase the prompt.`);
  const parts = withDistinctIds(markCut(reply, request));
  const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const plain = parts.every((part) => part.type === "text" && !part.metadata);
  return { kind: "message", message: plain ? { role: "assistant", text } : { role: "assistant", text, model, parts } };
}

/** Sends one request and reads its reply. It never retries or waits: the turn machine decides that from the outcome. */
export async function requestStep(target: ModelTarget, input: StepInput): Promise<StepOutcome> {
  const { config, compatCache, agent, sessionId } = target;
  const ask = await loadFormat(agent);
  const compat = compatCache.read(agent.name, sessionId);
  const tools = input.tools.map((tool) => toToolDefinition(tool, compat.plainSchemas));
  const history = toModelMessages(input.messages, { agent, compat, hasTools: tools.length > 0 });
  const seconds = config.limits.model_idle_seconds;
  const idle = new AbortController();
  const timer = setAwakeTimeout(() => idle.abort(), seconds * 1000);
  const request: ModelRequest = {
    agent,
    sessionId,
    history,
    tools,
    maxOutputTokens: input.limits.maxOutputTokens,
    compat,
    signal: AbortSignal.any([target.signal, idle.signal]),
    onActivity: timer.refresh,
    onText: input.onText,
  };

  try {
    target.signal.throwIfAborted();
    const reply = await ask(request);
    input.onUsage({ input_tokens: reply.inputTokens, output_tokens: reply.outputTokens });
    target.signal.throwIfAborted();
    return toMessage(reply, request);
  } catch (error) {
    target.signal.throwIfAborted();
    if (idle.signal.aborted)
      return failure(
        "MODEL_IDLE",
        `The model sent nothing for ${seconds} seconds. Try again, or raise limits.model_idle_seconds.`,
      );
    if (!(error instanceof ProviderError)) throw error;
    const problem = classifyProviderError(error, request, config.limits.turn_seconds);
    const adaptation = findAdaptation(error, request, input.messages.at(-1)?.id ?? 0);
    if (!adaptation) return problem;
    compatCache.remember(agent.name, sessionId, adaptation);
    return problem.kind === "too-long" ? problem : { kind: "adapt", code: problem.code, message: problem.message };
  } finally {
    timer.clear();
    // This closes the connection of a stream that we stopped reading.
    idle.abort();
  }
}
