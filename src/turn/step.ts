import type { Failure } from "../../machines/turn.ts";
import { byteLength } from "../base/clip.ts";
import { type Agent, findAgent } from "../models/agents.ts";
import { openCompatFlags } from "../models/compat.ts";
import { classifyProviderError, failure, findAdaptation, type ModelFailure } from "../models/errors.ts";
import { toModelMessages } from "../models/messages.ts";
import { type Adapter, type ModelRequest, ProviderError, type Reply } from "../models/request.ts";
import { withDistinctIds } from "../models/tool-calls.ts";
import { toToolDefinition } from "../models/tool-definitions.ts";
import type { AssistantDraft, Message, Part } from "../store/messages.ts";
import type { Services } from "../tools/services.ts";
import type { Tool } from "../tools/tool.ts";
import { fitContext, measureMessages, readTurns } from "./context-window.ts";

type StepInput = {
  sessionId: string;
  agent: string;
  tools: Tool[];
  signal: AbortSignal;
  onText(text: string): void;
  onUsage(inputTokens?: number, outputTokens?: number): void;
};

type StepResult = { kind: "message"; message: AssistantDraft } | ModelFailure;

/** There is no tokenizer for every model. History is fitted by the cautious figure, a prompt refused by the generous one. */
const BYTES_PER_TOKEN = { cautious: 3, generous: 4 };

const neverFits = ({ name }: Agent): Failure =>
  failure(
    "TOO_LONG",
    `The prompt, with any steps taken for it, is too long for the model's context window even without the history. Send less, or check agents.${name}.context_window and max_output_tokens.`,
  );

function outputLimit({ max_output_tokens: set, context_window: window }: Agent): number {
  if (set === undefined) return Math.min(8192, Math.ceil(window / 4));
  return set < window ? set : Math.ceil(window / 2);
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

function toMessage(reply: Reply, request: ModelRequest): StepResult {
  const { model, provider } = request.agent;
  if (!reply.finish) throw new ProviderError("broken", "the stream ended unfinished");
  if (reply.finish === "filtered")
    return failure("CONTENT_FILTER", `The provider ${provider.name} refused to answer. Rephrase the prompt.`);
  const parts = withDistinctIds(markCut(reply, request));
  const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const plain = parts.every((part) => part.type === "text" && !part.metadata);
  return { kind: "message", message: plain ? { role: "assistant", text } : { role: "assistant", text, model, parts } };
}

/** One model request: the session's history, fitted to the window, and what the model makes of it. */
export async function takeStep({ config, store }: Services, input: StepInput): Promise<StepResult> {
  const agent = findAgent(config, input.agent);
  if ("kind" in agent) return agent;
  const ask = await loadFormat(agent);
  const { sessionId, onText } = input;
  const { compat, remember } = openCompatFlags(config, agent.name, sessionId);

  const tools = input.tools.map((tool) => toToolDefinition(tool, compat.plainSchemas));
  const maxOutputTokens = outputLimit(agent);
  const fixedBytes = byteLength(agent.instructions + JSON.stringify(tools));
  const room = (bytesPerToken: number): number => (agent.context_window - maxOutputTokens) * bytesPerToken - fixedBytes;
  const fit = (bytes: number): Promise<Message[]> => store.read(() => fitContext(readTurns(store, sessionId), bytes));
  const messages = await fit(Math.min(compat.historyBytes ?? Infinity, room(BYTES_PER_TOKEN.cautious)));
  const size = measureMessages(messages);
  if (size > room(BYTES_PER_TOKEN.generous)) return neverFits(agent);

  const history = toModelMessages(messages, { agent, compat, hasTools: tools.length > 0 });
  const seconds = config.limits.model_idle_seconds;
  const idle = new AbortController();
  const timer = setTimeout(() => idle.abort(), seconds * 1000);
  const signal = AbortSignal.any([input.signal, idle.signal]);
  const onActivity = (): void => void timer.refresh();
  const request: ModelRequest = {
    agent,
    sessionId,
    history,
    tools,
    maxOutputTokens,
    compat,
    signal,
    onActivity,
    onText,
  };

  async function recover(error: ProviderError): Promise<ModelFailure> {
    const fault = classifyProviderError(error, request, config.limits.turn_seconds);
    const adaptation = findAdaptation(error, request, messages.at(-1)?.id ?? 0);
    if (adaptation) {
      remember(adaptation);
      return fault.kind === "too-long" ? fault : { ...fault, kind: "retry", afterMs: 0 };
    }
    if (fault.kind !== "too-long") return fault;
    const half = Math.floor(size / 2);
    const shrinks = measureMessages(await fit(half)) < size;
    // If the prompt alone is too long, the history was never to blame.
    remember({ historyBytes: shrinks ? half : undefined });
    return shrinks ? fault : neverFits(request.agent);
  }

  try {
    input.signal.throwIfAborted();
    const reply = await ask(request);
    input.onUsage(reply.inputTokens, reply.outputTokens);
    input.signal.throwIfAborted();
    return toMessage(reply, request);
  } catch (error) {
    input.signal.throwIfAborted();
    if (idle.signal.aborted)
      return failure(
        "MODEL_IDLE",
        `The model sent nothing for ${seconds} seconds. Try again, or raise limits.model_idle_seconds.`,
      );
    if (error instanceof ProviderError) return await recover(error);
    throw error;
  } finally {
    clearTimeout(timer);
    // Closes the connection of a stream that we stopped reading.
    idle.abort();
  }
}
