import { asObject, parseJson } from "../base/json.ts";
import type { Part } from "../store/messages.ts";
import { asString } from "./fields.ts";

export type CallPart = Extract<Part, { type: "call" }>;

/** A call's arguments as the gate takes them: none are `{}`, and what is not JSON is `undefined`. */
export function parseArguments(input: string): unknown {
  const value = parseJson(input.trim() || "{}");
  // Some servers encode the arguments' JSON once more.
  if (typeof value === "string") return parseArguments(value);
  return value === null ? {} : value;
}

/** Nine letters and digits: the one form of id that every provider takes. */
export const deriveCallId = (seed: string): string => Bun.hash(seed).toString(36).padStart(9, "0").slice(-9);

/** A result names its call by id, so the calls of one step each need their own. */
export function withDistinctIds(parts: Part[]): Part[] {
  const taken = new Set([""]);
  return parts.map((part) => {
    if (part.type !== "call") return part;
    const id = taken.has(part.id) ? deriveCallId(crypto.randomUUID()) : part.id;
    taken.add(id);
    return { ...part, id };
  });
}

const CODE_FENCE = /^```\w*\n|\n```$/g;
const CALL_BLOCK = /<tool_call>(.*?)(?:<\/tool_call>|$)/gs;
/** A block names its tool in JSON (Qwen), in a tag (Qwen Coder) or as its first word (GLM). */
const NAME_IN_BLOCK = /^\s*([\w-]+)|<function=([\w-]+)|"name"\s*:\s*"([\w-]+)"/;

/** The names of the tools that a text calls, if it consists of nothing but calls. */
export function findWrittenCalls(reply: string): string[] {
  const text = reply.trim().replace(CODE_FENCE, "").trim();
  if (text.startsWith("<tool_call>") && !text.replace(CALL_BLOCK, "").trim())
    return [...text.matchAll(CALL_BLOCK)].map(([, block = ""]) => NAME_IN_BLOCK.exec(block)?.slice(1).join("") ?? "");
  if (!/^[[{]/.test(text)) return [];
  const calls = [parseJson(text)].flat().map(asObject);
  // Llama writes `parameters` where others write `arguments`.
  return calls.every((call) => "arguments" in call || isLlamaCall(call)) ? calls.map(({ name }) => asString(name)) : [];
}

/** A tool's definition has `parameters` too, and is a fair answer. */
const isLlamaCall = (call: object): boolean => "parameters" in call && !("description" in call);

/** A call that the output limit cut may have been closed or emptied on its way, so it is made invalid. */
export function invalidateLastCall(parts: Part[]): Part[] {
  const last = parts.findLast((part) => part.type === "call");
  const note: Part = { type: "text", text: "\n\n[the last call was cut off at the output limit, so it cannot run]" };
  const firstCall = parts.findIndex((part) => part.type === "call");
  return parts
    .map((part) => (part === last ? { ...last, input: `${last.input}[cut off]` } : part))
    .toSpliced(firstCall, 0, note);
}
