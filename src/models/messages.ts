import { isObject, type JsonObject } from "../base/json.ts";
import type { Attachment, Image } from "../store/attachments.ts";
import type { Message, Part } from "../store/messages.ts";
import { isToolName } from "../tools/tool.ts";
import type { Agent } from "./agents.ts";
import type { CompatFlags } from "./compat.ts";
import { stringifyWellFormed } from "./fields.ts";
import { type CallPart, deriveCallId, parseArguments } from "./tool-calls.ts";

type MessageOf<Role> = Extract<Message, { role: Role }>;

type ImageContent = Image & { type: "image" };

export type Content = { type: "text"; text: string } | ImageContent;

export type Result = { text: string; isError: boolean; images: ImageContent[] };

/** A call carries its result, so no request can hold one without the other. */
export type AnsweredCall = Omit<CallPart, "input"> & { input: JsonObject; result: Result };

export type Block = Exclude<Part, CallPart> | AnsweredCall;

export type ModelMessage = { role: "user"; content: Content[] } | { role: "assistant"; blocks: Block[] };

/** The results of one step, by the ids of their calls. */
type Results = Map<string, Result>;

/** The model that the messages are converted for. */
type Recipient = { agent: Agent; compat: CompatFlags; hasTools: boolean; refusesGifs?: true };

/** Stands in for a missing answer, because some providers reject a prompt that follows a prompt or a result. */
const NO_ANSWER: ModelMessage = { role: "assistant", blocks: [{ type: "text", text: "[no answer]" }] };

/** The limits on base64 image data. That of one image is Anthropic's, and that of a request is Gemini's. */
const MAX_IMAGE_BYTES = 5 * 1024 * 1024;
const MAX_REQUEST_IMAGE_BYTES = 20 * 1024 * 1024;

export const toSystemMessages = ({ instructions }: Agent): { role: "system"; content: string }[] =>
  instructions.trim() ? [{ role: "system", content: instructions }] : [];

export const toDataUrl = ({ mimeType, data }: Image): string => `data:${mimeType};base64,${data}`;

export const joinBlockText = (blocks: (Block | Part | Content)[], type: "text" | "reasoning"): string =>
  blocks.map((block) => (block.type === type ? block.text : "")).join("");

export const getAnsweredCalls = (entry: ModelMessage): AnsweredCall[] =>
  entry.role === "assistant" ? entry.blocks.filter((block) => block.type === "call") : [];

export const getBlocks = (history: ModelMessage[]): Block[] =>
  history.flatMap((entry) => (entry.role === "assistant" ? entry.blocks : []));

export const getImages = (entry: ModelMessage): ImageContent[] =>
  entry.role === "user"
    ? entry.content.filter((part) => part.type === "image")
    : getAnsweredCalls(entry).flatMap(({ result }) => result.images);

const isFinal = (entry: ModelMessage): boolean => entry.role === "assistant" && getAnsweredCalls(entry).length === 0;

function listImages(message: Message): Image[] {
  if (message.role === "user") return (message.attachments ?? []).filter((part) => part.type === "image");
  return message.role === "tool" && !message.isError ? (message.images ?? []) : [];
}

/**
 * Picks the images to send. Those of the current prompt always go, so that a model that takes none fails instead of
 * answering without them. The others follow, newest first, if the provider takes them and the request has room.
 */
function selectImages(messages: Message[], currentTurn: number, { compat, refusesGifs }: Recipient): Set<Image> {
  const types = refusesGifs ? /^image\/(png|jpeg|webp)$/ : /^image\/(png|jpeg|webp|gif)$/;
  const others = messages
    .flatMap((message, at) =>
      at !== currentTurn && message.id > (compat.noImagesUpTo ?? 0) ? listImages(message) : [],
    )
    .filter(({ data, mimeType }) => types.test(mimeType) && data.length <= MAX_IMAGE_BYTES);
  const selected = new Set<Image>();
  let room = MAX_REQUEST_IMAGE_BYTES;
  for (const image of [...messages.slice(currentTurn, currentTurn + 1).flatMap(listImages), ...others.reverse()]) {
    room -= image.data.length;
    if (room >= 0) selected.add(image);
  }
  return selected;
}

const IMAGE_LEFT_OUT = "[image left out: the model cannot be sent it]";

/** The attachments and then the prompt. Texts that adjoin are joined, and an image follows its file's name. */
function toUserContent(text: string, attachments: Attachment[], selected: Set<Image>): Content[] {
  const content: Content[] = [];
  let pending = "";
  for (const part of attachments) {
    if (part.type === "text") pending += part.text;
    else if (!selected.has(part)) pending += `${part.path}: ${IMAGE_LEFT_OUT}\n\n`;
    else {
      content.push({ type: "text", text: `${pending}[the image ${part.path}]\n` }, part);
      pending = "";
    }
  }
  return [...content, { type: "text", text: pending + text }];
}

function toModelResult({ text, isError, images = [] }: MessageOf<"tool">, selected: Set<Image>): Result {
  const sent = images.filter((image) => selected.has(image)).map((image) => ({ ...image, type: "image" }) as const);
  if (sent.length < images.length) text += `${text && "\n"}${IMAGE_LEFT_OUT}`;
  return { text: text.trim() ? text : sent.length > 0 ? "[image]" : "[no output]", isError, images: sent };
}

/** Providers reject calls in a request that offers no tools, so those of earlier turns are told in words. */
function toTextBlocks(block: Block): Block[] {
  if (block.type === "reasoning") return [];
  if (block.type !== "call") return [{ type: "text", text: block.text }];
  const { name, input, result } = block;
  const outcome = `${result.isError ? "failed" : "returned"}: ${result.text}`;
  return [{ type: "text", text: `\n[called ${name} with ${JSON.stringify(input)}, which ${outcome}]\n` }];
}

/** Reasoning, signatures and call ids go back to the model that made them, unchanged, and to no other. */
function toBlocks(message: MessageOf<"assistant">, results: Results, ids: Set<string>, recipient: Recipient): Block[] {
  const { agent, compat } = recipient;
  const own = message.model === agent.model;
  const signed = own && !compat.noReasoning && message.id > (compat.noReasoningUpTo ?? 0);
  const parts: Part[] = message.parts ?? [{ type: "text", text: message.text }];
  return parts.flatMap((part, at): Block[] => {
    const metadata = signed ? part.metadata : undefined;
    if (part.type === "reasoning") return signed ? [part] : [];
    if (part.type !== "call") {
      // Gemini may put its signature on an empty part.
      return part.text.trim() || metadata?.google ? [{ type: "text", text: part.text, metadata }] : [];
    }
    // A rewind can separate a call from its result.
    const result = results.get(part.id);
    if (!result) return [];
    const id = own && !ids.has(part.id) ? part.id : deriveCallId(`${message.id}.${at}`);
    ids.add(id);
    const parsed = parseArguments(part.input);
    // Most formats nest the arguments as a string of JSON, where a check of the whole request would miss half a pair.
    const input: JsonObject = isObject(parsed) ? JSON.parse(stringifyWellFormed(parsed)) : {};
    return [{ type: "call", id, name: isToolName(part.name) ? part.name : "invalid_name", input, metadata, result }];
  });
}

/**
 * Stored messages as any provider takes them, however their turns ended and whichever model wrote them: roles
 * alternate, no block is empty, and every call has a valid name, an id of its own, an object of arguments and a result.
 */
export function toModelMessages(messages: Message[], recipient: Recipient): ModelMessage[] {
  const entries: ModelMessage[] = [];
  const ids = new Set<string>();
  const currentTurn = messages.findLastIndex((message) => message.role === "user");
  const images = selectImages(messages, currentTurn, recipient);
  for (const [at, message] of messages.entries()) {
    const last = entries.at(-1);
    if (message.role === "user") {
      if (last && !isFinal(last)) entries.push(NO_ANSWER);
      entries.push({ role: "user", content: toUserContent(message.text, message.attachments ?? [], images) });
    } else if (message.role === "assistant") {
      const results: Results = new Map();
      for (let next = at + 1; next < messages.length; next++) {
        const result = messages[next];
        if (result?.role !== "tool") break;
        results.set(result.callId, toModelResult(result, images));
      }
      let blocks = toBlocks(message, results, ids, recipient);
      if (!blocks.some((block) => block.type === "call" || (block.type === "text" && block.text.trim()))) continue;
      const continues = last?.role === "assistant" && isFinal(last);
      if (!recipient.hasTools && at < currentTurn && (results.size > 0 || continues))
        blocks = blocks.flatMap(toTextBlocks).filter((block) => block.type === "text" && block.text.trim());
      if (continues) last.blocks.push(...blocks);
      else entries.push({ role: "assistant", blocks });
    }
  }
  return entries;
}
