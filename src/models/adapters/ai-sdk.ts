import type { LanguageModelV4, LanguageModelV4FinishReason, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import { getErrorMessage } from "../../base/errors.ts";
import type { Part } from "../../store/messages.ts";
import type { Agent } from "../agents.ts";
import { asAmount } from "../fields.ts";
import { postToModel } from "../http.ts";
import { type Adapter, type ModelRequest, ProviderError, type Reply } from "../request.ts";
import { buildPrompt, buildProviderOptions, toProviderToolName } from "./ai-sdk-prompt.ts";
import { watchBody } from "./stream.ts";

/** The packages' `fetch`. They append their paths to the address as text, so its query is added here. */
async function forwardRequest(
  request: ModelRequest,
  address: string,
  { body, headers }: RequestInit,
): Promise<Response> {
  const url = new URL(address);
  url.search = [new URL(request.agent.provider.baseUrl).search, url.search]
    .map((query) => query.slice(1))
    .filter(Boolean)
    .join("&");
  const response = await postToModel(request, url, JSON.parse(String(body)), headers);
  if (response.headers.get("content-type")?.includes("json"))
    throw new ProviderError("wrong-format", "no event stream");
  // The packages drop pings and comments, so activity is watched for in the bytes.
  const watch = watchBody(request.onActivity);
  const watched = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, stream) {
      watch(bytes);
      stream.enqueue(bytes);
    },
  });
  return new Response(response.body?.pipeThrough(watched), { headers: response.headers });
}

/** Each package loads on first use. With an address and a key, even an empty one, it reads no variable. */
async function openModel(
  { provider, modelId }: Agent,
  send: (url: string, init: RequestInit) => Promise<Response>,
): Promise<LanguageModelV4> {
  const settings = {
    baseURL: provider.baseUrl.replace(/[?#].*/, ""),
    apiKey: provider.key ?? "",
    fetch: send as typeof fetch,
  };
  if (provider.type === "anthropic") return (await import("@ai-sdk/anthropic")).createAnthropic(settings)(modelId);
  if (provider.type === "openai") return (await import("@ai-sdk/openai")).createOpenAI(settings).responses(modelId);
  return (await import("@ai-sdk/google")).createGoogleGenerativeAI(settings)(modelId);
}

/** An unknown reason counts as a plain stop. */
function toFinishReason({ unified, raw }: LanguageModelV4FinishReason): Reply["finish"] {
  if (unified === "length") return "length";
  if (unified === "content-filter") return "filtered";
  // Gemini ends this way when it cannot parse its own call. The reply is then empty, and is asked for again.
  if (raw === "MALFORMED_FUNCTION_CALL") return "stop";
  return unified === "stop" || unified === "tool-calls" || (unified === "other" && raw) ? "stop" : undefined;
}

async function readReply(stream: ReadableStream<LanguageModelV4StreamPart>, request: ModelRequest): Promise<Reply> {
  const reply: Reply = { parts: [] };
  const open = new Map<string, Extract<Part, { text: string }>>();

  function appendText(
    type: "text" | "reasoning",
    chunk: { id: string; delta?: string; providerMetadata?: Part["metadata"] },
  ) {
    const part = open.get(type + chunk.id) ?? { type, text: "" };
    if (!open.has(type + chunk.id)) reply.parts.push(part);
    open.set(type + chunk.id, part);
    part.text += chunk.delta ?? "";
    for (const [provider, values] of Object.entries(chunk.providerMetadata ?? {}))
      part.metadata = { ...part.metadata, [provider]: { ...part.metadata?.[provider], ...values } };
    request.onDelta(type, chunk.delta ?? "");
  }

  for await (const chunk of stream) {
    switch (chunk.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
        appendText("text", chunk);
        break;
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end":
        appendText("reasoning", chunk);
        break;
      case "tool-input-delta":
        request.onDelta("call", chunk.delta);
        break;
      case "tool-call": {
        const { toolCallId: id, toolName, input, providerMetadata: metadata } = chunk;
        const name =
          request.tools.find((tool) => toProviderToolName(request.agent, tool.name) === toolName)?.name ?? toolName;
        reply.parts.push({ type: "call", id, name, input, metadata });
        break;
      }
      case "finish":
        reply.finish = toFinishReason(chunk.finishReason);
        reply.usage = {
          input_tokens: chunk.usage.inputTokens.total,
          output_tokens: chunk.usage.outputTokens.total,
          // The packages give 0 where the provider reports nothing.
          cached_tokens: chunk.usage.inputTokens.cacheRead || undefined,
          cost: asAmount(chunk.usage.raw?.cost),
        };
        break;
      case "error":
        throw chunk.error;
    }
  }
  return reply;
}

/** The packages give an error that came inside a stream the status that it stands for. */
function toProviderError(error: unknown): ProviderError {
  const cause = error instanceof Error && error.cause instanceof ProviderError ? error.cause : error;
  if (cause instanceof ProviderError) return cause;
  const { statusCode = 0, code, data } = (error ?? {}) as { statusCode?: number; code?: unknown; data?: unknown };
  if (statusCode < 400) return new ProviderError("broken", getErrorMessage(error));
  return new ProviderError(
    "refused",
    JSON.stringify({ message: getErrorMessage(error), code, error: data }),
    statusCode,
  );
}

/** Anthropic's Messages, OpenAI's Responses and Google's Gemini API, each through its AI SDK package. */
export const sendRequest: Adapter = async (request) => {
  const { agent, tools, maxOutputTokens, signal } = request;
  let sent = false;
  const model = await openModel(agent, (url, init) => {
    sent = true;
    return forwardRequest(request, url, init);
  });
  const functions = tools.map(
    (tool) => ({ ...tool, type: "function", name: toProviderToolName(agent, tool.name) }) as const,
  );
  try {
    const { stream } = await model.doStream({
      prompt: buildPrompt(request),
      tools: functions.length > 0 ? functions : undefined,
      maxOutputTokens,
      reasoning: agent.reasoning_effort,
      abortSignal: signal,
      providerOptions: buildProviderOptions(request),
    });
    return await readReply(stream, request);
  } catch (error) {
    throw sent ? toProviderError(error) : error;
  }
};
