import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage, JSONRPCRequest } from "@modelcontextprotocol/sdk/types.js";
import type { CancelReason } from "../../../machines/types.ts";
import { yieldToStdin } from "../../base/async.ts";
import { byteLength, MAX_FRAME_BYTES } from "../../base/clip.ts";
import { RPC } from "../../base/errors.ts";
import { isObject, type JsonObject } from "../../base/json.ts";
import { log } from "../../base/log.ts";
import { createFrameReader, type Incoming, isId, type RequestId } from "./frames.ts";
import { createOutbox, OVERHEAD_BYTES, type Sink } from "./outbox.ts";

/** A request, from the moment it is read to the moment its response is written or dropped. */
export type McpRequest = {
  id: RequestId;
  progressToken?: RequestId;
  /** Aborts when the request is cancelled, with the reason. */
  signal: AbortSignal;
  /** When its line was read, by `performance.now()`, which no change of the wall clock moves. */
  receivedAt: number;
  /**
   * Ends its progress at once. Its response is dropped, or after `prompt_cancel` replaced by an error, even if it is
   * already queued. Once the response is written, this does nothing.
   */
  cancel(reason: CancelReason): void;
  progress(progress: number, message: string): void;
};

export type StdioTransport = Transport & {
  /** Hears the client's notifications, none of which goes to the SDK. */
  onnotification?(method: string): void;
  /** The request that the SDK knows by this id. */
  request(internalId: RequestId): McpRequest;
  /** Resolves when input ends, output breaks or the client has stalled. */
  ended: Promise<void>;
  /** Resolves when every request that was read has had its response written or dropped. */
  idle(): Promise<void>;
};

type InFlightRequest = McpRequest & { method: string; silenced: boolean; written: boolean };

/** With this much unread by the client, no further request is started and progress is dropped. */
const HOLD_BYTES = 8 * 1024 * 1024;
/** With this much waiting in both directions, input is left unread. Below it, cancels are still heard. */
const STALL_BYTES = 40 * 1024 * 1024;
/** A stalled server hears no cancel and no end of input. If nothing moves for this long, the client counts as gone. */
const STALL_MS = 5000;

const CANCELLED = { code: RPC.CANCELLED, message: "Request cancelled" };
const TOO_LARGE = { code: RPC.INTERNAL_ERROR, message: "The response does not fit a frame of 8 MiB." };

/**
 * The SDK's transport on stdio. It owns cancellation, because only the writer can promise that nothing follows one.
 * The SDK sees each request under an id of ours: it mistakes the ids `0` and `""` for none, and a client may
 * reuse a cancelled request's id while that request is still winding down.
 * `mayServe` is asked before each request. If it says no, the request is dropped and the connection ends.
 */
export function createTransport(
  input: AsyncIterable<Uint8Array>,
  sink: Sink,
  mayServe = (): boolean => true,
): StdioTransport {
  const byInternalId = new Map<RequestId, InFlightRequest>();
  const inFlight = new Map<unknown, InFlightRequest>();
  const inbox: { message: JSONRPCRequest; bytes: number }[] = [];
  const ended = Promise.withResolvers<void>();
  let inboxBytes = 0;
  let lastInternalId = 0;
  let stall: Timer | undefined;
  let change: PromiseWithResolvers<void> | undefined;

  function changed(): void {
    stall?.refresh();
    change?.resolve();
    change = undefined;
  }

  async function until(condition: () => boolean): Promise<void> {
    while (!condition()) {
      change ??= Promise.withResolvers();
      await change.promise;
    }
  }

  const outbox = createOutbox(sink, { onWritten: changed, onBroken: ended.resolve });
  const frame = (message: object): string => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
  const refuse = (code: number, message: string, id?: RequestId): void =>
    outbox.post({ line: frame({ id, error: { code, message } }) });

  function releaseId(entry: InFlightRequest): void {
    if (inFlight.get(entry.id) === entry) inFlight.delete(entry.id);
  }

  function createEntry(id: RequestId, method: string, progressToken?: RequestId): InFlightRequest {
    const controller = new AbortController();
    const entry: InFlightRequest = {
      id,
      method,
      progressToken,
      signal: controller.signal,
      receivedAt: performance.now(),
      silenced: false,
      written: false,
      cancel(reason) {
        if (entry.written) return;
        entry.silenced ||= reason !== "prompt_cancel";
        if (entry.silenced) releaseId(entry);
        controller.abort(reason);
      },
      progress(progress, message) {
        if (outbox.bytes > HOLD_BYTES) return;
        const line = frame({ method: "notifications/progress", params: { progressToken, progress, message } });
        outbox.post({ line, getLineToWrite: () => (controller.signal.aborted ? undefined : line) });
      },
    };
    return entry;
  }

  function receiveRequest({ id, method, params, bytes }: Extract<Incoming, { kind: "request" }>): void {
    // `_meta` ends here and `task` is not offered. The SDK would drop a request in silence if either were malformed.
    const { _meta, task: _, ...rest }: JsonObject = params ?? {};
    const progressToken = isObject(_meta) ? (_meta.progressToken ?? undefined) : undefined;
    if (progressToken !== undefined && !isId(progressToken)) {
      refuse(RPC.INVALID_PARAMS, "_meta.progressToken must be an integer or a short string.", id);
      return;
    }
    const entry = createEntry(id, method, progressToken);
    inFlight.set(id, entry);
    byInternalId.set(++lastInternalId, entry);
    inbox.push({ message: { jsonrpc: "2.0", id: lastInternalId, method, params: rest }, bytes });
    inboxBytes += bytes;
  }

  function receive(message: Incoming): void {
    if (message.kind === "response") transport.onmessage?.(message.message as JSONRPCMessage);
    else if (message.kind === "notification") {
      transport.onnotification?.(message.method);
      const entry = message.method === "notifications/cancelled" ? inFlight.get(message.params?.requestId) : undefined;
      if (entry?.method !== "initialize") entry?.cancel("request_cancelled");
    } else if (inFlight.has(message.id))
      refuse(RPC.INVALID_REQUEST, "A request with this id is still in flight. Use another id.");
    else if (message.kind === "invalid") refuse(message.code, message.message, message.id);
    else receiveRequest(message);
  }

  const hasRoom = (): boolean => inboxBytes + byInternalId.size * OVERHEAD_BYTES + outbox.bytes < STALL_BYTES;

  async function awaitRoom(): Promise<void> {
    stall = setTimeout(() => {
      log("closing the connection, as the client keeps sending and does not read");
      ended.resolve();
    }, STALL_MS);
    await until(hasRoom);
    clearTimeout(stall);
    stall = undefined;
  }

  /** A whole chunk is read before any request in it starts, so a cancel beside its request is not late. */
  async function read(): Promise<void> {
    const readFrames = createFrameReader();
    const take = (chunk: Uint8Array): void => {
      for (const message of readFrames(chunk)) receive(message);
      changed();
    };
    for await (const chunk of input) {
      take(chunk);
      if (!hasRoom()) await awaitRoom();
    }
    // The last line needs no newline.
    take(Buffer.from("\n"));
  }

  async function dispatch(): Promise<never> {
    for (;;) {
      await until(() => inbox.length > 0 && outbox.bytes <= HOLD_BYTES);
      const { message, bytes } = inbox.shift() as (typeof inbox)[number];
      inboxBytes -= bytes;
      if (mayServe()) transport.onmessage?.(message);
      else {
        byInternalId.delete(message.id);
        ended.resolve();
      }
      changed();
      // A quick answer lands in the outbox, and counts, before the next request starts.
      if (inbox.length > 0) await new Promise((resolve) => setImmediate(resolve));
    }
  }

  const transport: StdioTransport = {
    ended: ended.promise,
    request: (internalId) => byInternalId.get(internalId) as InFlightRequest,
    idle: () => until(() => byInternalId.size === 0 && outbox.bytes === 0),
    async start() {
      read().then(ended.resolve, () => ended.resolve());
      void dispatch();
    },
    async send(response) {
      if ("method" in response) return outbox.post({ line: frame(response) });
      const internalId = "id" in response ? (response.id as RequestId) : 0;
      const entry = byInternalId.get(internalId);
      if (!entry) return;
      byInternalId.delete(internalId);
      const { id } = entry;
      const whole = frame({ ...response, id });
      const line = byteLength(whole) <= MAX_FRAME_BYTES ? whole : frame({ id, error: TOO_LARGE });
      outbox.post({
        line,
        after: yieldToStdin(),
        getLineToWrite() {
          releaseId(entry);
          entry.written = true;
          if (entry.silenced) return undefined;
          return entry.signal.aborted ? frame({ id, error: CANCELLED }) : line;
        },
      });
    },
    close: async () => transport.onclose?.(),
  };
  return transport;
}
