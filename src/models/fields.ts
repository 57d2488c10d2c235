import { asObject, isObject, type JsonObject } from "../base/json.ts";
import type { ReplyUsage } from "./request.ts";

// Providers omit, null and retype fields freely, so a field of the wrong type reads as an empty one.

/** A list's objects, or a single object as a list. */
export const asObjects = (value: unknown): JsonObject[] => [value].flat().filter(isObject);

export const asString = (value: unknown): string => (typeof value === "string" ? value : "");

const asAmount = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;

export const asCount = (value: unknown): number | undefined =>
  Number.isSafeInteger(value) ? asAmount(value) : undefined;

const TICKS_PER_DOLLAR = 1e10;

/** The cost in dollars that OpenRouter or xAI states. */
export function parseCost(usage: JsonObject): number | undefined {
  const ticks = asAmount(usage.cost_in_usd_ticks);
  const cost = asAmount(usage.cost) ?? (ticks && ticks / TICKS_PER_DOLLAR);
  const upstream = asAmount(asObject(usage.cost_details).upstream_inference_cost) ?? 0;
  // With the user's own key, `cost` is only OpenRouter's fee. Without one, it already includes the upstream cost.
  return (usage.is_byok ?? upstream > (cost ?? 0)) ? (cost ?? 0) + upstream : cost;
}

/** Reads the usage of chat completions or Responses. It may come in pieces, so what this one lacks is kept from `earlier`. */
export function parseUsage(usage: JsonObject, earlier: ReplyUsage = {}): ReplyUsage {
  const input = asCount(usage.prompt_tokens ?? usage.input_tokens);
  const output = asCount(usage.completion_tokens ?? usage.output_tokens);
  const inputDetails = asObject(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const reasoning =
    asCount(asObject(usage.completion_tokens_details ?? usage.output_tokens_details).reasoning_tokens) ?? 0;
  const total = asCount(usage.total_tokens);
  // xAI and Gemini count reasoning apart from the output. That shows in the total, or in more reasoning than output.
  const allOutput = (count: number): number =>
    Math.max(total && input ? total - input : 0, reasoning > count ? count + reasoning : count);
  return {
    input_tokens: input ?? earlier.input_tokens,
    output_tokens: output === undefined ? earlier.output_tokens : allOutput(output),
    // The second name is DeepSeek's.
    cached_tokens: asCount(inputDetails.cached_tokens ?? usage.prompt_cache_hit_tokens) ?? earlier.cached_tokens,
    cache_write_tokens: asCount(inputDetails.cache_write_tokens) ?? earlier.cache_write_tokens,
    cost: parseCost(usage) ?? earlier.cost,
  };
}

/**
 * Like `JSON.stringify`, but half of a surrogate pair becomes U+FFFD, because providers refuse a request that holds one.
 * `JSON.stringify` escapes such halves and no whole pair, so they can be found in its output.
 */
export function stringifyWellFormed(value: JsonObject): string {
  const json = JSON.stringify(value);
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\\\|\\ud[89a-f][\da-f]{2}/g, (match) => (match === "\\\\" ? match : "\ufffd"));
}
