const SSE = { headers: { "content-type": "text/event-stream" } };

export const ANSWER = "The instant answer.";

const message = { type: "message", role: "assistant", id: "msg_1" };
const tokens = { input_tokens: 11, output_tokens: 5, total_tokens: 16 };
const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const typed = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;

/** One short answer in each wire format, as the events that begin it and those that end it. */
const FORMATS = {
  "/v1/chat/completions": [
    [chunk({ role: "assistant", content: ANSWER })],
    [chunk({}, "stop"), { choices: [], usage: { prompt_tokens: 11, completion_tokens: 5 } }],
  ].map(
    (events, at) =>
      events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("") + (at ? "data: [DONE]\n\n" : ""),
  ),
  "/v1/responses": [
    [
      { type: "response.created", response: { id: "resp_1", created_at: 1, model: "instant" } },
      { type: "response.output_item.added", output_index: 0, item: { ...message, content: [] } },
      { type: "response.output_text.delta", item_id: message.id, output_index: 0, content_index: 0, delta: ANSWER },
    ],
    [
      {
        type: "response.output_item.done",
        output_index: 0,
        item: { ...message, content: [{ type: "output_text", text: ANSWER }] },
      },
      { type: "response.completed", response: { id: "resp_1", usage: tokens } },
    ],
  ].map((events) => events.map(typed).join("")),
};

/** A model on loopback that answers at once, so that a turn's time is all the server's own. */
export function startModel() {
  let onStall: ((stream: { closed: Promise<number> }) => void) | undefined;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const [beginning, end] = FORMATS[new URL(request.url).pathname] ?? [];
      if (!beginning) return new Response(null, { status: 404 });
      model.lastRequestBytes = (await request.bytes()).length;
      if (!onStall) return new Response(beginning + end, SSE);
      onStall({
        closed: new Promise((resolve) => request.signal.addEventListener("abort", () => resolve(performance.now()))),
      });
      onStall = undefined;
      return new Response(new ReadableStream({ start: (stream) => stream.enqueue(beginning) }), SSE);
    },
  });
  const model = {
    url: `http://127.0.0.1:${server.port}/v1`,
    lastRequestBytes: 0,
    /** The next answer begins and falls silent. Resolves then, with `closed`: the time at which the caller hung up. */
    stallNext: () => new Promise((resolve) => (onStall = resolve)),
    [Symbol.dispose]: () => void server.stop(true),
  };
  return model;
}
