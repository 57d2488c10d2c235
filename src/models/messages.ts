import { isObject, type JsonObject } from "../base/json.ts";
import type { Image, Message, Part } from "../store/messages.ts";
import { isToolName } from "../tools/tool.ts";
import type { Agent } from "./agents.ts";
import type { CompatFlags } from "./compat.ts";
import { type CallPart, deriveCallId, parseArguments } from "./tool-calls.ts";

type Of<Role> = Extract<Message, { role: Role }>;

export type Result = { text: string; isError: boolean; images: Image[] };

/** A call carries its result, so no request can hold one without the other. */
export type AnsweredCall = Omit<CallPart, "input"> & { input: JsonObject; result: Result };

export type Block = Exclude<Part, CallPart> | AnsweredCall;

export type ModelMessage = { role: "user"; text: string } | { role: "assistant"; blocks: Block[] };

type Reader = { agent: Agent; compat: CompatFlags; hasTools: boolean };

/** Providers reject an empty text block, and some a prompt that follows a prompt or a result. */
const NO_ANSWER: ModelMessage = { role: "assistant", blocks: [{ type: "text", text: "[no answer]" }] };

/** Anthropic's limit, which is the lowest. */
const MAX_IMAGE_BASE64 = 5 * 1024 * 1024;

export const getAnsweredCalls = (entry: ModelMessage): AnsweredCall[] =>
  entry.role === "assistant" ? entry.blocks.filter((block) => block.type === "call") : [];

const isFinal = (entry: ModelMessage): boolean => entry.role === "assistant" && getAnsweredCalls(entry).length === 0;

function toModelResult({ id, text, isError, images = [] }: Of<"tool">, { agent, compat }: Reader): Result {
  const types = agent.provider.type === "google" ? /^image\/(png|jpeg|webp)$/ : /^image\/(png|jpeg|webp|gif)$/;
  const refused = isError || id <= (compat.noImagesUpTo ?? 0);
  const sent = images.filter(
    ({ data, mimeType }) => !refused && types.test(mimeType) && data.length <= MAX_IMAGE_BASE64,
  );
  if (sent.length < images.length) text += `${text && "\n"}[image left out: the model cannot be sent it]`;
  return { text: text.trim() ? text : sent.length > 0 ? "[image]" : "[no output]", isError, images: sent };
}

/** Providers reject calls in a request that offers no tools, so those of earlier turns are told in words. */
function inWords(block: Block): Block[] {
  if (block.type === "reasoning") return [];
  if (block.type !== "call") return [{ type: "text", text: block.text }];
  const { name, input, result } = block;
  const outcome = result.isError ? "failed" : "returned";
  return [
    { type: "text", text: `\n[called ${name} with ${JSON.stringify(input)}, which ${outcome}: ${result.text}]\n` },
  ];
}

/** Reasoning, signatures and call ids go back to the model that made them, unchanged, and to no other. */
function toBlocks(message: Of<"assistant">, results: Of<"tool">[], ids: Set<string>, reader: Reader): Block[] {
  const { agent, compat } = reader;
  const own = message.model === agent.model;
  const signed = own && !compat.noReasoning && message.id > (compat.noReasoningUpTo ?? 0);
  const parts: Part[] = message.parts ?? [{ type: "text", text: message.text }];
  return parts.flatMap((part, at): Block[] => {
    const metadata = signed ? part.metadata : undefined;
    if (part.type === "reasoning") return signed ? [part] : [];
    if (part.type !== "call") {
      // Gemini may put its signature on an empty part.
      return part.text.trim() || metadata?.google ? [{ type: "text", text: part.text.toWellFormed(), metadata }] : [];
    }
    // A rewind can part a call from its result.
    const result = results.find((result) => result.callId === part.id);
    if (!result) return [];
    const id = own && !ids.has(part.id) ? part.id : deriveCallId(`${message.id}.${at}`);
    ids.add(id);
    const input = parseArguments(part.input);
    const name = isToolName(part.name) ? part.name : "invalid_name";
    return [
      { type: "call", id, name, input: isObject(input) ? input : {}, metadata, result: toModelResult(result, reader) },
    ];
  });
}

/**
 * Stored messages as any provider takes them, however their turns ended and whichever model wrote them: roles
 * alternate, no block is empty, and every call has a valid name, an id of its own, an object of arguments and a result.
 */
export function toModelMessages(messages: Message[], reader: Reader): ModelMessage[] {
  const entries: ModelMessage[] = [];
  const ids = new Set<string>();
  const currentTurn = messages.findLastIndex((message) => message.role === "user");
  for (const [at, message] of messages.entries()) {
    const last = entries.at(-1);
    if (message.role === "user") {
      if (last && !isFinal(last)) entries.push(NO_ANSWER);
      entries.push({ role: "user", text: message.text });
    } else if (message.role === "assistant") {
      const results: Of<"tool">[] = [];
      for (let next = at + 1; messages[next]?.role === "tool"; next++) results.push(messages[next] as Of<"tool">);
      let blocks = toBlocks(message, results, ids, reader);
      if (!blocks.some((block) => block.type === "call" || (block.type === "text" && block.text.trim()))) continue;
      const continues = last?.role === "assistant" && isFinal(last);
      if (!reader.hasTools && at < currentTurn && (results.length > 0 || continues))
        blocks = blocks.flatMap(inWords).filter((block) => block.type === "text" && block.text.trim());
      if (continues) last.blocks.push(...blocks);
      else entries.push({ role: "assistant", blocks });
    }
  }
  return entries;
}
