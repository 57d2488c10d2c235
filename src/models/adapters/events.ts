import { createParser, type EventSourceMessage } from "eventsource-parser";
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
    return split(bytes).map((line) => {
      if (!line) throw new ProviderError("oversized", "an endless line");
      return decoder.decode(line);
    });
  };
}

/** Yields a response's lines as they arrive, the last one even if no line feed ends it. */
export async function* readLines({ body }: Response, onActivity: () => void): AsyncGenerator<string[]> {
  const toLines = watchLines(onActivity);
  try {
    for await (const bytes of body ?? []) yield toLines(bytes);
  } catch (error) {
    throw error instanceof ProviderError ? error : new ProviderError("broken", getErrorMessage(error));
  }
  yield toLines(Buffer.from("\n"));
}

/** An error that came with the status 200, as the refusal that it stands for. */
export function toRefusal(error: unknown): ProviderError {
  const { code, status, status_code, type } = asObject(error);
  const stated = [code, status, status_code].map(Number).find((number) => number >= 400 && number < 600);
  const implied = /\binvalid_|bad_?request/i.test(`${type} ${code}`) ? 400 : 0;
  return new ProviderError("refused", JSON.stringify({ error }), stated ?? implied);
}

const DONE = "[DONE]";

/** The values in one event. There are several if the server puts no blank line between its events. */
function* parseEvent({ event = "message", data }: EventSourceMessage): Generator<JsonObject | typeof DONE> {
  if (event === "error") {
    const value = parseJson(data) ?? data;
    return yield { error: asObject(value).error ?? value };
  }
  let json = "";
  for (const line of data.split("\n")) {
    json += line.trim();
    const value = json === DONE ? DONE : parseJson(json);
    if (value === undefined) continue;
    json = "";
    yield value === DONE ? DONE : asObject(value);
  }
  // An event with a name of its own, such as a gateway's ping, need not be JSON.
  if (json && event === "message") throw new ProviderError("broken", "an event that is not JSON");
}

/** Whether a line is a whole event, although no blank line may follow it. */
const isWholeEvent = (line = ""): boolean =>
  line.startsWith("data:") && (line.includes(DONE) || parseJson(line.slice("data:".length)) !== undefined);

/** Yields the objects of an event stream, or the one object of a server that does not stream. */
export async function* readEvents(response: Response, onActivity: () => void): AsyncGenerator<JsonObject> {
  const events: EventSourceMessage[] = [];
  const parser = createParser({
    maxBufferSize: MAX_EVENT_BYTES,
    onEvent: (event) => void events.push(event),
    onError({ type, field, value = "" }) {
      if (type === "max-buffer-size-exceeded") throw new ProviderError("oversized", "an endless event");
      // llama.cpp has sent its errors in a field of their own.
      if (field === "error") events.push({ event: "error", data: value });
    },
  });
  /** All of the body, for as long as it has held no event. */
  let plainBody: string | undefined = "";

  for await (const lines of readLines(response, onActivity)) {
    const text = lines.map((line) => `${line}\n`).join("");
    parser.feed(isWholeEvent(lines.at(-1)) ? `${text}\n` : text);
    if (events.length > 0) plainBody = undefined;
    if (plainBody !== undefined) plainBody += text;
    if ((plainBody?.length ?? 0) > MAX_EVENT_BYTES) throw new ProviderError("oversized", "an endless body");
    for (const event of events.splice(0)) {
      for (const chunk of parseEvent(event)) {
        if (chunk === DONE) return;
        yield chunk;
      }
    }
  }

  if (plainBody === undefined) return;
  const whole = asObject(parseJson(plainBody));
  if (whole.choices || whole.error || whole.object === "error") yield whole;
  else if (!response.headers.get("content-type")?.includes("event-stream") && !plainBody.startsWith("data:"))
    throw new ProviderError("wrong-format", "a reply that is no event stream");
}
