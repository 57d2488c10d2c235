import { type JsonObject, parseJson } from "./json.ts";

export const MAX_FRAME_BYTES = 8 * 1024 * 1024;

/** Escaping doubles JSON text at worst, so a result of this size still fits a frame. */
export const MAX_RESULT_BYTES = 4_000_000;

/** Stands where text was cut out. */
export const CLIP_MARK = " … [clipped] … ";

/** Ids, names and codes are shorter than this, so clipping leaves them whole. */
const MIN_CLIP_BYTES = 64;

/** A shorter passage of a search hit says too little to be worth returning. */
const MIN_PASSAGE_BYTES = 200;

/** A part of a text, as `slice` takes it. */
export type Span = { start: number; end: number };

/** The size of a text in some unit. The sizes of its parts must add up to it. */
export type Measure = (text: string) => number;

export const byteLength: Measure = (text) => Buffer.byteLength(text);

/** The bytes that a text takes inside a JSON string, without the quotes. */
export const escapedLength: Measure = (text) => byteLength(JSON.stringify(text)) - 2;

/** The bytes that an item adds to a list in JSON, with its comma. */
export const measureJsonItem = (item: object): number => byteLength(JSON.stringify(item)) + 1;

/** The largest number from `low` to `high` that passes, or `low`. Every number below a passing one must pass. */
export function findLargestPassing(low: number, high: number, passes: (candidate: number) => boolean): number {
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (passes(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/**
 * The longest run of whole characters from one end of `text` that measures at most `size`. It grows by halving steps
 * and measures only what each step adds, so the cost follows `size` and not the length of the text.
 */
function takeEdge(text: string, edge: "start" | "end", size: number, measure: Measure): string {
  const slice = (from: number, to: number): string =>
    edge === "start" ? text.slice(from, to) : text.slice(text.length - to, text.length - from);
  const splitsPair = (at: number): boolean => at < text.length && (slice(at - 1, at + 1).codePointAt(0) ?? 0) > 0xffff;
  let length = 0;
  for (let step = 2 ** Math.floor(Math.log2(Math.min(size, text.length))); step >= 1; step /= 2) {
    let next = Math.min(length + step, text.length);
    if (splitsPair(next)) next++;
    const added = measure(slice(length, next));
    if (added > size) continue;
    size -= added;
    length = next;
  }
  return slice(0, length);
}

/** As much of the start of `text` as measures at most `size`, with no mark. No character is split. */
export const takeStart = (text: string, size: number, measure = byteLength): string =>
  takeEdge(text, "start", size, measure);

/** Returns the start and the end of `text` with `mark` between them, in at most `size`. No character is split. */
export function clipText(text: string, size: number, mark = CLIP_MARK, measure = byteLength): string {
  if (text.length <= size && measure(text) <= size) return text;
  const room = size - measure(mark);
  const start = takeStart(text, Math.ceil(room / 2), measure);
  return start + mark + takeEdge(text, "end", room - measure(start), measure);
}

/** Returns the passage around `match` in at most `size`, with `mark` on each side that was cut. */
export function clipAround(text: string, match: Span, size: number, mark = CLIP_MARK, measure = byteLength): string {
  if (text.length <= size && measure(text) <= size) return text;
  const room = size - 2 * measure(mark);
  const [before, rest] = [text.slice(0, match.start), text.slice(match.start)];
  // The match is centred, unless too little text follows it to use up its half of the room.
  const half = (room + measure(takeStart(text.slice(match.start, match.end), room, measure))) / 2;
  const reserved = measure(takeStart(rest, Math.ceil(half), measure));
  const left = takeEdge(before, "end", room - reserved, measure);
  const right = takeStart(rest, room - measure(left), measure);
  return (left.length < before.length ? mark : "") + left + right + (right.length < rest.length ? mark : "");
}

/** Returns `value` as JSON in at most `bytes` with its longest strings clipped, or nothing if that is not enough. */
function clipStrings(value: unknown, bytes: number, mark = CLIP_MARK): string | undefined {
  const whole = JSON.stringify(value);
  const excess = byteLength(whole) - bytes;
  if (excess <= 0) return whole;

  const mapStrings = (map: (text: string) => string): string =>
    JSON.stringify(value, (_, item) => (typeof item === "string" ? map(item) : item));
  const sizes: number[] = [];
  mapStrings((text) => {
    sizes.push(escapedLength(text));
    return "";
  });
  const savesEnough = (cap: number): boolean => sizes.reduce((sum, size) => sum + Math.max(0, size - cap), 0) >= excess;
  const smallestCap = MIN_CLIP_BYTES + escapedLength(mark) - escapedLength(CLIP_MARK);
  if (!savesEnough(smallestCap)) return undefined;
  const cap = findLargestPassing(smallestCap, bytes, savesEnough);
  return mapStrings((text) => clipText(text, cap, mark, escapedLength));
}

/** The first items of one of our lists. The last carries the mark, as an item of another shape would break readers. */
function shortenList(list: JsonObject[], count: number): JsonObject[] {
  const last = list[count - 1] ?? {};
  const key = ["text", "title"].find((name) => name in last) ?? "description";
  const mark = ` … [clipped: ${list.length - count} more left out]`;
  // This is short enough that no later clipping removes the mark.
  const marked = takeStart(String(last[key]), MIN_CLIP_BYTES - byteLength(mark), escapedLength) + mark;
  return [...list.slice(0, count - 1), { ...last, [key]: marked }];
}

/** The last resort for JSON whose structure alone is too large. */
const wrapAsExcerpt = (json: string, bytes: number): string =>
  clipStrings({ excerpt: json }, bytes) ?? clipText(json, bytes);

/**
 * Returns valid JSON in at most `bytes`. The longest strings lose their middle to `mark` first, or to the plain mark
 * if there is no room for that one. Then a list loses its last items.
 */
export function fitJson(value: unknown, bytes: number, mark?: string): string {
  const fitted = (mark && clipStrings(value, bytes, mark)) || clipStrings(value, bytes);
  if (fitted !== undefined) return fitted;
  if (!Array.isArray(value)) return wrapAsExcerpt(JSON.stringify(value), bytes);
  const fitFirst = (count: number): string | undefined => clipStrings(shortenList(value, count), bytes);
  const count = findLargestPassing(1, value.length - 1, (candidate) => fitFirst(candidate) !== undefined);
  return fitFirst(count) ?? `[${wrapAsExcerpt(JSON.stringify(value), bytes - 2)}]`;
}

/**
 * Returns the best items of a ranked list that fit `bytes` as a JSON array, and reads no further. The first item that
 * does not fit whole keeps the passage of its `field` around `findMatch`, if there is room for one or it is the best.
 */
export function fitRankedList<Field extends string, Item extends Record<Field, string>>(
  items: Iterable<Item>,
  bytes: number,
  field: Field,
  findMatch: (item: Item) => Span,
): Item[] {
  const kept: Item[] = [];
  let room = bytes - 1;
  for (const item of items) {
    const size = measureJsonItem(item);
    if (size > room) {
      const passageBytes = room - measureJsonItem({ ...item, [field]: "" });
      if (kept.length === 0 || passageBytes >= MIN_PASSAGE_BYTES)
        kept.push({
          ...item,
          [field]: clipAround(item[field], findMatch(item), passageBytes, CLIP_MARK, escapedLength),
        });
      break;
    }
    kept.push(item);
    room -= size;
  }
  return kept;
}

/** Keeps a number as it was written, because a long id would lose its last digits as a JavaScript number. */
function preserveNumber(_: string, value: unknown, context?: { source?: string }): unknown {
  const { rawJSON } = JSON as unknown as { rawJSON(source?: string): unknown };
  return typeof value === "number" && String(value) !== context?.source ? rawJSON(context?.source) : value;
}

/** Clips a tool's text. JSON stays valid JSON, and loses nothing without a mark. */
export function fitText(text: string, bytes: number): string {
  if (byteLength(text) <= bytes) return text;
  const value = /^\s*[[{]/.test(text) ? parseJson(text, preserveNumber) : undefined;
  if (value === undefined) return clipText(text, bytes);
  return clipStrings(value, bytes) ?? wrapAsExcerpt(text, bytes);
}
