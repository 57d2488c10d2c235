import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { createFeed } from "./feed.ts";

export const textOf = (result) => result.content.map((block) => block.text).join("");

/**
 * The client's end of a connection: the SDK's client, and beside it the raw frames, which can prove a silence.
 * `write` takes text for the server; whatever the server writes goes to `receive`.
 */
export function createPeer(write: (text: string) => void) {
  const frames = createFeed();
  const sdk = new Client({ name: "test", version: "1" });
  const send = (message) => write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const transport = { start: async () => {}, close: async () => {}, send: async (message) => send(message) };
  let partial = "";
  let rawIds = 0;

  const peer = {
    sdk,
    write,
    send,
    frames: frames.items,
    /** Lines of output that are not JSON-RPC. */
    noise: [],
    receive(text: string) {
      const lines = (partial + text).split("\n");
      partial = lines.pop();
      for (const line of lines) {
        const frame = line.startsWith('{"jsonrpc":"2.0"') && JSON.parse(line);
        if (frame) frames.push(frame);
        else peer.noise.push(line);
        if (frame) transport.onmessage?.(frame);
      }
    },
    initialize: () => sdk.connect(transport),
    /** Waits for a frame. */
    frame: frames.first,

    /** One of the six tools through the SDK's client. A JSON-RPC error rejects. */
    call: (name: string, args = {}, options = undefined) => sdk.callTool({ name, arguments: args }, undefined, options),
    /** The same, giving the payload, be it a success or a failure. */
    json: async (name: string, args = {}) => JSON.parse(textOf(await peer.call(name, args))),
    prompt: (prompt: string, session_id?: string) => peer.json("prompt_send", { prompt, session_id }),
    history: async (session_id: string) => (await peer.json("session_get", { session_id })).map((row) => row.content),
    tool: (name: string, args?: object) => peer.call("tool_call", { name, arguments: args }),
    toolJson: async (name: string, args?: object) => JSON.parse(textOf(await peer.tool(name, args))),

    /** One of the six tools as a raw request that asks for progress. */
    begin(name: string, args: unknown, id: string | number = `raw-${++rawIds}`) {
      const progressToken = `progress-${++rawIds}`;
      const since = frames.items.length;
      const isProgress = (frame) => frame.params?.progressToken === progressToken;
      const isResponse = (frame, index) => index >= since && frame.id === id;
      send({ id, method: "tools/call", params: { name, arguments: args, _meta: { progressToken } } });
      return {
        id,
        response: () => frames.first(isResponse),
        responses: () => frames.items.filter(isResponse),
        progress: () => frames.items.filter(isProgress).map((frame) => frame.params.message),
        /** Waits for a progress message that starts with `start`, and gives the rest of it. */
        reported: async (start: string) =>
          (
            await frames.first((frame) => isProgress(frame) && frame.params.message.startsWith(start))
          ).params.message.slice(start.length),
        cancel: (reason?: unknown) => send({ method: "notifications/cancelled", params: { requestId: id, reason } }),
      };
    },
  };
  return peer;
}
