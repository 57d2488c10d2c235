import { getErrorMessage } from "../../base/errors.ts";
import { asObject, type JsonObject, parseJson } from "../../base/json.ts";
import { createLineSplitter } from "../../base/text.ts";
import { ProviderError } from "../request.ts";

/** The most that is buffered for one event. JSON's escapes can make the largest reply six times as long. */
const MAX_EVENT_BYTES = 64 * 1024 * 1024;

/** Returns a function that takes each piece of a body and gives the lines that it ends. It refuses an endless line. */
export function watchLines(onActivity: () => void): (bytes: Uint8Array) => string[] {
  const split = createLineSplitter(MAX_EVENT_BYTES);
  const decoder = new TextDecoder();
  return (bytes) => {
    onActivity();
    return split(bytes).flatMap((line) => {
      if (!line) throw new ProviderError("oversized", "an endless line");
      return decoder.decode(line).replace(/\r$/, "").split("\r");
    });
  };
}

/** Yields a response's lines as they arrive, the last one even if no line feed ends it, and then a blank one. */
export async function* readLines({ body }: Response, onActivity: () => void): AsyncGenerator<string> {
  const toLines = watchLines(onActivity);
  try {
    for await (const bytes of body ?? []) yield* toLines(bytes);
  } catch (error) {
    throw error instanceof ProviderError ? error : new ProviderError("broken", getErrorMessage(error));
  }
  yield* toLines(Buffer.from("\n\n"));
}

/** An error that came with the status 200, as the refusal that it stands for. */
export function toRefusal(error: unknown): ProviderError {
  const { code, status, status_code, type } = asObject(error);
  const stated = [code, status, status_code].map(Number).find((number) => number >= 400 && number < 600);
  const implied = /\binvalid_|bad_?request/i.test(`${type} ${code}`) ? 400 : 0;
  return new ProviderError("refused", JSON.stringify({ error }), stated ?? implied);
}

/** Returns a value of a stream as an object, or throws the error that it holds. */
export function toChunk(value: unknown): JsonObject {
  const chunk = asObject(value);
  if (chunk.error || chunk.type === "error" || chunk.object === "error") throw toRefusal(chunk.error ?? chunk);
  return chunk;
}

/**
 * Yields the objects of an event stream, or the one object of a server that does not stream. Some servers put no blank
 * line between their events, for which a library would wait, so an event ends as soon as its data is whole JSON.
 */
export async function* readEvents(response: Response, onActivity: () => void): AsyncGenerator<JsonObject> {
  let name = "message";
  let data = "";
  /** All of the body, for as long as it has held no event. */
  let plainBody: string | undefined = "";
  for await (const line of readLines(response, onActivity)) {
    const [, field, value = ""] = /^(event|data|error):(.*)/s.exec(line) ?? [];
    plainBody = field || plainBody === undefined ? undefined : plainBody + line;
    // llama.cpp has sent its errors in a field of their own.
    if (field === "error") name = "error";
    if (field === "event") name = value.trim() || "message";
    else data += value.trim();
    if ((plainBody ?? data).length > MAX_EVENT_BYTES) throw new ProviderError("oversized", "an endless event");
    if (data === "[DONE]") return;
    const json = data ? parseJson(data) : undefined;
    if (json === undefined && line) continue;
    if (data && name === "error") throw toRefusal(asObject(json).error ?? json ?? data);
    if (json !== undefined) yield toChunk(json);
    // An event with a name of its own, such as a gateway's ping, need not be JSON.
    else if (data && name === "message") throw new ProviderError("broken", "an event that is not JSON");
    name = "message";
    data = "";
  }
  if (plainBody === undefined) return;
  const whole = toChunk(parseJson(plainBody));
  if (whole.choices) yield whole;
  else if (!response.headers.get("content-type")?.includes("event-stream"))
    throw new ProviderError("wrong-format", "a reply that is no event stream");
}
