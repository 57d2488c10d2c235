import { expect, test } from "bun:test";
import { say } from "../../support/model.ts";
import { createAgent, LOOK, startProvider } from "../support.ts";

const provider = { type: "ollama" };
const lines = (...chunks) =>
  new Response(chunks.map((chunk) => `${JSON.stringify({ model: "test", ...chunk })}\n`).join(""));
const DONE = { done: true, done_reason: "stop", prompt_eval_count: 9, prompt_eval_cached_count: 5, eval_count: 2 };

/** An Ollama whose model was trained with 32,768 tokens, is loaded with 1,024 for someone else, and gets 4,096 by default. */
function startOllama(chat = () => lines({ message: { content: "Hi" }, ...DONE })) {
  let context_length = 1024;
  return startProvider(({ path, body }) => {
    if (path === "/api/version") return Response.json({ version: "0.24.0" });
    if (path === "/api/ps")
      return Response.json({
        models: [
          { name: "other:7b", context_length: 512 },
          { name: "test:latest", context_length },
        ],
      });
    if (path === "/api/show")
      return Response.json({
        capabilities: ["completion"],
        model_info: { "general.architecture": "x", "x.context_length": 32_768 },
      });
    context_length = body.options?.num_ctx ?? 4096;
    return path === "/api/chat" ? chat() : Response.json({ done: true });
  });
}

test.each([
  [{}, 4096, undefined],
  [{ context_window: 16_000 }, 16_000, 16_000],
  [{ context_window: 128_000 }, 32_768, 128_000],
  [{ context_window: 16_000, options: { options: { num_ctx: 8000 } } }, 8000, 8000],
])("an agent with %j is fitted to %d tokens and requests %p, after one look", async (agent, contextWindow, num_ctx) => {
  using api = startOllama();
  const ollama = createAgent(`${api.origin}/v1/`, { provider, agent });
  await ollama.step();
  api.requests.length = 0;
  expect((await ollama.step()).limits.contextWindow).toBe(contextWindow);
  expect(api.requests.map(({ path, body }) => [path, body.truncate, body.shift, body.options])).toEqual([
    ["/api/chat", false, false, { num_ctx, num_predict: contextWindow / 4 }],
  ]);
});

test("a model that is loaded under the name of another with the same weights has that one's window", async () => {
  const details = { family: "qwen3", parameter_size: "8B", quantization_level: "Q4_K_M" };
  const models = [
    { name: "other", context_length: 512 },
    { name: "copy", details, context_length: 2048 },
  ];
  using api = startProvider(({ path }) => Response.json(path === "/api/ps" ? { models } : { details }));
  expect((await createAgent(api.origin, { provider }).step()).limits.contextWindow).toBe(2048);
});

test("thinking, calls and results go back in Ollama's own form", async () => {
  const call = { id: "c1", function: { name: "look", arguments: { at: "sky" } } };
  using api = startOllama(() =>
    lines({ message: { thinking: "Hm." } }, { message: { content: "So" } }, { message: { tool_calls: [call] } }, DONE),
  );
  const ollama = createAgent(api.origin, { provider, agent: { instructions: "Be brief." } });
  const { message, streamed, usage } = await ollama.step({ tools: [LOOK] });
  expect([streamed, usage]).toEqual(["So", { input_tokens: 9, cached_tokens: 5, output_tokens: 2 }]);
  const result = { id: 3, role: "tool", callId: "c1", text: "blue" };
  await ollama.step({ tools: [LOOK], messages: [{ id: 1, role: "user", text: "go" }, { id: 2, ...message }, result] });
  expect(api.requests.at(-1).body.messages).toEqual([
    { role: "system", content: "Be brief." },
    { role: "user", content: "go" },
    { role: "assistant", content: "So", thinking: "Hm.", tool_calls: [call] },
    { role: "tool", tool_call_id: "c1", tool_name: "look", content: "blue" },
  ]);
});

test.each([
  ["ends early", () => lines({ message: { content: "Hi" } }), { kind: "retry", code: "CONNECTION_LOST" }],
  ["ends inside a line", () => new Response('{"model":"test","mess'), { kind: "retry", code: "CONNECTION_LOST" }],
  ["holds an error", () => lines({ error: "the input length exceeds the context length" }), { code: "TOO_LONG" }],
  ["is another API's", () => Response.json({ status: "ok" }), { kind: "failure", code: "BAD_ADDRESS" }],
  [
    "lacks the model",
    () => Response.json({ error: "model 'test' not found" }, { status: 404 }),
    { kind: "failure", code: "HTTP_404" },
  ],
])("a reply that %s is no answer", async (_name, chat, outcome) => {
  using api = startOllama(chat);
  expect(await createAgent(api.origin, { provider }).step()).toMatchObject(outcome);
});

test.each([
  ["", "/v1/chat/completions"],
  ["/gateway", "/gateway/chat/completions"],
])("a server at %p without /api/chat is asked at %s from then on", async (base, chatPath) => {
  using api = startProvider(({ path }) => (path === chatPath ? say("Hi")() : undefined));
  const agent = createAgent(api.origin + base, { provider });
  expect((await agent.step()).kind).toBe("adapt");
  api.requests.length = 0;
  expect((await agent.step()).message.text).toBe("Hi");
  expect(api.requests).toHaveLength(1);
});

test("a model that never finishes loading counts as silent", async () => {
  using api = startProvider(() => new Promise(() => {}));
  const agent = createAgent(api.origin, { provider, limits: { model_idle_seconds: 0.05 } });
  expect(await agent.step()).toMatchObject({ kind: "failure", code: "MODEL_IDLE" });
});

test.each(["openai-compatible", "openai", "anthropic"])(
  "Ollama behind the type %s gets even its first prompt through its own API, and has no vendor's price",
  async (type) => {
    using api = startOllama();
    const agent = { model: "p/gpt-4o", context_window: 16_000, options: { temperature: 0 } };
    const { message, usage } = await createAgent(`${api.origin}/v1`, { provider: { type }, agent }).step();
    expect([message.text, usage.cost]).toEqual(["Hi", undefined]);
    const body = { truncate: false, options: { num_ctx: 16_000, temperature: 0 } };
    expect(api.requests.filter(({ body }) => body?.messages)).toMatchObject([{ path: "/api/chat", body }]);
  },
);

test.each([
  ["has a version but lists no models", () => Response.json({ version: "0.6.5" }), 1],
  ["has no such path", () => undefined, 1],
  ["is failing", () => new Response("", { status: 502 }), 2],
])("a server that %s is not taken for Ollama, and in two steps is asked so %d times", async (_name, reply, count) => {
  using api = startProvider(({ body }) => (body ? say("Hi")() : reply()));
  const agent = createAgent(`${api.origin}/v1`);
  expect([(await agent.step()).message.text, (await agent.step()).message.text]).toEqual(["Hi", "Hi"]);
  expect(api.probes).toHaveLength(count);
});

test("an attached image fails for a model without vision, as Ollama would drop it", async () => {
  using api = startOllama();
  const attachments = [{ type: "image", path: "/a.png", mimeType: "image/png", data: "AAAA" }];
  const messages = [{ id: 1, role: "user", text: "go", attachments }];
  expect(await createAgent(api.origin, { provider }).step({ messages })).toMatchObject({ code: "IMAGE_REFUSED" });
});
