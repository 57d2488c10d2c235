import { asObject, type JsonObject, parseJson } from "../../base/json.ts";
import type { Part } from "../../store/messages.ts";
import { asCount, asObjects, asString } from "../fields.ts";
import { postToModel, resolveServerPath } from "../http.ts";
import { getAnsweredCalls, joinBlockText, type ModelMessage } from "../messages.ts";
import { type Adapter, type ModelRequest, ProviderError, type Reply } from "../request.ts";
import type { CallPart } from "../tool-calls.ts";
import { toFunctionTools } from "../tool-definitions.ts";
import { readWholeLines, toRefusal } from "./stream.ts";

function toOllamaMessages(entry: ModelMessage): JsonObject[] {
  if (entry.role === "user") return [{ role: "user", content: entry.text }];
  const calls = getAnsweredCalls(entry);
  const toolCalls = calls.map(({ id, name, input }) => ({ id, function: { name, arguments: input } }));
  const message = {
    role: "assistant",
    content: joinBlockText(entry.blocks, "text"),
    thinking: joinBlockText(entry.blocks, "reasoning") || undefined,
    tool_calls: calls.length > 0 ? toolCalls : undefined,
  };
  const results = calls.map(({ id, name, result }) => ({
    role: "tool",
    tool_call_id: id,
    tool_name: name,
    content: result.text,
    images: result.images.length > 0 ? result.images.map(({ data }) => data) : undefined,
  }));
  return [message, ...results];
}

function buildBody({ agent, history, tools, maxOutputTokens }: ModelRequest): JsonObject {
  const system = agent.instructions.trim() ? [{ role: "system", content: agent.instructions }] : [];
  return {
    model: agent.modelId,
    messages: [...system, ...history.flatMap(toOllamaMessages)],
    tools: toFunctionTools(tools),
    think: agent.reasoning_effort === "none" ? false : agent.reasoning_effort,
    stream: true,
    // By default Ollama silently drops what does not fit its window, both before it answers and while it does.
    truncate: false,
    shift: false,
    options: { num_ctx: agent.context_window, num_predict: maxOutputTokens },
  };
}

function toCallPart({ id, function: call }: JsonObject): CallPart {
  const { name, arguments: input } = asObject(call);
  return { type: "call", id: asString(id), name: asString(name), input: JSON.stringify(input ?? {}) };
}

async function readReply(response: Response, { onActivity, onDelta }: ModelRequest): Promise<Reply> {
  const thinking = { type: "reasoning" as const, text: "" };
  const content = { type: "text" as const, text: "" };
  const calls: Part[] = [];
  for await (const lines of readWholeLines(response, onActivity)) {
    for (const line of lines.split("\n").filter((line) => line.trim())) {
      const chunk = asObject(parseJson(line));
      if (chunk.error) throw toRefusal(chunk.error);
      if (!chunk.message && !chunk.done)
        throw new ProviderError(
          line.startsWith('{"model"') ? "broken" : "wrong-format",
          "a line that is no chat response",
        );
      const message = asObject(chunk.message);
      onDelta("reasoning", asString(message.thinking));
      thinking.text += asString(message.thinking);
      onDelta("text", asString(message.content));
      content.text += asString(message.content);
      for (const call of asObjects(message.tool_calls).map(toCallPart)) {
        onDelta("call", call.input);
        calls.push(call);
      }
      if (!chunk.done) continue;
      return {
        parts: [...[thinking, content].filter(({ text }) => text), ...calls],
        finish: chunk.done_reason === "length" ? "length" : "stop",
        usage: {
          input_tokens: asCount(chunk.prompt_eval_count),
          output_tokens: asCount(chunk.eval_count),
          cached_tokens: asCount(chunk.prompt_eval_cached_count),
        },
      };
    }
  }
  throw new ProviderError("broken", "the stream ended unfinished");
}

/** Ollama's own API. Its chat completions can neither set the window nor forbid truncation, and override the model's sampling. */
export const sendRequest: Adapter = async (request) => {
  const url = resolveServerPath(request.agent.provider.baseUrl, "/api/chat");
  return readReply(await postToModel(request, url, buildBody(request)), request);
};
