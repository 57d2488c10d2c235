import { createParser, type EventSourceMessage } from "eventsource-parser";
import { asObject, type JsonObject, parseJson } from "../../base/json.ts";
import { ProviderError } from "../request.ts";
import { MAX_EVENT_BYTES, readWholeLines } from "./stream.ts";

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

/** Whether the last line is a whole event although no blank line ends it. */
function endsWithBareEvent(lines: string): boolean {
  const last = lines.slice(lines.lastIndexOf("\n", lines.length - 2) + 1);
  return last.startsWith("data:") && (last.includes(DONE) || parseJson(last.slice("data:".length)) !== undefined);
}

/** Yields the chunks of a chat completion's event stream, or the one object of a server that does not stream. */
export async function* readChunks(response: Response, onActivity: () => void): AsyncGenerator<JsonObject> {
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

  for await (const lines of readWholeLines(response, onActivity)) {
    parser.feed(endsWithBareEvent(lines) ? `${lines}\n` : lines);
    if (events.length > 0) plainBody = undefined;
    if (plainBody !== undefined) plainBody += lines;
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
    throw new ProviderError("wrong-format", "a reply that is no chat completion");
}
