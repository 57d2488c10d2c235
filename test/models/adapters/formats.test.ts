import { afterAll, afterEach, beforeAll, describe, expect, spyOn, test } from "bun:test";
import { connect, createServer } from "node:net";
import { LLMock } from "@copilotkit/aimock";
import { API_KEY, createSite, tool } from "../../support/site.ts";

const FORMATS = {
  "openai-compatible": { id: "qwen3", path: "/v1", header: "authorization", replayed: '"reasoning_content":"Hm."' },
  anthropic: { id: "claude-sonnet-5-5", path: "/v1", header: "x-api-key", replayed: '"signature":"signed"' },
  openai: { id: "gpt-6.1-sol", path: "/v1", header: "authorization", replayed: '"encrypted_content":"' },
  google: { id: "gemini-3.5-flash", path: "/v1beta", header: "x-goog-api-key", replayed: '"thought":true' },
};
const PNG = "iVBORw0KGgoAAAANSUhEUg==";
const LONG = "A long answer that comes in many pieces. ".repeat(9);
const tools = {
  double: tool('return "twice is " + args.n * 2;'),
  picture: tool(`return { content: [{ type: "image", mimeType: "image/png", data: "${PNG}" }] };`),
};
const double = (n: number) => ({ name: "double", arguments: { n } });
const thought = { reasoning: "Hm.", reasoningSignature: "signed" };

const mock = new LLMock({ host: "127.0.0.1", port: 0, logLevel: "silent" });
let fetches: ReturnType<typeof spyOn>;
const listPosts = () => fetches.mock.calls.flatMap(([, init]) => (init.body ? init : []));
/** aimock's journal translates every request to one format, so they are read on their way out. */
const sent = () => listPosts().map(({ body }) => body);

beforeAll(async () => {
  await mock.start();
  fetches = spyOn(globalThis, "fetch");
});
afterEach(() => {
  mock.reset();
  fetches.mockClear();
});
afterAll(() => {
  fetches.mockRestore();
  return mock.stop();
});

/** The mock's replies, in order: each a response, or a response and its options. */
function script(...replies) {
  for (const [at, reply] of replies.entries()) {
    const [response, options] = [reply].flat();
    mock.on({ predicate: () => sent().length === at + 1 }, response, options);
  }
}

const configFor = (type: string, url = mock.url) => ({
  providers: { [type]: { type, base_url: url + FORMATS[type].path, api_key: API_KEY } },
  agents: { main: { model: `${type}/${FORMATS[type].id}`, instructions: "Be brief." } },
});

describe.each(Object.keys(FORMATS))("%s", (type) => {
  const { header, replayed } = FORMATS[type];

  test("streams text, sends the key and the instructions, and reports usage", async () => {
    await using site = createSite({ config: configFor(type) });
    const usage = { input_tokens: 12, output_tokens: 7 };
    const others = { prompt_tokens: 12, completion_tokens: 7, promptTokenCount: 12, candidatesTokenCount: 7 };
    script({ content: LONG, usage: { ...usage, ...others } });
    const turn = (await site.embed()).begin("prompt_send", { prompt: "hello" });
    expect(JSON.parse((await turn.response()).result.content[0].text)).toMatchObject({ text: LONG, failed: false });
    expect(turn.progress().slice(1).join("")).toBe(LONG);
    expect(new Headers(listPosts()[0].headers).get(header)).toEndWith(API_KEY);
    expect(sent()).toEqual([expect.stringContaining("Be brief.")]);
    expect(await site.audit("turn.finished")).toMatchObject([usage]);
  });

  test("runs several calls of one step, and sends back their text and images", async () => {
    await using site = createSite({ config: configFor(type), tools });
    script({ toolCalls: [double(1), double(4), { name: "picture", arguments: {} }] }, { content: "done" });
    expect(await (await site.embed()).prompt("go")).toMatchObject({ text: "done", failed: false });
    expect(await site.audit("tool.called")).toHaveLength(3);
    expect(sent()[1]).toMatch(/twice is 2.*twice is 8/);
    expect(sent()[1]).toMatch(new RegExp(`"(data|url|image_url)":"(data:image/png;base64,)?${PNG}"`));
  });

  test("tries again after a rate limit", async () => {
    await using site = createSite({ config: configFor(type) });
    script({ error: { message: "slow down" }, status: 429, retryAfter: 0 }, { content: "through" });
    expect(await (await site.embed()).prompt("go")).toMatchObject({ text: "through", failed: false });
    expect(sent()[1]).toBe(sent()[0]);
  });

  test("never takes a cut stream for an answer", async () => {
    await using site = createSite({ config: configFor(type) });
    script([{ content: LONG }, { truncateAfterChunks: 7, latency: 1 }]);
    const turn = (await site.embed()).begin("prompt_send", { prompt: "go" });
    expect(await turn.reported("model request failed: ")).toBe("CONNECTION_LOST");
    expect(turn.responses()).toEqual([]);
  });

  test("nor one that ends cleanly before its finish reason", async () => {
    await using site = createSite({ config: configFor(type) });
    script({ content: LONG });
    fetches.mockImplementationOnce(Bun.fetch).mockImplementationOnce(async (url, init) => {
      const whole = await Bun.fetch(url, init);
      const events = (await whole.text()).split("\n\n").slice(0, 7);
      return new Response(`${events.join("\n\n")}\n\n`, { headers: whole.headers });
    });
    const turn = (await site.embed()).begin("prompt_send", { prompt: "go" });
    expect(await turn.reported("model request failed: ")).toBe("CONNECTION_LOST");
    expect(turn.progress()[1]).toStartWith("A long");
  });

  test("a cancel in mid-stream closes the connection and keeps what was streamed", async () => {
    const closed = Promise.withResolvers();
    const relay = createServer((socket) => {
      const upstream = connect(mock.port, "127.0.0.1");
      upstream.on("data", (bytes) => {
        socket.write(bytes);
        if (bytes.includes("A long")) upstream.pause();
      });
      socket.on("error", () => {}).on("close", () => closed.resolve(upstream.destroy()));
      socket.on("end", () => socket.destroy()).pipe(upstream);
    });
    await new Promise((resolve) => relay.listen(0, "127.0.0.1", resolve));
    await using site = createSite({ config: configFor(type, `http://127.0.0.1:${relay.address().port}`) });
    script([{ content: LONG.repeat(50) }, { latency: 1 }]);
    const peer = await site.embed();
    const turn = peer.begin("prompt_send", { prompt: "go" });
    const session_id = await turn.reported("session ");
    await turn.reported("A long");
    expect(await peer.json("prompt_cancel", { session_id })).toMatchObject({ cancelled: true });
    await closed.promise;
    relay.close();
    expect(await peer.history(session_id)).toEqual(["go", expect.stringMatching(/^A long.*\[cancelled\]$/s)]);
  });

  test("replays reasoning after a restart, and not to the model that the agent is changed to", async () => {
    await using site = createSite({ config: configFor(type), tools });
    script({ toolCalls: [double(1)], ...thought }, { content: "one" }, { content: "two" }, { content: "three" });
    const first = await site.embed();
    const { session_id } = await first.prompt("go");
    await first.close();
    await (await site.embed()).prompt("again", session_id);
    expect(sent()[1]).toContain(replayed);
    expect(sent()[2]).toContain(replayed);

    const next = type === "google" ? "anthropic" : "google";
    site.configure(configFor(next));
    expect(await (await site.embed()).prompt("and you?", session_id)).toMatchObject({ text: "three" });
    expect(sent()[3]).toContain("twice is 2");
    expect(sent()[3]).not.toMatch(/Hm\.|signed|encrypted/);
    if (next === "google") expect(sent()[3]).toContain('"thoughtSignature":"skip_thought_signature_validator"');
  });
});

test("Anthropic is asked to cache the instructions, the last request and this one", async () => {
  await using site = createSite({ config: configFor("anthropic") });
  script({ content: "a" }, { content: "b" }, { content: "c" });
  const peer = await site.embed();
  const { session_id } = await peer.prompt("one");
  for (const prompt of ["two", "three"]) await peer.prompt(prompt, session_id);
  const { system, messages } = JSON.parse(sent()[2]);
  const blocks = [...system, ...messages.flatMap((message) => message.content)];
  expect(blocks.filter((block) => block.cache_control).map((block) => block.text)).toEqual([
    "Be brief.",
    "two",
    "three",
  ]);
});

test("OpenAI is told to store nothing and to leave schemas as they are", async () => {
  await using site = createSite({ config: configFor("openai"), tools });
  script({ toolCalls: [double(1)], ...thought }, { content: "done" });
  await (await site.embed()).prompt("go");
  expect(JSON.parse(sent()[1])).toMatchObject({
    store: false,
    include: ["reasoning.encrypted_content"],
    prompt_cache_key: JSON.parse(sent()[0]).prompt_cache_key,
    tools: [{ strict: false }, { strict: false }],
  });
  expect(sent()[1]).not.toContain("item_reference");
});

test("Gemini gets its signatures back, and can call a tool whose name begins with a digit", async () => {
  await using site = createSite({ tools: { "2fa": tool('return "123";') } });
  site.configure(configFor("google", new URL(site.model.url).origin));
  const call = { functionCall: { name: "tool.2fa", args: {} }, thoughtSignature: "first" };
  const answer = [{ text: "", thoughtSignature: "second" }, { text: "done" }];
  const reply = (parts) => () =>
    new Response(`data: ${JSON.stringify({ candidates: [{ content: { parts }, finishReason: "STOP" }] })}\n\n`);
  site.model.script(reply([call]), reply(answer), reply([{ text: "again" }]));
  const { session_id } = await (await site.embed()).prompt("go");
  await (await site.embed()).prompt("again", session_id);
  expect(site.model.requests[2]).toMatchObject({
    tools: [{ functionDeclarations: [{ name: "tool.2fa" }] }],
    contents: [
      { role: "user" },
      { parts: [call] },
      { parts: [{ functionResponse: { name: "tool.2fa", response: { content: "123" } } }] },
      { parts: answer },
      { role: "user" },
    ],
  });
});

test.each([
  ["claude-sonnet-5-5", { prefix_mismatch_behavior: "drop_block" }],
  ["claude-haiku-4-5", undefined],
])("%s is told %j about thinking whose history has changed", async (id, binding) => {
  await using site = createSite({
    config: { ...configFor("anthropic"), agents: { main: { model: `anthropic/${id}` } } },
    tools,
  });
  script({ toolCalls: [double(1)], ...thought }, { content: "done" });
  await (await site.embed()).prompt("go");
  expect(sent().map((body) => JSON.parse(body).thinking?.block_binding)).toEqual([undefined, binding]);
});

test("the tokens that a vendor read from its cache are recorded", async () => {
  await using site = createSite();
  site.configure(configFor("google", new URL(site.model.url).origin));
  const usageMetadata = { promptTokenCount: 100, cachedContentTokenCount: 60, candidatesTokenCount: 2 };
  const candidates = [{ content: { parts: [{ text: "ok" }] }, finishReason: "STOP" }];
  site.model.script(() => new Response(`data: ${JSON.stringify({ candidates, usageMetadata })}\n\n`));
  await (await site.embed()).prompt("go");
  expect(await site.audit("turn.finished")).toMatchObject([{ input_tokens: 100, cached_tokens: 60 }]);
});
