import { expect, test } from "bun:test";
import { chmodSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../src/base/files.ts";
import { buildLaunch } from "../../src/clients/entry.ts";
import { createToken, revokeToken } from "../../src/policy/tokens.ts";
import { createSession, hideSession, listSessions } from "../../src/store/sessions.ts";
import { createSite, tool } from "../support/site.ts";

const REMOTE = { command: process.execPath, args: [join(import.meta.dir, "../support/remote-server.ts")] };

function writeEntry(site, file: string, overrides = {}) {
  const env = { OPENPROGRAM_MCP_TOKEN: site.token, OPENPROGRAM_HOME: site.home.directory, ...overrides.env };
  const openprogram = { ...buildLaunch(site.home, site.token), ...overrides, env };
  writePrivateFile(join(site.root, file), JSON.stringify({ mcpServers: { openprogram } }));
}

const marked = (stdout: string, mark: string) => stdout.split("\n").filter((line) => line.startsWith(mark));

test.concurrent("a sound installation passes, and keeps no session of the trial", async () => {
  await using site = createSite({ expose: ["memory_get"] });
  // By a path of its own, as a Bun that runs through npx lies in a cache, and doctor would say so.
  symlinkSync(process.execPath, join(site.root, "bun"));
  const env = { OPENPROGRAM_MCP_TOKEN: createToken(site.home, "cursor") };
  writeEntry(site, ".cursor/mcp.json", { command: join(site.root, "bun"), env });
  revokeToken(site.home, "default");
  const { code, stdout } = await site.cli("doctor");
  const subjects = marked(stdout, "✓").map((line) => line.split(" ")[1]);
  expect(subjects).toEqual(["token", "config", "database", "server", "tools", "agent", "client"]);
  expect(stdout).toMatch(/^! memory .*words alone/m);
  expect(stdout).toMatch(/with the token cursor.*\n! client .*lacks --client cursor/);
  expect([code, site.model.requests.length]).toEqual([0, 1]);
  expect(await site.withStore((store) => listSessions(store, 1))).toEqual([]);
});

test.concurrent("the token, the config and the database are each judged, though another is broken", async () => {
  await using site = createSite({ config: { limit: {} } });
  chmodSync(site.home.token, 0o644);
  await site.audit();
  // The first pages stay whole, so the file opens.
  writeFileSync(site.home.database, readFileSync(site.home.database).fill(0xff, 4096 * 5, 4096 * 6));
  const { code, stdout } = await site.cli("doctor");
  expect(code).toBe(1);
  expect(marked(stdout, "✗")).toEqual(
    [/chmod 600/, /limit is not a known key/, /damaged/].map((fix) => expect.stringMatching(fix)),
  );
});

test.concurrent("what works only in the owner's shell fails, and every problem names its fix", async () => {
  const tools = {
    shy: `if (!process.env.MY_KEY) throw new Error("no MY_KEY"); ${tool("")("shy")}`,
    writer: tool("", { readOnly: false }),
  };
  await using site = createSite({ tools });
  site.env.MY_KEY = "sk-only-in-the-shell";
  site.configure({
    providers: { local: { base_url: site.model.url, api_key_env: "MY_KEY" } },
    shared_dirs: [join(site.root, "moved")],
    agents: { main: { model: "local/test" }, critic: {} },
    mcp_servers: { dead: { command: "/bin/false" }, remote: { ...REMOTE, tools: { absent: {} } } },
  });
  writeEntry(site, ".cursor/mcp.json", { env: { OPENPROGRAM_MCP_TOKEN: "revoked" } });
  writeEntry(site, ".gemini/settings.json", { command: join(site.root, "bun") });

  const { code, stdout } = await site.cli("doctor");
  expect(code).toBe(1);
  expect(marked(stdout, "✗")).toEqual(
    [
      /moved is not a folder.*shared_dirs/,
      /dead did not list its tools/,
      /mcp remove remote absent/,
      /shy\.ts: no MY_KEY/,
      /writer: .*permissions\.allow/,
      /shy: .*Fix its module/,
      /main: .*MY_KEY.*providers\.local\.api_key/,
      /critic: .*agents\.critic\.model/,
      /Cursor: .*token.*mcp config cursor --install/,
      /Gemini CLI: .*gone.*mcp config gemini --install/,
    ].map((fix) => expect.stringMatching(fix)),
  );
});

test.concurrent("an interrupted deletion is named with its fix", async () => {
  await using site = createSite();
  await site.withStore((store) => hideSession(store, createSession(store, { agent: "main", source: "cli" }).id));
  // Without a token the checks end before the server is started.
  revokeToken(site.home, "default");
  expect((await site.cli("doctor")).stdout).toMatch(/^! database .*interrupted.*memory index/m);
});

test.concurrent("a module that takes the server down is a finding, not a crash of the doctor", async () => {
  await using site = createSite({ tools: { fatal: 'process.kill(process.pid, "SIGKILL");' } });
  const { code, stdout, stderr } = await site.cli("doctor");
  expect([code, stderr]).toEqual([1, ""]);
  expect(marked(stdout, "✗")[0]).toContain("Fix the modules");
});
