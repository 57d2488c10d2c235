import { parseJson } from "../base/json.ts";
import type { Part } from "../store/messages.ts";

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
