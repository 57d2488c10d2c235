import { isObject, type JsonObject } from "../base/json.ts";

// Providers omit, null and retype fields freely, so a field of the wrong type reads as an empty one.

/** A list's objects, or a single object as a list. */
export const asObjects = (value: unknown): JsonObject[] => [value].flat().filter(isObject);

export const asString = (value: unknown): string => (typeof value === "string" ? value : "");

export const asAmount = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;

export const asCount = (value: unknown): number | undefined =>
  Number.isSafeInteger(value) ? asAmount(value) : undefined;

/**
 * Like `JSON.stringify`, but half of a surrogate pair becomes U+FFFD, because providers refuse a request that holds one.
 * `JSON.stringify` escapes such halves and no whole pair, so they can be found in its output.
 */
export function stringifyWellFormed(value: JsonObject): string {
  const json = JSON.stringify(value);
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\\\|\\ud[89a-f][\da-f]{2}/g, (match) => (match === "\\\\" ? match : "\ufffd"));
}
