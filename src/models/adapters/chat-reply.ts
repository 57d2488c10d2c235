import { asObject, type JsonObject } from "../../base/json.ts";
import type { Part } from "../../store/messages.ts";
import { asObjects, asString, parseUsage } from "../fields.ts";
import { classifyFinish } from "../reply.ts";
import { type ModelRequest, ProviderError, type Reply } from "../request.ts";
import { createCallCollector } from "./chat-calls.ts";
import { readEvents, toRefusal } from "./events.ts";

/** Mistral sends content as a list of blocks, each of the type `text` or `thinking`. */
const joinBlocks = (content: unknown, type: "text" | "thinking"): string =>
  asObjects(content).reduce((all, block) => all + (block.type === type ? extractText(block[type]) : ""), "");

const extractText = (content: unknown): string => (typeof content === "string" ? content : joinBlocks(content, "text"));

/** A delta's reasoning, and the field that it came in. */
function extractReasoning(delta: JsonObject): { field: string; text: string } | undefined {
  return [
    { field: "reasoning_content", text: extractText(delta.reasoning_content) },
    { field: "reasoning", text: extractText(delta.reasoning) },
    { field: "content", text: joinBlocks(delta.content, "thinking") },
  ].find(({ text }) => text);
}

/** OpenRouter streams a block of reasoning in pieces. Its signature comes last, and holds for the whole block. */
function addDetail(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.summary" ? "summary" : piece.type === "reasoning.text" && "text";
  if (!field || !last || last.type !== piece.type || last.index !== piece.index) return void details.push(piece);
  const joined = extractText(last[field]) + extractText(piece[field]);
  for (const [key, value] of Object.entries(piece)) last[key] ||= value;
  last[field] = joined;
}

export async function readChatReply(response: Response, request: ModelRequest): Promise<Reply> {
  const reply: Omit<Reply, "parts"> = {};
  const calls = createCallCollector(request);
  const details: JsonObject[] = [];
  let text = "";
  let reasoning = "";
  let reasoningField: string | undefined;

  function addDelta(delta: JsonObject): void {
    const thought = extractReasoning(delta);
    const pieces = asObjects(delta.reasoning_details);
    const detailText = pieces.map((piece) => asString(piece.text ?? piece.summary ?? piece.data)).join("");
    // OpenRouter sends the same reasoning in both forms, so only one of them is counted.
    request.onDelta("reasoning", thought?.text ?? detailText);
    reasoningField ??= thought?.field;
    reasoning += thought?.text ?? "";
    for (const piece of pieces) addDetail(details, piece);
    calls.add(asObjects(delta.tool_calls ?? (delta.function_call && { function: delta.function_call })));
    const said = extractText(delta.content) + extractText(delta.refusal);
    request.onDelta("text", said);
    text += said;
  }

  function addChunk(chunk: JsonObject): void {
    const choice = asObjects(chunk.choices)[0] ?? {};
    if (choice.error) throw toRefusal(choice.error);
    const usage = chunk.usage ?? choice.usage;
    if (usage) reply.usage = parseUsage(asObject(usage), reply.usage);
    // Some servers spell "not yet" as a word, and a later "stop" does not undo a cut.
    const reason = String(choice.finish_reason ?? "").replace(/^(null|none)$/i, "");
    if (reason && classifyFinish(reply.finish ?? "stop") === "natural") reply.finish = reason;
    // A whole message after deltas only repeats them.
    addDelta(asObject(choice.delta ?? (text || calls.toParts().length > 0 ? undefined : choice.message)));
  }

  try {
    for await (const chunk of readEvents(response, request.onActivity)) addChunk(chunk);
  } catch (error) {
    // After the finish reason, a broken connection loses only the usage.
    if (!(reply.finish && error instanceof ProviderError && error.problem === "broken")) throw error;
  }

  const parts: Part[] = [];
  const chat = details.length > 0 ? { details } : reasoningField && { field: reasoningField };
  if (chat) parts.push({ type: "reasoning", text: reasoning, metadata: { chat } });
  if (text) parts.push({ type: "text", text });
  return { ...reply, parts: [...parts, ...calls.toParts()] };
}
