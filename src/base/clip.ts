import { type JsonObject, parseJson } from "./json.ts";

export const MAX_FRAME_BYTES = 8 * 1024 * 1024;

/** Escaping doubles JSON text at worst, so a result of this size still fits a frame. */
export const MAX_RESULT_BYTES = 4_000_000;

export const CLIP_MARK = "… [clipped]";

/** Ids, names and codes are shorter than this, so clipping leaves them whole. */
const MIN_CLIP_BYTES = 64;

export const byteLength = (text: string): number => Buffer.byteLength(text);

/** What an item adds to a list in JSON, with its comma. */
export const measureJsonItem = (item: object): number => byteLength(JSON.stringify(item)) + 1;

/** The greatest number from `low` to `high` that passes, or `low`. Whatever is below a passing number must pass. */
export function findLargestPassing(low: number, high: number, passes: (candidate: number) => boolean): number {
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (passes(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The start of `text` with a visible mark, in at most `bytes` of UTF-8. No character is split. */
export function clipText(text: string, bytes: number, mark = CLIP_MARK): string {
  if (byteLength(text) <= bytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes - byteLength(mark))));
  return text.slice(0, read) + mark;
}

/** `value` as JSON in at most `bytes`, with its longest strings clipped. Gives nothing if that is not enough. */
function withClippedStrings(value: unknown, bytes: number): string | undefined {
  const whole = JSON.stringify(value);
  if (byteLength(whole) <= bytes) return whole;
  const render = (cap: number): string =>
    JSON.stringify(value, (_, item) => (typeof item === "string" ? clipText(item, cap) : item));
  const fits = (cap: number): boolean => byteLength(render(cap)) <= bytes;
  return fits(MIN_CLIP_BYTES) ? render(findLargestPassing(MIN_CLIP_BYTES, bytes, fits)) : undefined;
}

/** The first items of a list of ours. An item of another shape would break its readers, so the last bears the mark. */
function shortened(list: JsonObject[], count: number): JsonObject[] {
  const last = list[count - 1] ?? {};
  const key = ["text", "title"].find((name) => name in last) ?? "description";
  const mark = ` … [clipped: ${list.length - count} more left out]`;
  // Short enough that no further clip takes the mark.
  const marked = clipText(String(last[key]), MIN_CLIP_BYTES - byteLength(mark), "") + mark;
  return [...list.slice(0, count - 1), { ...last, [key]: marked }];
}

/** Valid JSON in at most `bytes`: strings are clipped first, and then a list loses its last items. */
export function fitJson(value: unknown, bytes: number): string {
  const fitted = withClippedStrings(value, bytes);
  if (fitted !== undefined) return fitted;
  if (!Array.isArray(value)) return excerpt(JSON.stringify(value), bytes);
  const first = (count: number): string | undefined => withClippedStrings(shortened(value, count), bytes);
  const count = findLargestPassing(1, value.length - 1, (candidate) => first(candidate) !== undefined);
  return first(count) ?? `[${excerpt(JSON.stringify(value), bytes - 2)}]`;
}

const excerpt = (json: string, bytes: number): string =>
  withClippedStrings({ excerpt: json }, bytes) ?? clipText(json, bytes);

/** A long id would lose its last digits as a number. */
function numberAsWritten(_: string, value: unknown, context?: { source?: string }): unknown {
  const { rawJSON } = JSON as unknown as { rawJSON(source?: string): unknown };
  return typeof value === "number" && String(value) !== context?.source ? rawJSON(context?.source) : value;
}

/** Clips a tool's text. What was JSON stays JSON, and loses nothing without a mark. */
export function fitText(text: string, bytes: number): string {
  if (byteLength(text) <= bytes) return text;
  const value = /^\s*[[{]/.test(text) ? parseJson(text, numberAsWritten) : undefined;
  if (value === undefined) return clipText(text, bytes);
  return withClippedStrings(value, bytes) ?? excerpt(text, bytes);
}
