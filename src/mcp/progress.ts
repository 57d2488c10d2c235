import { clipText } from "../base/clip.ts";
import type { Reporter } from "../turn/effects.ts";
import type { McpRequest } from "./stdio/transport.ts";

const COALESCE_MS = 100;
const HEARTBEAT_MS = 4000;
/** SDK clients lose progress that arrives in the same read as the result. */
const GAP_MS = 10;
/** Escaped at six bytes a letter, this still fits a frame. */
const MESSAGE_BYTES = 1024 * 1024;

type Progress = Reporter & Disposable & { startHeartbeat(): void };

const nothing = (): void => {};
const SILENT: Progress = {
  say: nothing,
  stream: nothing,
  flush: async () => {},
  startHeartbeat: nothing,
  [Symbol.dispose]: nothing,
};

/** A request's progress notifications, if it asked for them. Disposal ends them, ahead of the response. */
export function createProgress(request: McpRequest): Progress {
  if (request.progressToken === undefined) return SILENT;
  let count = 0;
  let lastSent = 0;
  let text = "";
  let open = true;
  let textTimer: Timer | undefined;
  let heartbeat: Timer | undefined;

  function send(message: string): void {
    if (!open) return;
    request.progress(++count, clipText(message, MESSAGE_BYTES));
    lastSent = performance.now();
    heartbeat?.refresh();
  }

  function sendText(): void {
    clearTimeout(textTimer);
    textTimer = undefined;
    if (text) send(text);
    text = "";
  }

  return {
    say(message) {
      sendText();
      send(message);
    },
    stream(piece) {
      text += piece;
      textTimer ??= setTimeout(sendText, Math.max(0, lastSent + COALESCE_MS - performance.now()));
    },
    async flush() {
      sendText();
      const wait = lastSent + GAP_MS - performance.now();
      if (wait > 0) await Bun.sleep(wait);
    },
    startHeartbeat() {
      heartbeat = setInterval(send, HEARTBEAT_MS, "working");
    },
    [Symbol.dispose]() {
      open = false;
      clearTimeout(textTimer);
      clearInterval(heartbeat);
    },
  };
}
