import { expect, test } from "bun:test";
import { delta, events, reject } from "../support/model.ts";
import { createAgent, LOOK, startProvider } from "./support.ts";

const VENDORS = { anthropic: "claude-sonnet-5-5", openai: "gpt-6.1-sol", google: "gemini-3.5-flash" };
const TYPES = ["openai-compatible", ...Object.keys(VENDORS)];
const SSE = { headers: { "content-type": "text/event-stream" } };

async function replyWith(...chunks) {
  using api = startProvider(events(...chunks));
  return await createAgent(api.origin).step({ tools: [LOOK] });
}

test.each([
  "",
  " \n",
  "<think>Hm.</think>",
  '<tool_call>\n{"name": "look", "arguments": {}}\n</tool_call>\n<tool_call>{"name": "look"',
  "<tool_call>\n<function=look>\n</function>\n</tool_call>",
  "<tool_call>look<arg_key>at</arg_key></tool_call>",
  '<think>Hm.</think>{"name": "look", "arguments": {}}',
  '```json\n{"name": "look", "parameters": {}}\n```',
  '[{"name": "look", "arguments": "{}"}]',
])("the reply %p is no answer", async (content) => {
  expect(await replyWith(delta({ content }, "stop"))).toMatchObject({ kind: "empty", code: "EMPTY_REPLY" });
});

test.each([
  '{"name": "other", "arguments": {}}',
  '{"name": "look"}',
  '{"name": "look", "description": "Looks.", "parameters": {}}',
  "[]",
  '<tool_call>{"name": "look", "arguments": {}}</tool_call> is how it is written.',
])("the reply %p is an answer", async (content) => {
  expect(await replyWith(delta({ content }, "stop"))).toMatchObject({ kind: "message", message: { text: content } });
});

test.each([{ reasoning_content: "First," }, { content: "<think>First," }])(
  "thinking that reaches the output limit as %j is a failure, and its usage counts",
  async (thought) => {
    const outcome = await replyWith({ ...delta(thought, "length"), usage: { completion_tokens: 9 } });
    expect(outcome).toMatchObject({ kind: "failure", code: "OUTPUT_LIMIT", streamed: "", usage: { output_tokens: 9 } });
  },
);

test.each([
  [["stop", "eos", "eos_token", "end_turn", "STOP", "stop_sequence", "tool_calls"], { message: { text: "hi" } }],
  [["length", "max_tokens", "model_length"], { message: { text: expect.stringMatching(/^hi\n\n.*output limit/) } }],
  [["preempted", "OTHER", "pause_turn"], { message: { text: expect.stringMatching(/^hi\n\n.*cut off by the/) } }],
  [["content_filter", "sensitive"], { code: "CONTENT_FILTER" }],
  [[null, "", "null", "error", "abort", "network_error", "insufficient_system_resource"], { code: "CONNECTION_LOST" }],
])("only a natural finish makes a complete answer: %j", async (reasons, outcome) => {
  for (const reason of reasons) expect(await replyWith(delta({ content: "hi" }, reason))).toMatchObject(outcome);
});

test("a later stop does not undo a cut", async () => {
  const { message } = await replyWith(delta({ content: "hi" }, "preempted"), delta({}, "stop"));
  expect(message.text).toContain('"preempted"');
});

test.each([
  ["google", { candidates: [{ content: { parts: [{ text: "hi" }] }, finishReason: "LANGUAGE" }] }, "LANGUAGE"],
  ["ollama", { message: { content: "hi" }, done: true, done_reason: "unload" }, "unload"],
])("an answer of %s that ends as %j says that it was cut", async (type, chunk, reason) => {
  using api = startProvider(type === "ollama" ? () => Response.json(chunk) : events(chunk));
  const { message } = await createAgent(api.origin, { provider: { type } }).step();
  expect(message.text).toMatch(new RegExp(`^hi\\n\\n\\[cut off.*${reason}`));
});

test("text, reasoning and arguments together may not exceed 8 MiB", async () => {
  const third = "x".repeat(3 * 1024 * 1024);
  const pieces = [
    { reasoning: third },
    { content: third },
    { tool_calls: [{ function: { name: "look", arguments: third } }] },
  ];
  const [thought, text, call] = pieces.map((piece) => delta(piece));
  expect((await replyWith(thought, text, delta({}, "stop"))).kind).toBe("message");
  expect(await replyWith(thought, text, call, delta({}, "stop"))).toMatchObject({ code: "REPLY_TOO_LARGE" });
});

test.each([
  ["anthropic", (text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })],
  [
    "google",
    (text) => ({ candidates: [{ content: { parts: [{ functionCall: { name: "look", args: { text } } }] } }] }),
  ],
  ["ollama", (thinking) => ({ message: { thinking } })],
])("%s is held to the same size", async (type, toChunk) => {
  const start = { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } };
  const chunk = toChunk("x".repeat(8 * 1024 * 1024 + 1));
  const reply = { anthropic: events(start, chunk), google: events(chunk), ollama: () => Response.json(chunk) }[type];
  using api = startProvider(({ path }) => (/generate$|ps$|show$/.test(path) ? undefined : reply()));
  expect(await createAgent(api.origin, { provider: { type } }).step()).toMatchObject({ code: "REPLY_TOO_LARGE" });
});

test.concurrent.each([
  ["openai-compatible", `data: ${JSON.stringify(delta({ reasoning: "." }))}\n\n`],
  ["openai-compatible", ": PROCESSING\n\n"],
  ["anthropic", 'event: ping\ndata: {"type":"ping"}\n\n'],
  ["ollama", '{"message":{"thinking":"."}}\n'],
])("%s is not silent while it sends %j for longer than model_idle_seconds", async (type, ping) => {
  async function* pingForAWhile() {
    for (let count = 0; count < 16; count++) {
      yield ping;
      await Bun.sleep(50);
    }
  }
  using api = startProvider(({ body }) => body?.messages && new Response(pingForAWhile(), SSE));
  const agent = createAgent(api.origin, { provider: { type }, limits: { model_idle_seconds: 0.5 } });
  // The stream ends without a finish reason, which is seen only by a request that lasted until then.
  expect(await agent.step()).toMatchObject({ kind: "retry", code: "CONNECTION_LOST" });
});

async function captureRequest(type, { provider, agent, input, query = "" } = {}) {
  using api = startProvider(reject(400));
  const model = `p/${VENDORS[type] ?? "test"}`;
  await createAgent(`${api.origin}/v1${query}`, { provider: { type, ...provider }, agent: { model, ...agent } }).step(
    input,
  );
  return api.requests.at(-1);
}

test.each([
  ["openai-compatible", { max_tokens: 32_000, reasoning_effort: "low" }],
  ["ollama", { options: { num_predict: 32_000 }, think: "low" }],
  ["anthropic", { max_tokens: 32_000, output_config: { effort: "low" } }],
  ["openai", { max_output_tokens: 32_000, reasoning: { effort: "low" } }],
  ["google", { generationConfig: { maxOutputTokens: 32_000, thinkingConfig: { thinkingLevel: "low" } } }],
])("%s gets its default output limit and the reasoning effort as %j", async (type, body) => {
  expect((await captureRequest(type, { agent: { reasoning_effort: "low" } })).body).toMatchObject(body);
});

const thinks = (max_tokens, budget_tokens) => ({ max_tokens, thinking: { type: "enabled", budget_tokens } });

test.each([
  ["anthropic", "claude-haiku-4-5", 4000, thinks(4000, 2400)],
  ["anthropic", "a-deployment", 4000, thinks(4000, 2400)],
  ["anthropic", "claude-haiku-4-5", 1000, expect.not.objectContaining({ thinking: expect.anything() })],
  ["google", "gemini-2.5-pro", 4000, { generationConfig: { thinkingConfig: { thinkingBudget: 2400 } } }],
  ["google", "a-deployment", 4000, { generationConfig: { thinkingConfig: { thinkingBudget: 2400 } } }],
  ["openai", "a-deployment", 4000, { max_output_tokens: 4000, reasoning: { effort: "high" } }],
])("%s/%s thinks within an output limit of %d", async (type, id, max_output_tokens, expected) => {
  const agent = { model: `p/${id}`, reasoning_effort: "high", max_output_tokens };
  expect(await captureRequest(type, { agent })).toMatchObject({ body: expected });
});

test.each(Object.keys(VENDORS))("%s is asked for no summary of the reasoning", async (type) => {
  const { body } = await captureRequest(type, { agent: { reasoning_effort: "max" } });
  expect(JSON.stringify(body)).not.toMatch(/summar|includeThoughts/);
});

test.each([...TYPES, "ollama"])("%s gets attached text and images ahead of the prompt", async (type) => {
  const attachments = [
    { type: "text", text: "FIRST\n\n" },
    { type: "image", path: "/a.png", mimeType: "image/png", data: "UElYRUxT" },
  ];
  const { body } = await captureRequest(type, {
    input: { messages: [{ id: 1, role: "user", text: "LAST", attachments }] },
  });
  const image = /"(images":\["|data":"|(image_)?url":"data:image\/png;base64,)UElYRUxT"/;
  for (const part of [/FIRST.*a\.png.*LAST"/, image]) expect(JSON.stringify(body)).toMatch(part);
});

test.each([
  ["openai-compatible", "/v1/chat/completions?v=1"],
  ["ollama", "/api/chat?v=1"],
  ["anthropic", "/v1/messages?v=1"],
  ["openai", "/v1/responses?v=1"],
  ["google", "/v1/models/gemini-3.5-flash:streamGenerateContent?v=1&alt=sse"],
])("%s sends the owner's query, headers and options to %s", async (type, address) => {
  const planted = { messages: "planted", input: "planted", contents: "planted", tools: "planted", stream: "planted" };
  const { path, query, headers, body } = await captureRequest(type, {
    query: "?v=1",
    provider: { api_key: "sk-own", headers: { "X-Team": "blue", Authorization: "Custom" } },
    agent: { options: { ...planted, generationConfig: { topK: 3 } } },
  });
  expect([path + query, headers.get("x-team"), headers.get("authorization")]).toEqual([address, "blue", "Custom"]);
  expect(body.generationConfig).toEqual({ topK: 3, maxOutputTokens: type === "google" ? 32_000 : undefined });
  expect(JSON.stringify(body)).not.toContain("planted");
});

test.each([...TYPES, "ollama"])("%s is sent no half of a surrogate pair", async (type) => {
  const torn = "whole 🎉, escaped \\ud83c, torn \ud83c";
  const parts = [
    { type: "reasoning", text: torn, metadata: { chat: { field: "reasoning" }, anthropic: { signature: "s" } } },
    { type: "call", id: "c", name: "look", input: JSON.stringify({ [torn]: torn }) },
  ];
  const messages = [
    { id: 1, role: "user", text: torn },
    { id: 2, role: "assistant", text: "", model: `p/${VENDORS[type] ?? "test"}`, parts },
    { id: 3, role: "tool", callId: "c", text: torn },
  ];
  const { body } = await captureRequest(type, { agent: { instructions: torn }, input: { messages, tools: [LOOK] } });
  const endings = [...JSON.stringify(body).matchAll(/whole 🎉, escaped \\+ud83c, torn (.)/g)].map(([, last]) => last);
  expect(endings.length).toBeGreaterThanOrEqual(5);
  expect(new Set(endings)).toEqual(new Set(["\ufffd"]));
});

test("a request carries the newest images that fit in 20 MiB, and a note for each of the others", async () => {
  const messages = [1, 2, 3, 4, 5].flatMap((n) => [
    { id: 2 * n, role: "assistant", text: "", parts: [{ type: "call", id: "c", name: "look", input: "" }] },
    {
      id: 2 * n + 1,
      role: "tool",
      callId: "c",
      text: "",
      images: [{ mimeType: "image/png", data: `${n}`.repeat(5e6) }],
    },
  ]);
  const { body } = await captureRequest("ollama", { input: { messages, tools: [LOOK] } });
  expect(
    body.messages.filter(({ role }) => role === "tool").map(({ images, content }) => images?.[0][0] ?? content),
  ).toEqual([expect.stringContaining("image left out"), ..."2345"]);
});

test("the images of the current prompt are never crowded out by those of its tools", async () => {
  const image = (digit: string) => ({ type: "image", mimeType: "image/png", data: digit.repeat(5e6) });
  const messages = [
    { id: 1, role: "user", text: "go", attachments: [..."123"].map(image) },
    { id: 2, role: "assistant", text: "", parts: [{ type: "call", id: "c", name: "look", input: "" }] },
    { id: 3, role: "tool", callId: "c", text: "", images: [..."45"].map(image) },
  ];
  const { body } = await captureRequest("ollama", { input: { messages, tools: [LOOK] } });
  expect(body.messages.flatMap(({ images = [] }) => images.map((data) => data[0]))).toEqual([..."1235"]);
});
