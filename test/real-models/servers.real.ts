import { describe, expect, test } from "bun:test";
import { dirname, join } from "node:path";
import { PNG } from "../models/support.ts";
import { createSite, tool } from "../support/site.ts";
import { GREETING, TRAINED_WINDOW } from "./scripted-model.ts";
import { startLlamaServer, startOllama, WINDOW } from "./servers.ts";

const [llama, ollama] = await Promise.all([startLlamaServer(), startOllama()]);

const OLLAMA_AS_CHAT = { base_url: "http://127.0.0.1:11434/v1" };

const inputSchema = {
  type: "object",
  properties: { city: { type: "string", pattern: "\\S" }, extra: true, pair: { type: "array", items: false } },
};
const tools = { lookup: tool('return "rain in " + args.city;', { inputSchema }) };

const createSiteFor = (provider, agent = {}, options = {}) =>
  createSite({
    ...options,
    config: { providers: { real: provider }, agents: { main: { model: "real/scripted", ...agent } } },
  });

const failsWith = (words: string) => ({ failed: true, text: expect.stringContaining(words) });

describe.each([
  ["llama-server", llama],
  ["Ollama", ollama],
  ["Ollama behind an openai-compatible entry", OLLAMA_AS_CHAT],
])("%s", (_name, provider) => {
  test("answers, and its usage is recorded", async () => {
    await using site = createSiteFor(provider);
    expect(await (await site.embed()).prompt("x".repeat(500))).toMatchObject({ failed: false, text: GREETING });
    const [{ input_tokens, output_tokens }] = await site.audit("turn.finished");
    expect([Math.floor(input_tokens / 100), output_tokens]).toEqual([5, 3]);
  });

  test("calls a tool whose schema has booleans and a pattern, and reads its result", async () => {
    await using site = createSiteFor(provider, {}, { tools });
    expect((await (await site.embed()).prompt("[call]")).text).toBe("It rains there.");
    const results = await site.withStore((store) => store.all("SELECT text FROM messages WHERE role = 'tool'"));
    expect(results).toEqual([{ text: "rain in Oslo" }]);
  });

  test.each(["memory_append", "memory_search", "session_search", "file_read"])(
    "takes the schema of %s",
    async (name) => {
      await using site = createSiteFor(provider, {}, { expose: [name] });
      expect((await (await site.embed()).prompt("hello")).text).toBe(GREETING);
    },
  );

  test("keeps thinking out of the answer", async () => {
    await using site = createSiteFor(provider);
    expect((await (await site.embed()).prompt("[think]")).text).toBe("Forty-two.");
  });

  test("fails a turn whose reply is empty, or whose thinking uses up the output limit", async () => {
    await using site = createSiteFor(provider, { max_output_tokens: 2 });
    const peer = await site.embed();
    expect(await peer.prompt("[silence]")).toMatchObject(failsWith("no text"));
    expect(await peer.prompt("[think]")).toMatchObject(failsWith("max_output_tokens"));
  });

  test("fails an answer about an image that its model cannot see, and goes on", async () => {
    await using site = createSite({ expose: ["agent_ask"] });
    const image = join(site.root, "shared", "dot.png");
    await Bun.write(image, PNG);
    site.configure({
      providers: { real: provider },
      agents: { main: { model: "real/scripted" } },
      shared_dirs: [dirname(image)],
    });
    const peer = await site.embed();
    const { answers } = await peer.json("tool_call", {
      name: "agent_ask",
      arguments: { prompt: "hello", files: [image] },
    });
    expect(answers).toMatchObject([failsWith("attached image")]);
    expect((await peer.prompt("hello", answers[0].session_id)).text).toBe(GREETING);
  });

  test("keeps a session going beyond its window, and fails a prompt that exceeds it", async () => {
    await using site = createSiteFor(provider);
    const peer = await site.embed();
    const { session_id } = await peer.prompt("hello");
    for (const letter of "abc") expect((await peer.prompt(letter.repeat(WINDOW / 2), session_id)).text).toBe(GREETING);
    expect(await peer.prompt("x".repeat(WINDOW + 1), session_id)).toMatchObject(failsWith("too long"));
  });
});

test("llama-server answers prompts that do not fit its shared context at the same time", async () => {
  await using site = createSiteFor(llama, { context_window: WINDOW, max_output_tokens: 400 });
  const peer = await site.embed();
  const answers = await Promise.all([..."abc"].map((letter) => peer.prompt(`${letter.repeat(WINDOW / 3)}[forever]`)));
  expect(answers).toMatchObject(
    Array(3).fill({ failed: false, text: expect.stringMatching(/^on and on, .*\[cut off/s) }),
  );
});

test.each(["ollama", "openai-compatible", "openai", "anthropic"])(
  "Ollama as the type %s reads a first prompt beyond its default window whole if context_window allows it",
  async (type) => {
    await using site = createSiteFor({ ...OLLAMA_AS_CHAT, type }, { context_window: 2 * WINDOW });
    expect((await (await site.embed()).prompt("x".repeat(WINDOW + 500))).text).toBe(GREETING);
    expect((await site.audit("turn.finished"))[0].input_tokens).toBeGreaterThan(WINDOW + 500);
  },
);

test("llama-server answers and calls a tool through its Responses API", async () => {
  await using site = createSiteFor({ ...llama, type: "openai" }, {}, { tools });
  expect((await (await site.embed()).prompt("[call]")).text).toBe("It rains there.");
});

test("Ollama is asked without the tools and the thinking that a model lacks", async () => {
  await using site = createSiteFor(ollama, { model: "real/no-tools", reasoning_effort: "high" }, { tools });
  expect((await (await site.embed()).prompt("hello")).text).toBe(GREETING);
});

test("Ollama's own words about a model that is not pulled reach the caller", async () => {
  await using site = createSiteFor(ollama, { model: "real/absent" });
  expect(await (await site.embed()).prompt("hello")).toMatchObject(failsWith("'absent' not found"));
});

test("llama-server, given the type ollama, is asked through chat completions", async () => {
  await using site = createSiteFor({ ...llama, type: "ollama" });
  expect((await (await site.embed()).prompt("hello")).text).toBe(GREETING);
});

test.each([
  ["Ollama's small window", OLLAMA_AS_CHAT, {}, `only ${WINDOW} tokens`, 0],
  ["a window beyond the model's", ollama, { context_window: 2 * TRAINED_WINDOW }, `only ${TRAINED_WINDOW} tokens`, 0],
  ["a window beyond llama-server's", llama, { context_window: 2 * WINDOW }, `context_window ${WINDOW}`, 0],
])("doctor gives the fix for %s", async (_name, provider, agent, fix, code) => {
  await using site = createSiteFor(provider, agent);
  expect(await site.cli("doctor")).toMatchObject({ code, stdout: expect.stringContaining(fix) });
});
