import type {
  LanguageModelV4,
  LanguageModelV4FinishReason,
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4StreamPart,
  LanguageModelV4ToolResultOutput,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import { getErrorMessage } from "../../base/errors.ts";
import type { Part } from "../../store/messages.ts";
import type { Agent } from "../agents.ts";
import { getAnsweredCalls, type ModelMessage, type Result } from "../messages.ts";
import { type Adapter, type ModelRequest, ProviderError, post, type Reply } from "../request.ts";

const CACHED = { anthropic: { cacheControl: { type: "ephemeral" } } };

/** Gemini's names must begin with a letter or "_". They may hold a dot, as ours may not, so this one is never taken. */
const NAME_PREFIX = "tool.";

const toProviderToolName = ({ provider }: Agent, name: string): string =>
  provider.type === "google" && /^[\d-]/.test(name) ? NAME_PREFIX + name : name;

/** Each package loads on first use. With an address and a key, even an empty one, it reads no variable. */
async function openModel({ provider, modelId }: Agent, send: typeof post): Promise<LanguageModelV4> {
  const settings = { baseURL: provider.baseUrl, apiKey: provider.key ?? "", fetch: send as typeof fetch };
  if (provider.type === "anthropic") return (await import("@ai-sdk/anthropic")).createAnthropic(settings)(modelId);
  if (provider.type === "openai") return (await import("@ai-sdk/openai")).createOpenAI(settings).responses(modelId);
  return (await import("@ai-sdk/google")).createGoogleGenerativeAI(settings)(modelId);
}

function toToolOutput({ text, isError, images }: Result): LanguageModelV4ToolResultOutput {
  if (images.length === 0) return { type: isError ? "error-text" : "text", value: text };
  const files = images.map(
    ({ data, mimeType }) => ({ type: "file", data: { type: "data", data }, mediaType: mimeType }) as const,
  );
  return { type: "content", value: [{ type: "text", text }, ...files] };
}

function toSdkMessages(entry: ModelMessage, agent: Agent): LanguageModelV4Message[] {
  if (entry.role === "user") return [{ role: "user", content: [{ type: "text", text: entry.text }] }];
  const content = entry.blocks.map((block) => {
    const providerOptions = block.metadata as SharedV4ProviderOptions | undefined;
    if (block.type !== "call") return { type: block.type, text: block.text, providerOptions };
    const { id, name, input } = block;
    return {
      type: "tool-call",
      toolCallId: id,
      toolName: toProviderToolName(agent, name),
      input,
      providerOptions,
    } as const;
  });
  const results = getAnsweredCalls(entry).map(
    ({ id, name, result }) =>
      ({
        type: "tool-result",
        toolCallId: id,
        toolName: toProviderToolName(agent, name),
        output: toToolOutput(result),
      }) as const,
  );
  const message = { role: "assistant", content } as const;
  return results.length > 0 ? [message, { role: "tool", content: results }] : [message];
}

function buildPrompt({ agent, history }: ModelRequest): LanguageModelV4Prompt {
  const system: LanguageModelV4Prompt = agent.instructions.trim()
    ? [{ role: "system", content: agent.instructions }]
    : [];
  const messages = history.flatMap((entry) => toSdkMessages(entry, agent));
  // Anthropic caches up to a mark: the instructions, the end of the last request, and the end of this one.
  const ends = messages.filter(({ role }) => role !== "assistant").slice(-2);
  for (const message of [...system, ...ends]) message.providerOptions = CACHED;
  return [...system, ...messages];
}

/** A reason that we do not know is a plain stop, unless nothing came before it. */
function toFinishReason({ unified, raw }: LanguageModelV4FinishReason, saidSomething: boolean): Reply["finish"] {
  if (unified === "length") return "length";
  if (unified === "content-filter") return "filtered";
  return unified === "stop" || unified === "tool-calls" || (unified === "other" && raw && saidSomething)
    ? "stop"
    : undefined;
}

async function readReply(stream: ReadableStream<LanguageModelV4StreamPart>, request: ModelRequest): Promise<Reply> {
  const reply: Reply = { parts: [] };
  const open = new Map<string, Extract<Part, { text: string }>>();

  function extend(
    type: "text" | "reasoning",
    chunk: { id: string; delta?: string; providerMetadata?: Part["metadata"] },
  ) {
    const part = open.get(type + chunk.id) ?? { type, text: "" };
    if (!open.has(type + chunk.id)) reply.parts.push(part);
    open.set(type + chunk.id, part);
    part.text += chunk.delta ?? "";
    for (const [provider, values] of Object.entries(chunk.providerMetadata ?? {}))
      part.metadata = { ...part.metadata, [provider]: { ...part.metadata?.[provider], ...values } };
    if (type === "text" && chunk.delta) request.onText(chunk.delta);
  }

  for await (const chunk of stream) {
    request.onActivity();
    switch (chunk.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
        extend("text", chunk);
        break;
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end":
        extend("reasoning", chunk);
        break;
      case "tool-call": {
        const { toolCallId: id, toolName, input, providerMetadata: metadata } = chunk;
        const name =
          request.tools.find((tool) => toProviderToolName(request.agent, tool.name) === toolName)?.name ?? toolName;
        reply.parts.push({ type: "call", id, name, input, metadata });
        break;
      }
      case "finish":
        reply.finish = toFinishReason(chunk.finishReason, reply.parts.length > 0);
        reply.inputTokens = chunk.usage.inputTokens.total;
        reply.outputTokens = chunk.usage.outputTokens.total;
        break;
      case "error":
        throw chunk.error;
    }
  }
  return reply;
}

/** The packages give an error that came inside a stream the status that it stands for. */
function toProviderError(error: unknown): ProviderError {
  if (error instanceof ProviderError) return error;
  const { statusCode = 0, code, data } = (error ?? {}) as { statusCode?: number; code?: unknown; data?: unknown };
  if (statusCode < 400) return new ProviderError("broken", getErrorMessage(error));
  return new ProviderError(
    "refused",
    JSON.stringify({ error: { message: getErrorMessage(error), code, data } }),
    statusCode,
  );
}

/** Anthropic's Messages, OpenAI's Responses and Google's Gemini API, each through its AI SDK package. */
export const ask: Adapter = async (request) => {
  const { agent, tools, maxOutputTokens, sessionId, signal } = request;
  let sent = false;
  const model = await openModel(agent, async (url, init) => {
    sent = true;
    const response = await post(url, init);
    if (response.headers.get("content-type")?.includes("json")) throw new ProviderError("foreign", "no event stream");
    return response;
  });
  const functions = tools.map(
    (tool) => ({ ...tool, type: "function", name: toProviderToolName(agent, tool.name) }) as const,
  );
  try {
    const { stream } = await model.doStream({
      prompt: buildPrompt(request),
      tools: functions.length > 0 ? functions : undefined,
      maxOutputTokens,
      abortSignal: signal,
      // History is ours alone to keep. OpenAI then hands its reasoning over encrypted, to be sent back.
      providerOptions: { openai: { store: false, promptCacheKey: Bun.hash(sessionId).toString(36) } },
    });
    return await readReply(stream, request);
  } catch (error) {
    throw sent ? toProviderError(error) : error;
  }
};
