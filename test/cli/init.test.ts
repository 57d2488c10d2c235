import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../src/base/files.ts";
import { computeChanges } from "../../src/cli/commands/init/choices.ts";
import { dispatch } from "../../src/cli/dispatch.ts";
import { loadConfig, parseConfig } from "../../src/config/load.ts";
import { listSessions } from "../../src/store/sessions.ts";
import { TOOL_GROUPS } from "../../src/tools/tool-groups.ts";
import { reject } from "../support/model.ts";
import { API_KEY, createSite, OPENPROGRAM } from "../support/site.ts";

function bareSite() {
  const site = createSite();
  rmSync(site.home.directory, { recursive: true });
  site.env.OPENROUTER_API_KEY = API_KEY;
  return site;
}

test.concurrent("one command leads from nothing to an answer and an entry, with the key of the owner's shell", async () => {
  await using site = bareSite();
  const flags = ["--model", "openrouter/a/b", "--base-url", site.model.url, "--expose", "memory", "--client", "cursor"];
  const { code, stdout, stderr } = await site.cli("init", "--try", ...flags);
  expect(code).toBe(0);
  expect(stdout).toContain("echo: Say hello");
  expect(site.model.requests.map(({ model, headers }) => [model, headers.get("authorization")])).toEqual([
    ["a/b", `Bearer ${API_KEY}`],
  ]);
  const token = readFileSync(site.home.token, "utf8").trim();
  expect(readFileSync(join(site.root, ".cursor/mcp.json"), "utf8")).toContain(token);
  for (const secret of [token, API_KEY]) expect(stdout + stderr).not.toContain(secret);
  expect(statSync(site.home.config).mode & 0o777).toBe(0o600);
  expect(loadConfig(site.home).mcp_server.exposed_tools).toEqual(TOOL_GROUPS.memory);
  expect(await site.withStore((store) => listSessions(store, 1))).toEqual([]);
});

test.concurrent("a repeat changes nothing and asks no model, and one client's broken file does not stop the next", async () => {
  await using site = createSite();
  const state = () => [site.home.token, site.home.config].map((path) => readFileSync(path, "utf8"));
  const before = state();
  writePrivateFile(join(site.root, ".cursor/mcp.json"), "{");
  const { code, stdout } = await site.cli("init", "--model", "local/test", "--client", "cursor", "--client", "gemini");
  expect([code, state(), site.model.requests]).toEqual([1, before, []]);
  expect(stdout).toMatch(/✗ cursor .*line 1[\s\S]*✓ gemini/);
});

test.concurrent("a model that fails neither undoes nor hides the set-up", async () => {
  await using site = createSite();
  site.model.script(reject(401));
  const { code, stdout } = await site.cli("init", "--try");
  expect(code).toBe(0);
  expect(stdout).toMatch(/providers\.local\.api_key[\s\S]*"<token>"[\s\S]*--show-token/);
});

test.concurrent("on a terminal it asks, and Enter alone picks no model, tool or client", async () => {
  await using site = bareSite();
  const questions = ["Whose model", "shared memory?", "which clients"];
  let screen = "";
  const data = (terminal, bytes) => {
    screen += Buffer.from(bytes);
    if (questions[0] && screen.includes(questions[0])) questions.shift() && terminal.write("\r");
  };
  const child = Bun.spawn([...OPENPROGRAM, "init"], { env: site.env, terminal: { cols: 120, rows: 40, data } });
  expect([await child.exited, questions]).toEqual([0, []]);
  child.terminal.close();
  expect([site.home.token, site.home.config].map(existsSync)).toEqual([true, false]);
});

test.each([
  ["init --model qwen3"],
  ["init --model a/b --base-url localhost:8080"],
  ["init --expose everything"],
  ["init --client emacs"],
  ["mcp config emacs"],
  ["mcp config generic --install"],
])("`%s` is wrong usage", async (line) => {
  expect(await dispatch(line.split(" "))).toBe(2);
});

const changes = (config, choices) =>
  Object.fromEntries(
    computeChanges(parseConfig(JSON.stringify(config), ""), choices).map(({ path, value }) => [path.join("."), value]),
  );

test("a new provider needs an address, and is then OpenAI-compatible", () => {
  expect(() => changes({}, { model: "mine/m" })).toThrow("--base-url");
  expect(() => changes({}, { baseUrl: "http://127.0.0.1:1" })).toThrow("--model");
  expect(changes({}, { model: "mine/m", baseUrl: "http://127.0.0.1:1" })).toEqual({
    "providers.mine.type": "openai-compatible",
    "providers.mine.base_url": "http://127.0.0.1:1",
    "agents.main.model": "mine/m",
  });
});

test("a key in the environment is stored, unless the owner declines or has stored one", () => {
  const agents = { main: { model: "mine/m" } };
  const config = (entry) => ({ agents, providers: { mine: { api_key_env: "PATH", ...entry } } });
  expect(changes(config({}), {})).toEqual({ "providers.mine.api_key": process.env.PATH });
  expect(changes(config({}), { key: false })).toEqual({});
  expect(changes(config({ api_key: "stored" }), {})).toEqual({});
});

test("the memory joins the tools that are exposed already", () => {
  const config = { mcp_server: { exposed_tools: ["ticket", "memory_append"] } };
  expect(changes(config, { memory: true })).toEqual({ "mcp_server.exposed_tools": ["ticket", ...TOOL_GROUPS.memory] });
});
