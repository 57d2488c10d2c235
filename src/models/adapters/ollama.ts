import { type JsonObject, parseJson } from "../../base/json.ts";
import type { Part } from "../../store/messages.ts";
import type { Agent } from "../agents.ts";
import { asCount, asObject, asObjects, asString } from "../fields.ts";
import { postToModel, queryServer, resolveServerPath } from "../http.ts";
import { getAnsweredCalls, joinBlockText, type ModelMessage } from "../messages.ts";
import { type Adapter, type ModelRequest, ProviderError, type Reply } from "../request.ts";
import type { CallPart } from "../tool-calls.ts";
import { toFunctionTools } from "../tool-definitions.ts";
import { readWholeLines, toRefusal } from "./stream.ts";

/** Versions that do not report their window ran with this one by default. */
const LEGACY_WINDOW = 4096;

const toFullName = (model: string): string => (/:[^/]+$/.test(model) ? model : `${model}:latest`).toLowerCase();

/** The window that the agent's model is loaded with right now. */
export async function findLoadedWindow({ provider, modelId }: Agent, signal: AbortSignal): Promise<number | undefined> {
  const { models } = await queryServer(provider, "/api/ps", { signal });
  const loaded = asObjects(models).find(({ name }) => toFullName(asString(name)) === toFullName(modelId));
  return loaded && (asCount(loaded.context_length) || LEGACY_WINDOW);
}

async function findTrainedWindow({ provider, modelId }: Agent, signal: AbortSignal): Promise<number | undefined> {
  const info = asObject((await queryServer(provider, "/api/show", { body: { model: modelId }, signal })).model_info);
  return asCount(info[`${info["general.architecture"]}.context_length`]) || undefined;
}

/** The window that Ollama will give the agent's requests, or `undefined` if it does not say. */
export async function findOllamaWindow(agent: Agent, signal: AbortSignal): Promise<number | undefined> {
  const options = asObject(agent.options?.options);
  const requested = asCount(options.num_ctx) || agent.context_window;
  if (requested) {
    // Ollama silently lowers a requested window to the one that the model was trained with.
    return Math.min(requested, (await findTrainedWindow(agent, signal)) ?? requested);
  }
  // A request without a prompt only loads the model, or reloads it if another program asked for another window.
  await queryServer(agent.provider, "/api/generate", {
    body: { model: agent.modelId, options, stream: false },
    signal,
  });
  // A cloud model is never loaded, and runs with its whole window.
  return (await findLoadedWindow(agent, signal)) ?? findTrainedWindow(agent, signal);
}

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
        throw new ProviderError(line.startsWith('{"model"') ? "broken" : "foreign", "a line that is no chat response");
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
