import { asObject, type JsonObject, parseJson } from "../../base/json.ts";
import type { Part } from "../../store/messages.ts";
import { asObjects, asString, parseUsage } from "../fields.ts";
import { postToModel, resolveApiPath } from "../http.ts";
import {
  type Block,
  type Content,
  getAnsweredCalls,
  type ModelMessage,
  toDataUrl,
  toSystemMessages,
} from "../messages.ts";
import { type Adapter, type ModelRequest, ProviderError } from "../request.ts";
import type { CallPart } from "../tool-calls.ts";
import { toFunctionTools } from "../tool-definitions.ts";
import { readEvents, toRefusal } from "./events.ts";

/** These refuse a request that asks for their reasoning. Any other that does so is asked again without. */
const HAS_NO_REASONING = /^(gpt-[34]|chatgpt-)|-chat(-|$)/;

const toInputContent = (part: Content): JsonObject =>
  part.type === "text" ? { type: "input_text", text: part.text } : { type: "input_image", image_url: toDataUrl(part) };

function toOutputItem(block: Block, at: number, blocks: Block[]): JsonObject[] {
  if (block.type === "call")
    return [{ type: "function_call", call_id: block.id, name: block.name, arguments: JSON.stringify(block.input) }];
  const { phase, itemId: id, reasoningEncryptedContent: encrypted_content } = block.metadata?.openai ?? {};
  if (block.type === "text") return [{ type: "message", role: "assistant", content: block.text, phase }];
  // A stored item may have a block for each paragraph of its summary, and its id must not be sent twice.
  const isRepeated = id && blocks[at + 1]?.metadata?.openai?.itemId === id;
  return encrypted_content && !isRepeated ? [{ type: "reasoning", id, encrypted_content, summary: [] }] : [];
}

/** OpenAI infers the type `message`, but Azure's Foundry refuses an item without it. */
function toInputItems(entry: ModelMessage): JsonObject[] {
  if (entry.role === "user") return [{ type: "message", role: "user", content: entry.content.map(toInputContent) }];
  const results = getAnsweredCalls(entry).map(({ id, result: { text, images } }) => ({
    type: "function_call_output",
    call_id: id,
    output: images.length > 0 ? [{ type: "text", text } as const, ...images].map(toInputContent) : text,
  }));
  return [...entry.blocks.flatMap(toOutputItem), ...results];
}

function buildBody({ agent, sessionId, history, tools, maxOutputTokens, compat }: ModelRequest): JsonObject {
  const system = toSystemMessages(agent).map((message) => ({ type: "message", ...message }));
  return {
    model: agent.modelId,
    input: [...system, ...history.flatMap(toInputItems)],
    tools: toFunctionTools(tools)?.map((tool) => ({ type: tool.type, ...tool.function, strict: false })),
    reasoning: agent.reasoning_effort && { effort: agent.reasoning_effort },
    max_output_tokens: maxOutputTokens,
    // OpenAI is to keep no history. It then hands its reasoning over encrypted, to be sent back.
    store: false,
    include: compat.noReasoning || HAS_NO_REASONING.test(agent.modelId) ? undefined : ["reasoning.encrypted_content"],
    prompt_cache_key: Bun.hash(sessionId).toString(36),
    stream: true,
  };
}

/** The part that each type of item becomes, and that each event with a piece of an item adds to. */
const PART_TYPES: Record<string, Part["type"]> = {
  message: "text",
  "response.output_text.delta": "text",
  "response.refusal.delta": "text",
  reasoning: "reasoning",
  "response.reasoning_text.delta": "reasoning",
  "response.reasoning_summary_text.delta": "reasoning",
  function_call: "call",
  "response.function_call_arguments.delta": "call",
};

/** An item of the reply, and the text that was streamed for it. */
type Item = { fields: JsonObject; type: Part["type"]; text: string };

/** A model may wrap parallel calls in one call of `parallel`, a tool that exists only inside OpenAI. */
function unwrapCalls(call: CallPart, { tools }: ModelRequest): CallPart[] {
  const isWrapper = call.name === "parallel" && !tools.some(({ name }) => name === call.name);
  const uses = isWrapper ? asObjects(asObject(parseJson(call.input)).tool_uses) : [];
  const calls = uses.map(({ recipient_name, parameters }) => {
    const name = asString(recipient_name).replace(/^functions\./, "");
    return { ...call, name, input: JSON.stringify(parameters ?? {}) };
  });
  return calls.length > 0 ? calls : [call];
}

function toParts({ fields, type, text }: Item, request: ModelRequest): Part[] {
  const { id: itemId, phase, encrypted_content: reasoningEncryptedContent, call_id, name, arguments: input } = fields;
  if (type === "text") return [{ type, text, metadata: phase ? { openai: { phase } } : undefined }];
  if (type === "reasoning") return [{ type, text, metadata: { openai: { itemId, reasoningEncryptedContent } } }];
  return unwrapCalls({ type, id: asString(call_id), name: asString(name), input: asString(input) || text }, request);
}

const readWholeItem = ({ content, arguments: input }: JsonObject): string =>
  asObjects(content).reduce((all, { text, refusal }) => all + asString(text ?? refusal), asString(input));

/** OpenAI's Responses API. Loading its AI SDK package would take twice as long as the rest of a first turn. */
export const sendRequest: Adapter = async (request) => {
  const url = resolveApiPath(request.agent.provider.baseUrl, "/responses");
  const items = new Map<unknown, Item>();
  let isRefusal = false;
  for await (const event of readEvents(await postToModel(request, url, buildBody(request)), request.onActivity)) {
    const name = asString(event.type);
    const { error, usage, status, incomplete_details } = asObject(event.response);
    if (error || name === "response.failed") throw toRefusal(error);
    if (name === "response.completed" || name === "response.incomplete") {
      const parts = [...items.values()].flatMap((item) => toParts(item, request));
      const isWhole = name === "response.completed" && status !== "incomplete";
      const finish = asString(asObject(incomplete_details).reason) || (isWhole ? "completed" : "incomplete");
      return { parts, finish: isRefusal ? "refusal" : finish, usage: parseUsage(asObject(usage)) };
    }
    const fields = asObject(event.item);
    const type = PART_TYPES[name] ?? PART_TYPES[asString(fields.type)];
    if (!type) continue;
    const item = items.getOrInsert(event.output_index ?? event.item_id ?? fields.id, { fields: {}, type, text: "" });
    Object.assign(item.fields, fields);
    const isDone = name === "response.output_item.done";
    // Some servers send an item whole, with no pieces before it.
    const text = isDone && !item.text ? readWholeItem(fields) : asString(event.delta);
    request.onDelta(type, isDone ? text + asString(fields.encrypted_content) : text);
    item.text += text;
    isRefusal ||= name === "response.refusal.delta" || asObjects(fields.content).some(({ refusal }) => refusal);
  }
  throw new ProviderError("broken", "the stream ended unfinished");
};
