import { RPC } from "../../base/errors.ts";
import { isObject, type JsonObject } from "../../base/json.ts";
import { createLineSplitter } from "../../base/text.ts";

export const MAX_LINE_BYTES = 16 * 1024 * 1024;
const MAX_DEPTH = 128;
const MAX_ID_LENGTH = 1024;

export type RequestId = string | number;

/** A parsed line of input. An invalid one has no `id` if it cannot be attributed to a request. */
export type Incoming =
  | { kind: "request"; id: RequestId; method: string; params?: JsonObject; bytes: number }
  | { kind: "notification"; method: string; params?: JsonObject }
  | { kind: "response"; message: JsonObject }
  | { kind: "invalid"; id?: RequestId; code: number; message: string };

const utf8 = new TextDecoder("utf-8", { fatal: true });

const invalid = (code: number, message: string, id?: RequestId): Incoming => ({ kind: "invalid", id, code, message });

/** Ids and progress tokens come back in our frames, so their size is bounded too. */
export function isId(value: unknown): value is RequestId {
  return Number.isSafeInteger(value) || (typeof value === "string" && value.length <= MAX_ID_LENGTH);
}

/** Depth is measured on the text, so that a line which is all brackets never gets built. */
function nestsTooDeep(line: string): boolean {
  let depth = 0;
  let quoted = false;
  for (let at = 0; at < line.length; at++) {
    const letter = line[at];
    if (letter === '"') quoted = !quoted;
    else if (quoted) at += letter === "\\" ? 1 : 0;
    else if (letter === "]" || letter === "}") depth--;
    else if ((letter === "[" || letter === "{") && ++depth > MAX_DEPTH) return true;
  }
  return false;
}

function parseFrame(bytes: Uint8Array): Incoming | undefined {
  let message: unknown;
  try {
    // `trim` takes a carriage return and a byte-order mark with it.
    const line = utf8.decode(bytes).trim();
    if (!line) return undefined;
    if (nestsTooDeep(line))
      return invalid(RPC.INVALID_REQUEST, `The message nests more than ${MAX_DEPTH} deep. Flatten it.`);
    message = JSON.parse(line);
  } catch {
    return invalid(RPC.PARSE_ERROR, "The line is not JSON in UTF-8. Send one JSON-RPC message a line.");
  }
  if (!isObject(message)) return invalid(RPC.INVALID_REQUEST, "Send one JSON-RPC object a line. MCP has no batches.");

  const { jsonrpc, id, method } = message;
  const params = message.params ?? undefined;
  // Even a malformed response gets no answer, as that could start an exchange without end.
  if (method === undefined && ("result" in message || "error" in message)) return { kind: "response", message };
  if (id !== undefined && !isId(id)) return invalid(RPC.INVALID_REQUEST, "id must be an integer or a short string.");
  if (jsonrpc !== "2.0" || typeof method !== "string")
    return invalid(RPC.INVALID_REQUEST, 'A message needs jsonrpc "2.0" and a method.', id);
  if (id === undefined) return { kind: "notification", method, params: isObject(params) ? params : undefined };
  if (params !== undefined && !isObject(params)) return invalid(RPC.INVALID_PARAMS, "params must be an object.", id);
  return { kind: "request", id, method, params, bytes: bytes.length };
}

/** Returns a function that takes input, split anywhere, and returns the messages that it completes. */
export function createFrameReader(): (chunk: Uint8Array) => Incoming[] {
  const splitLines = createLineSplitter(MAX_LINE_BYTES);
  const tooLong = invalid(RPC.INVALID_REQUEST, "The line is longer than 16 MiB. Send less at once.");
  return (chunk) => splitLines(chunk).flatMap((line) => (line ? (parseFrame(line) ?? []) : tooLong));
}
