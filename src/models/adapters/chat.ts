import type { JsonObject } from "../../base/json.ts";
import type { CompatFlags } from "../compat.ts";
import { postToModel, resolveApiPath } from "../http.ts";
import {
  type AnsweredCall,
  type Block,
  type Content,
  getAnsweredCalls,
  getImages,
  joinBlockText,
  type ModelMessage,
  toDataUrl,
  toSystemMessages,
} from "../messages.ts";
import type { Adapter, ModelRequest } from "../request.ts";
import { toFunctionTools } from "../tool-definitions.ts";
import { readChatReply } from "./chat-reply.ts";

type ChatMessage = JsonObject & { role: string; content: string | null | JsonObject[] };

/** Reasoning goes back in the field that it came in, unless it came as OpenRouter's signed blocks. */
function toReasoningFields(blocks: Block[], { alwaysReasoning }: CompatFlags): JsonObject {
  const block = blocks.find((block) => block.type === "reasoning");
  const { field, details } = block?.metadata?.chat ?? {};
  if (details) return { reasoning_details: details };
  if (block?.type === "reasoning" && field === "content") {
    // Mistral's thinking is a block of the content, ahead of the text.
    const text = joinBlockText(blocks, "text");
    const thinking = { type: "thinking", thinking: [{ type: "text", text: block.text }] };
    return { content: text ? [thinking, { type: "text", text }] : [thinking] };
  }
  if (block?.type === "reasoning" && typeof field === "string") return { [field]: block.text };
  // DeepSeek wants the field on every assistant message, even on those that it did not write.
  return alwaysReasoning ? { reasoning_content: " " } : {};
}

const toChatContent = (part: Content): JsonObject =>
  part.type === "text" ? part : { type: "image_url", image_url: { url: toDataUrl(part) } };

/** A tool message holds text alone, so the images of a step follow its results. */
function toImageMessages(calls: AnsweredCall[]): ChatMessage[] {
  const content = calls.flatMap(({ name, result }) =>
    result.images.flatMap((image) => [
      { type: "text", text: `[image returned by the tool ${name}]` },
      toChatContent(image),
    ]),
  );
  return content.length > 0 ? [{ role: "user", content }] : [];
}

function toChatMessages(entry: ModelMessage, compat: CompatFlags): ChatMessage[] {
  if (entry.role === "user") {
    // A server without vision may take no list of parts at all.
    const content =
      getImages(entry).length > 0 ? entry.content.map(toChatContent) : joinBlockText(entry.content, "text");
    return [{ role: "user", content }];
  }
  const content = joinBlockText(entry.blocks, "text");
  const message = { role: "assistant", content: content || null, ...toReasoningFields(entry.blocks, compat) };
  const calls = getAnsweredCalls(entry);
  if (calls.length === 0) return [message];
  const tool_calls = calls.map(({ id, name, input, metadata }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
    extra_content: metadata?.chat?.extra_content,
  }));
  const results = calls.map(({ id, result }) => ({ role: "tool", tool_call_id: id, content: result.text }));
  return [{ ...message, tool_calls }, ...results, ...toImageMessages(calls)];
}

function markForCache(message: ChatMessage): void {
  const blocks = Array.isArray(message.content) ? message.content : [{ type: "text", text: message.content }];
  message.content = blocks.with(-1, { ...blocks.at(-1), cache_control: { type: "ephemeral" } });
}

function buildBody({ agent, history, tools, maxOutputTokens, compat }: ModelRequest): JsonObject {
  const system: ChatMessage[] = toSystemMessages(agent);
  const messages = [...system, ...history.flatMap((entry) => toChatMessages(entry, compat))];
  // Behind OpenRouter too, Anthropic's models cache only what is marked.
  if (/^~?anthropic\//.test(agent.modelId)) [...system, ...messages.slice(-1)].forEach(markForCache);
  return {
    model: agent.modelId,
    messages,
    tools: toFunctionTools(tools),
    reasoning_effort: agent.reasoning_effort,
    [compat.maxCompletionTokens ? "max_completion_tokens" : "max_tokens"]: maxOutputTokens,
    stream: true,
    stream_options: compat.noStreamOptions ? undefined : { include_usage: true },
  };
}

/**
 * Chat completions, as "OpenAI-compatible" servers speak it. No client library reads the chunks, because one that
 * validates them would refuse or merge the calls of servers that bend the format.
 */
export const sendRequest: Adapter = async (request) => {
  const { baseUrl, type } = request.agent.provider;
  // The address of another API that falls back to this one may lack the /v1 that chat completions need.
  const version = type !== "openai-compatible" && new URL(baseUrl).pathname === "/" ? "/v1" : "";
  const url = resolveApiPath(baseUrl, `${version}/chat/completions`);
  return readChatReply(await postToModel(request, url, buildBody(request)), request);
};
