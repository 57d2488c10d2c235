import { expect, test } from "bun:test";
import { parseConfig } from "../../src/config/load.ts";
import { PROVIDER_TYPES } from "../../src/config/schema.ts";
import { findAgent } from "../../src/models/agents.ts";
import { createSession } from "../../src/store/sessions.ts";
import { reject } from "../support/model.ts";
import { createSite } from "../support/site.ts";

const KEYS = {
  ANTHROPIC_API_KEY: "ambient-anthropic",
  OPENAI_API_KEY: "ambient-openai",
  GEMINI_API_KEY: "ambient-gemini",
  GOOGLE_GENERATIVE_AI_API_KEY: "ambient-other",
  OPENROUTER_API_KEY: "ambient-openrouter",
  MY_KEY: "ambient-mine",
};

test("a key comes from the environment only by a built-in name or by api_key_env", async () => {
  const cases = [
    ["anthropic", {}, "ambient-anthropic"],
    ["openai", {}, "ambient-openai"],
    ["google", {}, "ambient-gemini"],
    ["openrouter", {}, "ambient-openrouter"],
    ["ollama", { type: "openai-compatible" }],
    ["named", { type: "openai", api_key_env: "MY_KEY" }, "ambient-mine"],
    ...["anthropic", "openai", "google", "openai-compatible"].map((type) => [`my-${type}`, { type }]),
  ];
  await using site = createSite();
  site.configure({
    providers: Object.fromEntries(cases.map(([name, entry]) => [name, { ...entry, base_url: site.model.url }])),
    agents: Object.fromEntries(cases.map(([name]) => [name, { model: `${name}/model` }])),
  });
  site.model.otherwise = reject(401);
  const sessions = await site.withStore((store) =>
    cases.map(([agent]) => createSession(store, { agent, source: "cli" })),
  );
  const peer = site.launch({ variables: KEYS });
  await peer.initialize();
  for (const { id } of sessions) await peer.prompt("go", id);
  expect(
    site.model.requests.map(({ headers }) =>
      JSON.stringify(headers)
        .match(/ambient-\w+/g)
        ?.join(),
    ),
  ).toEqual(cases.map(([, , key]) => key));
});

test.each([
  [{ api_key_env: "NO_SUCH_VARIABLE" }, "NO_SUCH_VARIABLE does not reach the server"],
  [{ api_key: "sk-pasted\u200b-key" }, "holds a character that no key has"],
  [{ base_url: undefined }, "providers.local.base_url"],
])("a provider with %j fails before any request", async (entry, cause) => {
  await using site = createSite();
  site.configure({ providers: { local: { base_url: site.model.url, ...entry } } });
  expect(await (await site.embed()).prompt("go")).toMatchObject({ failed: true, text: expect.stringContaining(cause) });
  expect(site.model.requests).toEqual([]);
});

test("each session keeps its agent's model and instructions", async () => {
  const agents = { main: { model: "local/plain" }, poet: { model: "local/org/fancy", instructions: "Rhyme." } };
  await using site = createSite({ config: { agents } });
  const [poet, gone] = await site.withStore((store) =>
    ["poet", "gone"].map((agent) => createSession(store, { agent, source: "cli" }).id),
  );
  const peer = await site.embed();
  await peer.prompt("one", poet);
  await peer.prompt("two");
  expect(site.model.requests).toMatchObject([
    { model: "org/fancy", messages: [{ role: "system", content: "Rhyme." }, { content: "one" }] },
    { model: "plain", messages: [{ content: "two" }] },
  ]);
  expect(await peer.prompt("three", gone)).toMatchObject({
    failed: true,
    text: expect.stringMatching(/added after the server started, restart.*agents\.gone\.model/),
  });
});

test("every agent in the configs of docs/models.md can be asked", async () => {
  const page = await Bun.file(new URL("../../docs/models.md", import.meta.url)).text();
  const configs = [...page.matchAll(/```jsonc\n(.*?)```/gs)].map(([, text]) => parseConfig(text, "models.md"));
  const agents = configs.flatMap((config) => Object.keys(config.agents).map((name) => findAgent(config, name)));
  expect(new Set(agents.map((agent) => agent.provider?.type))).toEqual(new Set(PROVIDER_TYPES));
});
