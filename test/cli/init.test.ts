import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { OwnerError } from "../../src/base/errors.ts";
import { writePrivateFile } from "../../src/base/files.ts";
import { computeChanges } from "../../src/cli/commands/init/changes.ts";
import { parseChoices } from "../../src/cli/commands/init/choices.ts";
import { describeHome } from "../../src/config/home.ts";
import { loadConfig, parseConfig } from "../../src/config/load.ts";
import { readToken } from "../../src/policy/tokens.ts";
import { listSessions } from "../../src/store/sessions.ts";
import { TOOL_GROUPS } from "../../src/tools/tool.ts";
import { reject } from "../support/model.ts";
import { ownerOf } from "../support/owner.ts";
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
  const token = readToken(site.home, "cursor");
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
  expect(stdout).not.toContain("Restart running clients");
});

test.concurrent("a model that fails makes --try exit 1, but neither undoes nor hides the set-up", async () => {
  await using site = createSite();
  site.model.script(reject(401));
  const { code, stdout } = await site.cli("init", "--try");
  expect(code).toBe(1);
  expect(stdout).toMatch(/providers\.local\.api_key[\s\S]*"<token>"[\s\S]*--show-token/);
});

const [UP, ENTER] = ["\x1b[A", "\r"];

/** Runs init on a terminal, types each answer once its question is shown, and returns the screen. */
async function answerQuestions(site, flags: string[], script: string[][]) {
  let screen = "";
  const data = (terminal, bytes) => {
    screen += Buffer.from(bytes);
    if (script[0] && screen.includes(script[0][0])) terminal.write(script.shift()[1]);
  };
  const terminal = { cols: 120, rows: 40, data };
  const child = Bun.spawn([...OPENPROGRAM, "init", ...flags], { env: site.env, terminal });
  expect([await child.exited, script]).toEqual([0, []]);
  child.terminal.close();
  return screen;
}

test.concurrent("Enter alone shares and exposes nothing more in an installation that stands", async () => {
  await using site = createSite();
  const before = readFileSync(site.home.config, "utf8");
  const script = ["second model", "Share a folder", "Which tools"].map((question) => [question, ENTER]);
  await answerQuestions(site, ["--client", "generic"], script);
  expect(readFileSync(site.home.config, "utf8")).toBe(before);
});

test.concurrent("on a terminal it offers a second model, a folder, all tools and the hook, and Enter alone does not get past the clients", async () => {
  await using site = createSite();
  mkdirSync(join(site.root, "code"));
  const script = [
    ["second model", UP + UP + ENTER],
    ["model's id", `large${ENTER}`],
    ["ask it by", `critic${ENTER}`],
    ["Share a folder", `~${ENTER}`],
    ["home", `/code${ENTER}`],
    ["Which tools", ENTER],
    ["which clients", ENTER],
    ["at least one", `${UP}${UP}${UP} ${ENTER}`],
    ["Add a hook", "y"],
  ];
  const screen = await answerQuestions(site, [], script);
  const { agents, mcp_server, shared_dirs } = loadConfig(site.home);
  expect([agents.critic.model, mcp_server.exposed_tools]).toEqual(["local/large", TOOL_GROUPS.all]);
  expect(shared_dirs).toEqual([join(site.root, "code")]);
  expect(screen).toMatch(/lines that were removed.*The hook is in .*\.gemini.*Restart running clients/s);
});

test.each([
  ["init --model qwen3"],
  ["init --model a/b --base-url localhost:8080"],
  ["init --agent critic"],
  ["init --agent critic=large"],
  ["init --agent =ollama/m"],
  ["init --model ollama/a --agent main=ollama/b"],
  ["mcp config cursor --install --remove"],
  ["init --expose everything"],
  ["init --client emacs"],
  ["mcp config emacs"],
  ["mcp config cursor --install --hook"],
  ["mcp config codex --hook"],
  ["mcp config generic --install"],
])("`%s` is wrong usage", async (line) => {
  await using site = createSite();
  await ownerOf(site).fails(2, ...line.split(" "));
});

const NOWHERE = describeHome("/nowhere");
const ADDRESS = "http://127.0.0.1:1";

/** The changes that these flags and this environment make to a config, by dotted key. */
function changes(settings, flags, env = {}, answers = {}) {
  const config = parseConfig(JSON.stringify(settings), "");
  const choices = { ...parseChoices(NOWHERE, config, flags), ...answers };
  return Object.fromEntries(
    computeChanges(NOWHERE, config, choices, env).map(({ path, value }) => [path.join("."), value]),
  );
}

test("a new provider needs an address, and is then OpenAI-compatible", () => {
  expect(() => changes({}, { model: "mine/m" })).toThrow("--base-url");
  expect(() => changes({}, { agent: ["critic=mine/m"] })).toThrow("--base-url");
  expect(() => changes({}, { "base-url": ADDRESS })).toThrow("--model");
  expect(changes({}, { model: "mine/m", agent: ["critic=mine/a/b"], "base-url": ADDRESS })).toEqual({
    "providers.mine.type": "openai-compatible",
    "providers.mine.base_url": ADDRESS,
    "agents.main.model": "mine/m",
    "agents.critic.model": "mine/a/b",
  });
});

test("an address that comes with --agent never redirects the provider of main", () => {
  const config = { agents: { main: { model: "openai/m" } } };
  const made = changes(config, { agent: ["critic=mine/m"], "base-url": ADDRESS });
  expect(Object.keys(made)).toEqual(["providers.mine.type", "providers.mine.base_url", "agents.critic.model"]);
  expect(() => changes(config, { agent: ["a=mine/m", "b=yours/m"], "base-url": ADDRESS })).toThrow("one provider");
});

test("each model's key in the environment is stored, unless the owner declines or has stored one", () => {
  const agents = { main: { model: "openai/m" }, critic: { model: "google/m" } };
  const flags = { agent: ["critic=google/m"] };
  const env = { OPENAI_API_KEY: "one", GEMINI_API_KEY: "two", ANTHROPIC_API_KEY: "unused" };
  expect(changes({ agents }, flags, env)).toEqual({
    "providers.openai.api_key": "one",
    "providers.google.api_key": "two",
  });
  const providers = { openai: { api_key: "stored" } };
  expect(changes({ agents, providers }, flags, env, { keys: new Map([["google", false]]) })).toEqual({});
});

test.each([
  ["openai", "OPENAI", `${ADDRESS}/v1/`, `${ADDRESS}/v1`],
  ["anthropic", "ANTHROPIC", `${ADDRESS}/relay/`, `${ADDRESS}/relay/v1`],
  ["anthropic", "ANTHROPIC", `${ADDRESS}/v1`, `${ADDRESS}/v1`],
])("the key of %s is copied with the address in %s_BASE_URL, %s", (name, vendor, given, stored) => {
  const env = { [`${vendor}_API_KEY`]: "one", [`${vendor}_BASE_URL`]: given };
  expect(changes({ agents: { main: { model: `${name}/m` } } }, {}, env)).toEqual({
    [`providers.${name}.base_url`]: stored,
    [`providers.${name}.api_key`]: "one",
  });
});

test("a key in the environment never goes to another address, and an address there never moves a stored key", () => {
  const agents = { main: { model: "openai/m" } };
  const env = { OPENAI_API_KEY: "one", OPENAI_BASE_URL: ADDRESS };
  const other = "http://127.0.0.1:2";
  expect(changes({ agents, providers: { openai: { base_url: other } } }, {}, env)).toEqual({});
  expect(changes({ agents, providers: { openai: { api_key: "stored" } } }, {}, env)).toEqual({});
  expect(changes({ agents, providers: { openai: { headers: { "X-Key": "stored" } } } }, {}, env)).toEqual({});
  expect(changes({ agents }, {}, { ...env, OPENAI_BASE_URL: "gateway" })).toEqual({});
  expect(changes({ agents }, { model: "openai/m", "base-url": other }, env)).toEqual({
    "providers.openai.base_url": other,
  });
});

test("--base-url never moves a provider that has a key, or that an unnamed agent uses", () => {
  const agents = { main: { model: "mine/m" } };
  const move = (mine, flags) =>
    changes(
      { agents, providers: { mine: { base_url: "http://127.0.0.1:2", ...mine } } },
      { "base-url": ADDRESS, ...flags },
    );
  for (const key of [{ api_key: "one" }, { api_key_env: "MY_KEY" }, { headers: { "X-Key": "one" } }])
    expect(() => move(key, { model: "mine/m" })).toThrow("has a stored key");
  expect(() => move({}, { agent: ["critic=mine/m"] })).toThrow("serves the agent main");
  expect(move({}, { model: "mine/m" })).toEqual({ "providers.mine.base_url": ADDRESS });
  expect(move({ api_key: "one", base_url: ADDRESS }, { model: "mine/m" })).toEqual({});
});

test("NO_PROXY is copied only beside the proxy that it belongs to", () => {
  const env = { HTTPS_PROXY: ADDRESS, NO_PROXY: ".corp.invalid" };
  expect(changes({}, {}, env)).toEqual({ "network.proxy": ADDRESS, "network.no_proxy": ".corp.invalid" });
  expect(changes({ network: { proxy: ADDRESS } }, {}, env)).toEqual({ "network.no_proxy": ".corp.invalid" });
  expect(changes({ network: { proxy: "http://127.0.0.1:2" } }, {}, env)).toEqual({});
});

test("a usable proxy and certificate file are copied from the environment, but never over stored ones", () => {
  const env = { HTTPS_PROXY: "127.0.0.1:1", NODE_EXTRA_CA_CERTS: import.meta.path };
  expect(changes({}, {}, env)).toEqual({ "network.proxy": ADDRESS, "network.ca_file": import.meta.path });
  expect(changes({ network: { proxy: "http://127.0.0.1:2", ca_file: "/ca.pem" } }, {}, env)).toEqual({});
  expect(changes({}, {}, { HTTPS_PROXY: "socks5://127.0.0.1:1", NODE_EXTRA_CA_CERTS: "/nowhere" })).toEqual({});
});

test("a group joins the tools that are exposed already", () => {
  const config = { mcp_server: { exposed_tools: ["ticket", "memory_append"] } };
  expect(changes(config, { expose: ["memory", "agents"] })).toEqual({
    "mcp_server.exposed_tools": ["ticket", ...TOOL_GROUPS.memory, ...TOOL_GROUPS.agents],
  });
});

test.concurrent("--share adds a folder once under any spelling, keeps ~ in the others, and warns", async () => {
  await using site = createSite({ config: { shared_dirs: ["~/old"] } });
  for (const folder of ["old", "new"]) mkdirSync(join(site.root, folder));
  symlinkSync("old", join(site.root, "link"));
  const { stdout } = await site.cli("init", "--share", "new", "--share", "link", "--share", "~/new/");
  expect(stdout).toMatch(/Every client.*can read these files.*Restart running clients/s);
  expect(JSON.parse(readFileSync(site.home.config, "utf8"))).toMatchObject({
    shared_dirs: ["~/old", join(site.root, "new")],
    mcp_server: { exposed_tools: TOOL_GROUPS.files },
  });
});

test("--share refuses the home directory, the state directory, a file and a missing or empty path", async () => {
  await using site = createSite();
  for (const folder of ["~", "/", site.home.directory, import.meta.path, join(site.root, "missing"), ""])
    expect(() => parseChoices(site.home, loadConfig(site.home), { share: [folder] })).toThrow(OwnerError);
});
