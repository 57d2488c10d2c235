import { expect, test } from "bun:test";
import { checkAgent } from "../../src/cli/commands/doctor/agents.ts";
import { loadConfig } from "../../src/config/load.ts";
import { openStore } from "../../src/store/database.ts";
import { startProvider } from "../models/support.ts";
import { createSite } from "../support/site.ts";

const OLLAMA = {
  "/api/version": { version: "0.24.0" },
  "/api/ps": { models: [{ name: "gpt-4o:latest", context_length: 4096 }] },
  "/api/show": { model_info: { "general.architecture": "x", "x.context_length": 32_768 } },
};
const LLAMA_CPP = { "/props": { default_generation_settings: { n_ctx: 6144 } } };
const answering = { call: async () => ({ failed: false, text: "Hello" }) };

test.each([
  ["Ollama", "openai-compatible", undefined, "note", "4,096 tokens, from its server", OLLAMA],
  ["Ollama", "openai-compatible", 4096, "ok", "4,096 tokens, from context_window", OLLAMA],
  ["Ollama", "ollama", undefined, "note", "only 4096 tokens", OLLAMA],
  ["Ollama", "ollama", 16_000, "ok", "answers", OLLAMA],
  ["Ollama", "ollama", 64_000, "note", "only 32768 tokens", OLLAMA],
  ["llama.cpp", "openai-compatible", 16_000, "note", "agents.main.context_window 6144", LLAMA_CPP],
  ["llama.cpp", "openai-compatible", 6144, "ok", "answers", LLAMA_CPP],
  [
    "Another server",
    "openai-compatible",
    undefined,
    "ok",
    "128,000 tokens, assumed",
    { "/api/version": { version: "1" } },
  ],
  ["Another server", "openai-compatible", undefined, "ok", "Price: not listed", {}],
  ["A vendor", "openai", undefined, "ok", "128,000 tokens, from the catalogue.\nPrice: $2.5 in and $10 out", {}],
])("%s as %s with the window %p is %p: %s", async (_name, type, context_window, mark, words, paths) => {
  using api = startProvider(({ path }) => paths[path] && Response.json(paths[path]));
  const providers = { p: { type, base_url: `${api.origin}/v1` } };
  await using site = createSite({ config: { providers, agents: { main: { model: "p/gpt-4o", context_window } } } });
  const store = await openStore(site.home);
  const finding = await checkAgent(loadConfig(site.home), store, answering, "main").finally(store.close);
  expect(finding).toEqual([mark, "agent", expect.stringContaining(words)]);
});
