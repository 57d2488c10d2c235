import { asObject, type JsonObject, parseJson } from "../../base/json.ts";
import { asString } from "../fields.ts";
import type { ModelRequest } from "../request.ts";
import type { CallPart } from "../tool-calls.ts";

/** A piece of a call, or the pieces of one so far. What a server left out is empty. */
type Piece = { index?: number; id: string; name: string; input: string; extra?: unknown };

/** `restated` is the last piece of arguments, if it began with all that came before it. */
type PartialCall = Piece & { restated?: string };

type CallCollector = { add(toolCalls: JsonObject[]): void; toParts(): CallPart[] };

const opensObject = (input: string): boolean => input.trimStart().startsWith("{");
const isWhole = (input: string): boolean => input.trimEnd().endsWith("}") && parseJson(input) !== undefined;
const isBlank = (input: string): boolean => /^\s*\{\s*\}\s*$/.test(input);
const isSame = (one: string, other: string): boolean => Bun.deepEquals(parseJson(one), parseJson(other));

function toPiece({ index, id, function: call, extra_content }: JsonObject): Piece {
  const { name, arguments: input } = asObject(call);
  return {
    index: typeof index === "number" ? index : undefined,
    id: asString(id),
    name: asString(name),
    input: typeof input === "string" || input == null ? asString(input) : JSON.stringify(input),
    extra: extra_content ?? undefined,
  };
}

/** The call that a piece points to by its index and id. */
function findAddressedCall(calls: PartialCall[], { index, id, name }: Piece): PartialCall | undefined {
  const atIndex = calls.filter((call) => index === undefined || call.index === index);
  if (atIndex.length > 0 || name) return atIndex.findLast((call) => id && call.id === id) ?? atIndex.at(-1);
  // A new index without a name: some servers number the pieces, not the calls.
  return (id ? calls.filter((call) => call.id === id) : calls.slice(-1)).findLast((call) => !isWhole(call.input));
}

/** Whether a piece begins another call than the one that it points to. */
function beginsAnother(call: PartialCall, { id, name, input }: Piece, offered: string[]): boolean {
  if (id && call.id && id !== call.id) {
    // Some servers make up an id for every piece.
    if (!name || !call.name) return isWhole(call.input) && (!input || opensObject(input));
    return name !== call.name || !input || opensObject(input);
  }
  if (!name || !call.name) return false;
  // A name may come in pieces too.
  if (name !== call.name) return call.input !== "" || !offered.some((tool) => tool.startsWith(call.name + name));
  if (!opensObject(input) || !isWhole(call.input)) return false;
  return !call.id || !(isSame(call.input, input) || isBlank(call.input) || isBlank(input));
}

function appendPiece(call: PartialCall, { id, name, input, extra }: Piece): void {
  call.id ||= id;
  call.extra ??= extra;
  if (name !== call.name) call.name += name;
  if (!input) return;
  if (opensObject(input) && isWhole(call.input)) {
    // `{}` may stand in before or after the real arguments, and the last piece may repeat them all.
    if (isBlank(input) || isSame(call.input, input)) return;
    if (isBlank(call.input)) call.input = "";
  }
  call.restated = input.startsWith(call.restated ?? call.input) ? input : undefined;
  call.input += input;
}

/**
 * Puts streamed calls together. Servers omit, share and change indexes and ids, so neither alone tells where a call
 * ends; whether its arguments are whole does. What cannot be told apart ends up invalid, and so never runs.
 */
export function createCallCollector({ tools, onDelta }: ModelRequest): CallCollector {
  const offered = tools.map((tool) => tool.name);
  const calls: PartialCall[] = [];
  return {
    add(toolCalls) {
      // One event never names the same call twice.
      const named = new Set<PartialCall>();
      for (const piece of toolCalls.map(toPiece)) {
        onDelta("call", piece.name + piece.input);
        let call = findAddressedCall(calls, piece);
        if (!call || (piece.name && named.has(call)) || beginsAnother(call, piece, offered)) {
          call = { index: piece.index, id: "", name: "", input: "" };
          calls.push(call);
        }
        appendPiece(call, piece);
        if (piece.name) named.add(call);
      }
    },
    toParts: () =>
      calls
        .filter(({ name, input }) => name || input)
        .map(({ id, name, input, restated, extra }) => ({
          type: "call",
          id,
          name,
          input: restated && !isWhole(input) ? restated : input,
          metadata: extra ? { chat: { extra_content: extra } } : undefined,
        })),
  };
}
