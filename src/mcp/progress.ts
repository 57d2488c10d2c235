import { clipText } from "../base/clip.ts";
import type { Reporter } from "../turn/effects.ts";
import type { TurnProgress } from "../turn/run-turns.ts";
import type { McpRequest } from "./stdio/transport.ts";

const COALESCE_MS = 100;
const HEARTBEAT_MS = 4000;
/** SDK clients lose progress that arrives in the same read as the result. */
const GAP_MS = 10;
/** Escaped at six bytes a letter, this still fits a frame. */
const MESSAGE_BYTES = 1024 * 1024;

/** A request's progress notifications, if it asked for them. Disposal ends them, ahead of the response. */
export function createProgress(request: McpRequest): TurnProgress & Disposable {
  /** Streamed text that has not been sent yet, by the prefix of the turn that it comes from. */
  const texts = new Map<string, string>();
  let count = 0;
  let lastSent = -Infinity;
  let isOpen = request.progressToken !== undefined;
  let textTimer: Timer | undefined;
  let heartbeat: Timer | undefined;

  function send(message: string): void {
    if (!isOpen) return;
    request.progress(++count, clipText(message, MESSAGE_BYTES));
    lastSent = performance.now();
    heartbeat?.refresh();
  }

  /** The text of several turns shares one message, so that eight agents send no more messages than one. */
  function sendText(): void {
    clearTimeout(textTimer);
    textTimer = undefined;
    if (texts.size > 0) send([...texts].map(([prefix, text]) => prefix + text).join("\n"));
    texts.clear();
  }

  async function flush(): Promise<void> {
    sendText();
    const wait = lastSent + GAP_MS - performance.now();
    if (wait > 0) await Bun.sleep(wait);
  }

  const createReporter = (prefix: string): Reporter => ({
    say(message) {
      sendText();
      send(prefix + message);
    },
    stream(piece) {
      if (!isOpen || !piece) return;
      texts.set(prefix, (texts.get(prefix) ?? "") + piece);
      textTimer ??= setTimeout(sendText, Math.max(0, lastSent + COALESCE_MS - performance.now()));
    },
    flush,
  });

  return {
    ...createReporter(""),
    withLabel: (label) => createReporter(`${label}: `),
    startHeartbeat() {
      if (isOpen) heartbeat = setInterval(send, HEARTBEAT_MS, "working");
    },
    [Symbol.dispose]() {
      isOpen = false;
      clearTimeout(textTimer);
      clearInterval(heartbeat);
    },
  };
}
