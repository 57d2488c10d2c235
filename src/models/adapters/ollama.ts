import { asObject, type JsonObject, parseJson } from "../../base/json.ts";
import type { Image } from "../../store/attachments.ts";
import type { Part } from "../../store/messages.ts";
import type { Agent } from "../agents.ts";
import { asCount, asObjects, asString } from "../fields.ts";
import { postToModel, queryServer, resolveServerPath } from "../http.ts";
import { getAnsweredCalls, getImages, joinBlockText, type ModelMessage, toSystemMessages } from "../messages.ts";
import { type Adapter, type ModelRequest, ProviderError, type Reply } from "../request.ts";
import type { CallPart } from "../tool-calls.ts";
import { toFunctionTools } from "../tool-definitions.ts";
import { readLines, toChunk } from "./events.ts";

/** Chat completions take these at the top of the body, where an owner whose entry has that type has put them. */
const SAMPLING_KEYS = ["temperature", "top_p", "seed", "stop", "frequency_penalty", "presence_penalty"];

const toImageList = (images: Image[]): string[] | undefined =>
  images.length > 0 ? images.map(({ data }) => data) : undefined;

function toOllamaMessages(entry: ModelMessage): JsonObject[] {
  if (entry.role === "user")
    return [{ role: "user", content: joinBlockText(entry.content, "text"), images: toImageList(getImages(entry)) }];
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
    images: toImageList(result.images),
  }));
  return [message, ...results];
}

function buildBody({ agent, history, tools, maxOutputTokens }: ModelRequest): JsonObject {
  const sampling = Object.fromEntries(SAMPLING_KEYS.map((key) => [key, agent.options?.[key]]));
  return {
    model: agent.modelId,
    messages: [...toSystemMessages(agent), ...history.flatMap(toOllamaMessages)],
    tools: toFunctionTools(tools),
    think: agent.reasoning_effort === "none" ? false : agent.reasoning_effort,
    stream: true,
    // By default Ollama silently drops what does not fit its window, both before it answers and while it does.
    truncate: false,
    shift: false,
    options: { ...sampling, num_ctx: agent.context_window, num_predict: maxOutputTokens },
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
  for await (const line of readLines(response, onActivity)) {
    if (!line.trim()) continue;
    const chunk = toChunk(parseJson(line));
    if (!chunk.message && !chunk.done)
      throw new ProviderError(line.startsWith('{"model"') ? "broken" : "wrong-format", "no chat response");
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
    const usage = {
      input_tokens: asCount(chunk.prompt_eval_count),
      output_tokens: asCount(chunk.eval_count),
      cached_tokens: asCount(chunk.prompt_eval_cached_count),
    };
    const parts = [...[thinking, content].filter(({ text }) => text), ...calls];
    return { parts, finish: asString(chunk.done_reason) || "stop", usage };
  }
  throw new ProviderError("broken", "the stream ended unfinished");
}

/** Ollama drops the images for a model that cannot see them, and answers as if none had been sent. */
async function refuseUnseenImages({ agent, history, signal }: ModelRequest): Promise<void> {
  if (history.flatMap(getImages).length === 0) return;
  const { capabilities } = await showModel(agent, signal);
  if (Array.isArray(capabilities) && !capabilities.includes("vision"))
    throw new ProviderError("refused", "Ollama lists no image input for this model");
}

/** Ollama's own API. Its chat completions can neither set the window nor forbid truncation, and override the model's sampling. */
export const sendRequest: Adapter = async (request) => {
  await refuseUnseenImages(request);
  const url = resolveServerPath(request.agent.provider.baseUrl, "/api/chat");
  return readReply(await postToModel(request, url, buildBody(request)), request);
};

const toFullName = (model: string): string => (/:[^/]+$/.test(model) ? model : `${model}:latest`).toLowerCase();

const showModel = async ({ provider, modelId }: Agent, signal: AbortSignal): Promise<JsonObject> =>
  (await queryServer(provider, "/api/show", { body: { model: modelId }, signal })) ?? {};

function describeWeights({ details }: JsonObject): string {
  const { family, parameter_size, quantization_level } = asObject(details);
  return [family, parameter_size, quantization_level].join("");
}

/** The window that the agent's model is loaded with right now. */
async function findLoadedWindow(agent: Agent, signal: AbortSignal): Promise<number | undefined> {
  const models = asObjects((await queryServer(agent.provider, "/api/ps", { signal }))?.models);
  let loaded = models.find(({ name }) => toFullName(asString(name)) === toFullName(agent.modelId));
  if (!loaded && models.length > 0) {
    // Models that are made from the same weights are loaded once, under the name that was asked for first.
    const weights = describeWeights(await showModel(agent, signal));
    loaded = models.find((model) => weights && describeWeights(model) === weights);
  }
  return asCount(loaded?.context_length) || undefined;
}

async function findTrainedWindow(agent: Agent, signal: AbortSignal): Promise<number | undefined> {
  const info = asObject((await showModel(agent, signal)).model_info);
  return asCount(info[`${info["general.architecture"]}.context_length`]) || undefined;
}

/** The window that Ollama will give the agent's requests, or `undefined` if it does not say. */
export async function findWindow(agent: Agent, signal: AbortSignal): Promise<number | undefined> {
  const options = asObject(agent.options?.options);
  const requested = asCount(options.num_ctx) || agent.context_window;
  if (requested) {
    // Ollama silently lowers a requested window to the one that the model was trained with.
    return Math.min(requested, (await findTrainedWindow(agent, signal)) ?? requested);
  }
  // A request without a prompt only loads the model, or reloads it if another program asked for another window.
  const body = { model: agent.modelId, options, stream: false };
  await queryServer(agent.provider, "/api/generate", { body, signal });
  // A cloud model is never loaded, and runs with its whole window.
  return (await findLoadedWindow(agent, signal)) ?? findTrainedWindow(agent, signal);
}
