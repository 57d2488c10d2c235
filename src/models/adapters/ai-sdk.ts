import type * as Sdk from "@ai-sdk/provider";
import { getErrorMessage } from "../../base/errors.ts";
import { asObject, type JsonObject } from "../../base/json.ts";
import type { Part } from "../../store/messages.ts";
import { parseCost } from "../fields.ts";
import { postToModel } from "../http.ts";
import { type Content, getAnsweredCalls, type ModelMessage, type Result, toSystemMessages } from "../messages.ts";
import { type Adapter, type ModelRequest, ProviderError, type Reply } from "../request.ts";
import { watchLines } from "./events.ts";

type StreamPart = Sdk.LanguageModelV4StreamPart;
type Rename = (name: string) => string;

/** An AI SDK package, and what its API needs beyond the SDK's common form. */
type Vendor = {
  /** With an address and a key, even an empty one, a package reads no variable. */
  open(
    settings: { baseURL: string; apiKey: string; fetch: typeof fetch },
    modelId: string,
  ): Promise<Sdk.LanguageModelV4>;
  toToolName?: Rename;
  buildOptions?(request: ModelRequest): Sdk.SharedV4ProviderOptions;
  /** Changes the body that the package has built, in place. */
  adjustBody(body: JsonObject, request: ModelRequest): void;
};

const CACHED = { anthropic: { cacheControl: { type: "ephemeral" } } };

const toSdkContent = (part: Content) =>
  part.type === "text"
    ? part
    : ({ type: "file", data: { type: "data", data: part.data }, mediaType: part.mimeType } as const);

function toToolOutput({ text, isError, images }: Result): Sdk.LanguageModelV4ToolResultOutput {
  if (images.length === 0) return { type: isError ? "error-text" : "text", value: text };
  return { type: "content", value: [{ type: "text", text }, ...images.map(toSdkContent)] };
}

function toSdkMessages(entry: ModelMessage, toToolName: Rename): Sdk.LanguageModelV4Message[] {
  if (entry.role === "user") return [{ role: "user", content: entry.content.map(toSdkContent) }];
  const content = entry.blocks.map((block) => {
    const providerOptions = block.metadata as Sdk.SharedV4ProviderOptions | undefined;
    if (block.type !== "call") return { type: block.type, text: block.text, providerOptions };
    const { id, name, input } = block;
    return { type: "tool-call", toolCallId: id, toolName: toToolName(name), input, providerOptions } as const;
  });
  const results = getAnsweredCalls(entry).map(
    ({ id, name, result }) =>
      ({ type: "tool-result", toolCallId: id, toolName: toToolName(name), output: toToolOutput(result) }) as const,
  );
  const message = { role: "assistant", content } as const;
  return results.length > 0 ? [message, { role: "tool", content: results }] : [message];
}

function buildPrompt({ agent, history }: ModelRequest, toToolName: Rename): Sdk.LanguageModelV4Prompt {
  const system: Sdk.LanguageModelV4Prompt = toSystemMessages(agent);
  const messages = history.flatMap((entry) => toSdkMessages(entry, toToolName));
  // Anthropic caches up to a mark: the instructions, the end of the last request, and the end of this one.
  const ends = messages.filter(({ role }) => role !== "assistant").slice(-2);
  for (const message of [...system, ...ends]) message.providerOptions = CACHED;
  return [...system, ...messages];
}

/** The packages' `fetch`. They append their paths to the address as text, so its query is added here. */
async function forwardRequest(request: ModelRequest, url: URL, body: JsonObject, init: RequestInit): Promise<Response> {
  const queries = [new URL(request.agent.provider.baseUrl), url].map(({ search }) => search.slice(1));
  url.search = queries.filter(Boolean).join("&");
  const response = await postToModel(request, url, body, init.headers);
  if (response.headers.get("content-type")?.includes("json"))
    throw new ProviderError("wrong-format", "no event stream");
  // The packages drop pings and comments, so activity is watched for in the bytes.
  const watch = watchLines(request.onActivity);
  const watched = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, stream) {
      watch(bytes);
      stream.enqueue(bytes);
    },
  });
  return new Response(response.body?.pipeThrough(watched), { headers: response.headers });
}

async function readReply(
  stream: ReadableStream<StreamPart>,
  request: ModelRequest,
  toToolName: Rename,
): Promise<Reply> {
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
        const name = request.tools.find((tool) => toToolName(tool.name) === toolName)?.name ?? toolName;
        reply.parts.push({ type: "call", id, name, input, metadata });
        break;
      }
      case "finish":
        reply.finish = chunk.finishReason.unified === "content-filter" ? "filter" : chunk.finishReason.raw;
        reply.usage = {
          input_tokens: chunk.usage.inputTokens.total,
          output_tokens: chunk.usage.outputTokens.total,
          // The packages give 0 where the provider reports nothing.
          cached_tokens: chunk.usage.inputTokens.cacheRead || undefined,
          cache_write_tokens: chunk.usage.inputTokens.cacheWrite,
          cost: parseCost(asObject(chunk.usage.raw)),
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
  const message = getErrorMessage(error);
  if (statusCode < 400) return new ProviderError("broken", message);
  return new ProviderError("refused", JSON.stringify({ message, code, error: data }), statusCode);
}

export function createAdapter({ open, toToolName = String, buildOptions, adjustBody }: Vendor): Adapter {
  return async (request) => {
    const { agent, tools, maxOutputTokens, signal } = request;
    let isSent = false;
    function send(address: string, init: RequestInit): Promise<Response> {
      const body = JSON.parse(String(init.body));
      adjustBody(body, request);
      isSent = true;
      return forwardRequest(request, new URL(address), body, init);
    }
    const baseURL = agent.provider.baseUrl.replace(/[?#].*/, "");
    const model = await open({ baseURL, apiKey: agent.provider.key ?? "", fetch: send as typeof fetch }, agent.modelId);
    const functions = tools.map((tool) => ({ ...tool, type: "function", name: toToolName(tool.name) }) as const);
    try {
      const { stream } = await model.doStream({
        prompt: buildPrompt(request, toToolName),
        tools: functions.length > 0 ? functions : undefined,
        maxOutputTokens,
        reasoning: agent.reasoning_effort,
        abortSignal: signal,
        providerOptions: buildOptions?.(request),
      });
      return await readReply(stream, request, toToolName);
    } catch (error) {
      throw isSent ? toProviderError(error) : error;
    }
  };
}
