import { getErrorMessage } from "../../base/errors.ts";
import { asObject } from "../../base/json.ts";
import { ProviderError } from "../request.ts";

/** The most that is buffered for one event. JSON's escapes can make the largest reply six times as long. */
export const MAX_EVENT_BYTES = 64 * 1024 * 1024;

const LINE_FEED = 10;

/** Returns a function to call with each piece of a response's body. It reports activity, and refuses an endless line. */
export function watchBody(onActivity: () => void): (bytes: Uint8Array) => void {
  let lineBytes = 0;
  return (bytes) => {
    onActivity();
    lineBytes = bytes.includes(LINE_FEED) ? 0 : lineBytes + bytes.length;
    if (lineBytes > MAX_EVENT_BYTES) throw new ProviderError("oversized", "an endless line");
  };
}

/** Yields a response's text as it arrives, in pieces that each end with a line feed. */
export async function* readWholeLines({ body }: Response, onActivity: () => void): AsyncGenerator<string> {
  const watch = watchBody(onActivity);
  const decoder = new TextDecoder();
  let rest = "";
  try {
    for await (const bytes of body ?? []) {
      watch(bytes);
      const text = decoder.decode(bytes, { stream: true });
      const end = text.lastIndexOf("\n") + 1;
      if (end > 0) yield rest + text.slice(0, end);
      rest = end > 0 ? text.slice(end) : rest + text;
    }
  } catch (error) {
    throw error instanceof ProviderError ? error : new ProviderError("broken", getErrorMessage(error));
  }
  yield `${rest}\n`;
}

/** An error that came with the status 200, as the refusal that it stands for. */
export function toRefusal(error: unknown): ProviderError {
  const { code, status, status_code, type } = asObject(error);
  const stated = [code, status, status_code].map(Number).find((number) => number >= 400 && number < 600);
  const implied = /invalid_request|bad_?request/i.test(`${type} ${code}`) ? 400 : 0;
  return new ProviderError("refused", JSON.stringify({ error }), stated ?? implied);
}
