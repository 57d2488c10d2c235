import { expect, test } from "bun:test";
import { findVendorByAddress, lookUpModel } from "../../src/models/catalogue.ts";
import { events } from "../support/model.ts";
import { createAgent, startProvider } from "./support.ts";

const TOKENS = { input_tokens: 1000, output_tokens: 100 };

/** One step of a model of the type `openai`, whose provider reports `usage`. */
async function step(id: string, usage: object = TOKENS, agent = {}) {
  const text = { type: "response.output_text.delta", delta: "hi" };
  using api = startProvider(events(text, { type: "response.completed", response: { usage } }));
  return await createAgent(api.origin, { provider: { type: "openai" }, agent: { model: `p/${id}`, ...agent } }).step();
}

test("a listed model has its window, an output limit that suits it, and an estimated cost", async () => {
  expect(await step("gpt-4")).toMatchObject({
    limits: { contextWindow: 8192, windowSource: "catalogue", maxOutputTokens: 2048 },
    usage: { cost: expect.closeTo(0.036), estimated: true },
  });
});

test("the owner's window and the provider's own cost win over the catalogue", async () => {
  const { limits, usage } = await step("gpt-4", { ...TOKENS, cost: 7 }, { context_window: 9000 });
  expect([limits.contextWindow, usage]).toEqual([9000, { ...TOKENS, cost: 7 }]);
});

test("a model that is not listed answers, with an assumed window and no cost", async () => {
  const { message, limits, usage } = await step("not-listed-yet");
  expect([message.text, limits.windowSource, usage]).toEqual(["hi", "assumed", TOKENS]);
});

test("a reply that reports no tokens is not said to be free", async () => {
  expect((await step("gpt-4", {})).usage).toEqual({});
});

test.each([
  ["https://openrouter.ai/api/v1", "openrouter"],
  ["https://me:pass@api.deepseek.com/anthropic", "deepseek"],
  ["https://gateway.invalid/v1", undefined],
])("the address %s is looked up, without a request, as the vendor %p", async (baseUrl, vendor) => {
  expect(await findVendorByAddress({ provider: { baseUrl } })).toBe(vendor);
});

test.each([
  [{ input_tokens: 3e4, cached_tokens: 1e4, cache_write_tokens: 1e4 }, 0.01 + 0.001 + 0.0125],
  [{ input_tokens: 1e4, cached_tokens: 2e4 }, 0.01 + 0.002],
])("the cached parts of %j have their own prices", async (usage, cost) => {
  expect((await lookUpModel("anthropic", { modelId: "claude-haiku-4-5" }, usage)).cost).toBeCloseTo(cost, 6);
});

test("a step of a model on this machine does not load the catalogue", async () => {
  const script = `
    const { createAgent, startProvider } = await import(${JSON.stringify(`${import.meta.dir}/support.ts`)});
    using api = startProvider(() => Response.json({ choices: [{ message: { content: "hi" }, finish_reason: "stop" }], usage: { prompt_tokens: 9 } }));
    for (const type of ["openai-compatible", "openai"]) {
      await createAgent(api.origin, { provider: { type } }).step();
      console.log(Object.keys(require.cache).some((path) => path.includes("genai-prices")));
    }`;
  expect(await Bun.$`${process.execPath} --eval ${script}`.env({}).quiet().text()).toBe("false\ntrue\n");
});
