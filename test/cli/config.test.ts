import { expect, test } from "bun:test";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { loadConfig } from "../../src/config/load.ts";
import { ownerOf } from "../support/owner.ts";
import { API_KEY, createSite, OPENPROGRAM } from "../support/site.ts";

const fileOf = (site) => readFileSync(site.home.config, "utf8");

test("set takes JSON or a bare string, as the key needs", async () => {
  await using site = createSite({ config: { mcp_servers: { docs: { command: "x" } } } });
  const owner = ownerOf(site);
  await owner.ok("config", "set", "limits.turn_steps", "9");
  await owner.ok("config", "set", "mcp_servers.docs.env.PORT", "8080");
  await owner.ok("config", "set", "permissions.deny", '["a*"]');
  await owner.ok("config", "set", "agents.main.instructions", "// Be brief.");
  await owner.ok("config", "set", 'agents."v1.2".model', "local/big");
  expect(loadConfig(site.home)).toMatchObject({
    limits: { turn_steps: 9 },
    mcp_servers: { docs: { env: { PORT: "8080" } } },
    permissions: { deny: ["a*"] },
    agents: { main: { instructions: "// Be brief." }, "v1.2": { model: "local/big" } },
  });
  expect(await owner.json("config", "get", 'agents."v1.2".model')).toBe("local/big");
  expect(await owner.ok("config", "path")).toBe(site.home.config);
});

test("set reads - from stdin, and makes the state directory", async () => {
  await using site = createSite();
  rmSync(site.home.directory, { recursive: true });
  const argv = [...OPENPROGRAM, "config", "set", "providers.p.api_key", "-"];
  const child = Bun.spawn(argv, { env: site.env, stdin: new Blob(["sk-piped\n"]) });
  expect(await child.stdout.text()).not.toContain("sk-piped");
  expect(loadConfig(site.home).providers.p.api_key).toBe("sk-piped");
});

test.each([
  [1, "limits.turn_steps", "many", "must be a number"],
  [1, "limits.turn_steps", "-1", "must be at least 1"],
  [1, "agents.main.instructions", "null", "must be a string"],
  [1, "limit.turn_steps", "1", "limit is not a known key"],
  [1, "permissions.deny", "bash", "must be a list of strings"],
  [1, "mcp_servers.new.args", "[]", "command is required"],
  [1, "agents.main.model.deep", "1", "holds no object"],
  [1, "agents.constructor.model", "a/b", "cannot be used as a name"],
  [1, "providers.local", '{"api_key": "[redacted]"}', "would replace a secret"],
  [2, "limits..turn_steps", "1", "names joined by dots"],
])("set exits %i for %s %s and leaves the file alone", async (code, key, value, complaint) => {
  await using site = createSite();
  const before = fileOf(site);
  expect(await ownerOf(site).fails(code, "config", "set", key, value)).toContain(complaint);
  expect(fileOf(site)).toBe(before);
});

test("a config with several faults is mended one by one, and takes no other change until then", async () => {
  await using site = createSite({ config: { limits: { turn_steps: "9" }, typo: 1, slip: 2 } });
  const owner = ownerOf(site);
  expect(await owner.fails(1, "config", "set", "limits.tool_seconds", "5")).toContain("limits.turn_steps");
  expect(await owner.fails(1, "config", "set", "limits.turn_steps", "0")).toContain("at least 1");
  const mended = (next) => ({ code: 0, stderr: expect.stringContaining(`another problem: ${next}`) });
  expect(await owner.run("config", "set", "limits.turn_steps", "9")).toMatchObject(mended("typo"));
  expect(await owner.run("config", "unset", "typo")).toMatchObject(mended("slip"));
  await owner.ok("config", "unset", "slip");
  expect(await owner.json("config", "get", "limits.turn_steps")).toBe(9);
});

test("a file with a syntax error is never rewritten", async () => {
  await using site = createSite();
  writeFileSync(site.home.config, '{\n"limits" {}}');
  expect(await ownerOf(site).fails(1, "config", "set", "limits.turn_steps", "9")).toContain("line 2");
  expect(fileOf(site)).toBe('{\n"limits" {}}');
});

test("a UTF-16 file of comments alone keeps them, and unset brings a default back", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  writeFileSync(site.home.config, Buffer.from("\ufeff// café", "utf16le"));
  await owner.ok("config", "set", "limits.turn_steps", "9");
  expect(fileOf(site)).toBe('// café\n{\n  "limits": {\n    "turn_steps": 9\n  }\n}\n');
  await owner.ok("config", "unset", "limits.turn_steps");
  expect(await owner.json("config", "get", "limits.turn_steps")).toBe(25);
  expect(await owner.fails(1, "config", "unset", "limits.turn_steps")).toContain("nothing was removed");
  expect(await owner.fails(1, "config", "get", "limits.toString")).toContain("is not set");
});

test("get masks keys, credentials in addresses and mounts' variables, at any depth", async () => {
  await using site = createSite({
    config: {
      providers: { local: { api_key: API_KEY, base_url: "http://me:sk-test-a@127.0.0.1:1/v1?key=sk-test-b" } },
      mcp_servers: { docs: { command: "x", env: { TOKEN: "sk-test-c" } } },
    },
  });
  const owner = ownerOf(site);
  expect(await owner.ok("config", "get")).not.toContain("sk-test");
  expect(await owner.json("config", "get", "providers.local.api_key")).toBe("[redacted]");
  expect(await owner.json("config", "get", "providers.local.base_url")).toContain("127.0.0.1:1/v1");
  expect(await owner.json("config", "get", "mcp_servers.docs.env")).toEqual({ TOKEN: "[redacted]" });
});

test("edits that are made at once are all kept", async () => {
  await using site = createSite();
  const rules = ["deny", "ask", "allow"];
  await Promise.all(rules.map((rule) => site.cli("config", "set", `permissions.${rule}`, `["${rule}"]`)));
  expect(await ownerOf(site).json("config", "get", "permissions")).toEqual({
    deny: ["deny"],
    ask: ["ask"],
    allow: ["allow"],
  });
});

test("a list has no keys, and a sentence that starts with a quotation is kept whole", async () => {
  await using site = createSite({ expose: ["memory_get"] });
  const owner = ownerOf(site);
  await owner.fails(1, "config", "unset", "mcp_server.exposed_tools.0");
  await owner.ok("config", "set", "agents.main.instructions", '"Be brief" // always');
  expect(await owner.json("config", "get", "agents.main.instructions")).toBe('"Be brief" // always');
});
