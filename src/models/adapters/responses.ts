import { asObject, type JsonObject } from "../../base/json.ts";
import type { Part } from "../../store/messages.ts";
import { asObjects, asString, parseUsage } from "../fields.ts";
import { postToModel } from "../http.ts";
import { type Block, type Content, getAnsweredCalls, type ModelMessage, toDataUrl } from "../messages.ts";
import { type Adapter, type ModelRequest, ProviderError, type Reply } from "../request.ts";
import { readEvents, toRefusal } from "./events.ts";

/** These refuse a request that asks for their reasoning. Any other that does so is asked again without. */
const HAS_NO_REASONING = /^(gpt-[34]|chatgpt-)|-chat(-|$)/;

const toInputContent = (part: Content): JsonObject =>
  part.type === "text" ? { type: "input_text", text: part.text } : { type: "input_image", image_url: toDataUrl(part) };

function toOutputItem(block: Block, at: number, blocks: Block[]): JsonObject[] {
  if (block.type === "call")
    return [{ type: "function_call", call_id: block.id, name: block.name, arguments: JSON.stringify(block.input) }];
  const { phase, itemId: id, reasoningEncryptedContent: encrypted_content } = block.metadata?.openai ?? {};
  if (block.type === "text") return [{ role: "assistant", content: block.text, phase }];
  // A stored item may have a block for each paragraph of its summary, and its id must not be sent twice.
  const isRepeated = id && blocks[at + 1]?.metadata?.openai?.itemId === id;
  return encrypted_content && !isRepeated ? [{ type: "reasoning", id, encrypted_content, summary: [] }] : [];
}

function toInputItems(entry: ModelMessage): JsonObject[] {
  if (entry.role === "user") return [{ role: "user", content: entry.content.map(toInputContent) }];
  const results = getAnsweredCalls(entry).map(({ id, result: { text, images } }) => ({
    type: "function_call_output",
    call_id: id,
    output: images.length > 0 ? [{ type: "text", text } as const, ...images].map(toInputContent) : text,
  }));
  return [...entry.blocks.flatMap(toOutputItem), ...results];
}

function buildBody({ agent, sessionId, history, tools, maxOutputTokens, compat }: ModelRequest): JsonObject {
  const system = agent.instructions.trim() ? [{ role: "system", content: agent.instructions }] : [];
  const functions = tools.map(({ inputSchema, ...tool }) => ({
    type: "function",
    ...tool,
    parameters: inputSchema,
    strict: false,
  }));
  return {
    model: agent.modelId,
    input: [...system, ...history.flatMap(toInputItems)],
    tools: functions.length > 0 ? functions : undefined,
    reasoning: agent.reasoning_effort && { effort: agent.reasoning_effort },
    max_output_tokens: maxOutputTokens,
    // OpenAI is to keep no history. It then hands its reasoning over encrypted, to be sent back.
    store: false,
    include: compat.noReasoning || HAS_NO_REASONING.test(agent.modelId) ? undefined : ["reasoning.encrypted_content"],
    prompt_cache_key: Bun.hash(sessionId).toString(36),
    stream: true,
  };
}

/** What each event that streams a piece of an item adds to. */
const DELTA_TYPES: Record<string, Part["type"]> = {
  "response.output_text.delta": "text",
  "response.refusal.delta": "text",
  "response.reasoning_text.delta": "reasoning",
  "response.reasoning_summary_text.delta": "reasoning",
  "response.function_call_arguments.delta": "call",
};

/** An item of the reply, and the text that was streamed for it. */
type Item = { fields: JsonObject; type?: Part["type"]; text: string };

function toPart({ fields, type, text }: Item): Part[] {
  const { id: itemId, phase, encrypted_content: reasoningEncryptedContent } = fields;
  if (type === "call") return [{ type, id: asString(fields.call_id), name: asString(fields.name), input: text }];
  if (type === "reasoning") return [{ type, text, metadata: { openai: { itemId, reasoningEncryptedContent } } }];
  return type ? [{ type, text, metadata: phase ? { openai: { phase } } : undefined }] : [];
}

async function readReply(response: Response, { onActivity, onDelta }: ModelRequest): Promise<Reply> {
  const items = new Map<unknown, Item>();
  let isRefusal = false;

  function append(item: Item, type: Part["type"], text: string): void {
    onDelta(type, text);
    item.type = type;
    item.text += text;
  }

  /** Takes the content of a finished item from a server that did not stream it. */
  function complete(item: Item): void {
    const { type, content, arguments: input } = item.fields;
    if (type === "message")
      append(
        item,
        "text",
        asObjects(content)
          .map(({ text }) => asString(text))
          .join(""),
      );
    if (type === "function_call") append(item, "call", asString(input));
    if (type === "reasoning") append(item, "reasoning", "");
  }

  for await (const event of readEvents(response, onActivity)) {
    const type = asString(event.type);
    const { error, usage, incomplete_details: details } = asObject(event.response);
    if (event.error || type === "response.failed") throw toRefusal(event.error ?? error);
    if (type === "error") throw toRefusal(event);
    if (type === "response.completed" || type === "response.incomplete") {
      for (const item of items.values()) if (!item.text) complete(item);
      const finish = isRefusal ? "refusal" : asString(asObject(details).reason) || type.replace("response.", "");
      return { parts: [...items.values()].flatMap(toPart), finish, usage: parseUsage(asObject(usage)) };
    }
    const deltaType = DELTA_TYPES[type];
    if (!deltaType && !event.item) continue;
    const fields = asObject(event.item);
    const item = items.getOrInsert(event.output_index ?? event.item_id ?? fields.id, { fields: {}, text: "" });
    Object.assign(item.fields, fields);
    if (deltaType) append(item, deltaType, asString(event.delta));
    isRefusal ||= type === "response.refusal.delta";
  }
  throw new ProviderError("broken", "the stream ended unfinished");
}

/** OpenAI's Responses API. Loading its AI SDK package would take twice as long as the rest of a first turn. */
export const sendRequest: Adapter = async (request) => {
  const url = new URL(request.agent.provider.baseUrl);
  url.pathname = `${url.pathname.replace(/\/*$/, "")}/responses`;
  return readReply(await postToModel(request, url, buildBody(request)), request);
};
