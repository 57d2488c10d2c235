import { expect, test } from "bun:test";
import { chmodSync, existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../src/base/files.ts";
import { launchServer } from "../../src/clients/launch.ts";
import { createToken, readToken } from "../../src/policy/tokens.ts";
import { listTokenNames } from "../../src/store/token-files.ts";
import { createSite } from "../support/site.ts";

test.concurrent("a printed entry masks the token, outwaits a turn, and carries its client's flags", async () => {
  await using site = createSite({ config: { limits: { turn_seconds: 99.5 } } });
  const { stdout, stderr } = await site.cli("mcp", "config", "gemini");
  const { args, env, timeout } = JSON.parse(stdout).mcpServers.openprogram;
  expect(args.slice(-3)).toEqual(["serve", "--client", "gemini"]);
  expect(env).toEqual({ OPENPROGRAM_MCP_TOKEN: "<token>", OPENPROGRAM_HOME: site.home.directory });
  expect(timeout).toBe(160_000);
  expect(stderr).toContain("--show-token");
  expect(existsSync(join(site.root, ".gemini"))).toBe(false);
});

test.concurrent("the generic entry works with no PATH", async () => {
  await using site = createSite();
  const entry = JSON.parse((await site.cli("mcp", "config", "generic", "--show-token")).stdout);
  await using server = await launchServer({ ...entry, env: { HOME: site.root, PATH: "", ...entry.env } });
  expect(await server.call("sessions_list")).toEqual([]);
});

test.concurrent("an install is never led into the working directory, and drops a state directory that no longer holds", async () => {
  await using site = createSite();
  site.env.CODEX_HOME = "repository";
  const variables = () =>
    Bun.TOML.parse(readFileSync(join(site.root, ".codex/config.toml"), "utf8")).mcp_servers.openprogram.env;
  const { stdout } = await site.cli("mcp", "config", "codex", "--install");
  const token = readToken(site.home, "codex");
  expect(stdout).not.toContain(token);
  expect(variables()).toEqual({ OPENPROGRAM_MCP_TOKEN: token, OPENPROGRAM_HOME: site.home.directory });

  renameSync(site.home.directory, join(site.root, ".openprogram-mcp"));
  delete site.env.OPENPROGRAM_HOME;
  await site.cli("mcp", "config", "codex", "--install");
  expect(variables()).toEqual({ OPENPROGRAM_MCP_TOKEN: token });
});

test.concurrent("a renewal keeps the owner's flags and a longer timeout, and doctor notes one that is too short", async () => {
  await using site = createSite();
  const file = join(site.root, ".gemini/settings.json");
  const openprogram = {
    command: "/gone",
    args: ["mcp", "serve", "--lenient", "--result-bytes", "36000"],
    timeout: 5_000_000,
  };
  writePrivateFile(file, JSON.stringify({ mcpServers: { openprogram } }));
  await site.cli("mcp", "config", "gemini", "--install");
  const { args, timeout } = JSON.parse(readFileSync(file, "utf8")).mcpServers.openprogram;
  expect([args.slice(-6).join(" "), timeout]).toEqual([
    "serve --client gemini --lenient --result-bytes 36000",
    5_000_000,
  ]);

  site.configure({ limits: { turn_seconds: 6000 } });
  chmodSync(site.home.config, 0o644);
  expect((await site.cli("doctor")).stdout).toMatch(/^! privacy .*chmod.*^! client .*timeout/ms);
});

test.concurrent("init leaves an entry its token, --install gives it one of its own name, and --remove revokes only that", async () => {
  await using site = createSite();
  const file = join(site.root, ".cursor/mcp.json");
  const readServers = () => JSON.parse(readFileSync(file, "utf8")).mcpServers;
  const env = { OPENPROGRAM_MCP_TOKEN: createToken(site.home, "work") };
  writePrivateFile(file, JSON.stringify({ mcpServers: { theirs: {}, openprogram: { env } } }));
  expect((await site.cli("init", "--client", "cursor")).stdout).toMatch(/token work.*mcp config cursor --install/);
  expect(readServers().openprogram.env).toMatchObject(env);

  await site.cli("mcp", "config", "cursor", "--install");
  expect(readServers().openprogram.env.OPENPROGRAM_MCP_TOKEN).toBe(readToken(site.home, "cursor"));
  expect((await site.cli("mcp", "config", "cursor", "--remove")).code).toBe(0);
  expect([readServers(), listTokenNames(site.home)]).toEqual([{ theirs: {} }, ["default", "work"]]);
  expect(readdirSync(join(site.root, ".cursor"))).toEqual(["mcp.json"]);
  expect(readFileSync(join(site.home.directory, "client-settings/cursor/mcp.json"), "utf8")).toContain("openprogram");
});

test.concurrent("a backup that lies beside a client's settings, with its tokens, moves into the state directory", async () => {
  await using site = createSite();
  writePrivateFile(join(site.root, ".cursor/mcp.json.openprogram-backup"), site.token);
  expect((await site.cli("doctor")).stdout).toMatch(/^! privacy .*mcp\.json\.openprogram-backup/m);
  const { stdout } = await site.cli("mcp", "config", "cursor", "--remove");
  const kept = join(site.home.directory, "client-settings/cursor/mcp.json.openprogram-backup");
  expect([readdirSync(join(site.root, ".cursor")), readFileSync(kept, "utf8")]).toEqual([[], site.token]);
  expect(stdout).toMatch(/There is no entry.*openprogram-backup/s);
});

test.concurrent("--remove ends a client's access even if its file cannot be edited", async () => {
  await using site = createSite();
  createToken(site.home, "cursor");
  writePrivateFile(join(site.root, ".cursor/mcp.json"), "{");
  const { code, stderr } = await site.cli("mcp", "config", "cursor", "--remove");
  expect([code, listTokenNames(site.home)]).toEqual([1, ["default"]]);
  expect(stderr).toMatch(/line 1.*is revoked/s);
});
