import { createFeed } from "./feed.ts";

/** A reply to one chat-completions request. */
export type Reply = (request) => Response | Promise<Response>;

const SSE = { headers: { "content-type": "text/event-stream" } };
const event = (data) => `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;
const USAGE = { choices: [], usage: { prompt_tokens: 11, completion_tokens: 5 } };
let calls = 0;

export const delta = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });

/** Exactly these events, and then the end of the stream. */
export const events =
  (...chunks): Reply =>
  () =>
    new Response(chunks.map(event).join(""), SSE);

export const say = (content: string) => events(delta({ content }), delta({}, "stop"), USAGE, "[DONE]");

/** One step that calls these tools, each a name or `[name, arguments]`. A string of arguments goes as it is. */
export function call(...tools) {
  const tool_calls = tools.map((tool, index) => {
    const [name, args = {}] = [tool].flat();
    const input = typeof args === "string" ? args : JSON.stringify(args);
    return { index, id: `call_${++calls}`, type: "function", function: { name, arguments: input } };
  });
  return events(delta({ tool_calls }), delta({}, "tool_calls"), USAGE, "[DONE]");
}

/** Streams this much and falls silent. */
export const stall =
  (content = ""): Reply =>
  () =>
    new Response(new ReadableStream({ start: (stream) => stream.enqueue(event(delta({ content }))) }), SSE);

export const reject =
  (status: number, message = "no", headers = {}): Reply =>
  () =>
    Response.json({ error: { message } }, { status, headers });

export const echo: Reply = (request) => say(`echo: ${request.messages.at(-1).content}`)(request);

/** An OpenAI-compatible model on loopback. It returns the replies that were scripted, in order, and `otherwise` after. */
export function startModel() {
  const requests = createFeed();
  const script: Reply[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(http) {
      if (http.method !== "POST") return new Response("Not found", { status: 404 });
      const closed = new Promise((resolve) => http.signal.addEventListener("abort", resolve));
      const request = { ...(await http.json()), headers: http.headers, closed };
      const reply = script.shift() ?? model.otherwise;
      requests.push(request);
      return reply(request);
    },
  });
  const model = {
    url: `http://127.0.0.1:${server.port}/v1`,
    otherwise: echo,
    /** Each request's body, with its `headers` and `closed`, which resolves if the caller hangs up. */
    requests: requests.items,
    script: (...replies: Reply[]) => void script.push(...replies),
    /** Waits for the request with this index. */
    request: (index: number) => requests.first((_, at) => at === index),
    stop: () => void server.stop(true),
  };
  return model;
}
