import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { listToolStatuses } from "../../src/cli/commands/tools/status.ts";
import { loadConfig, parseConfig } from "../../src/config/load.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite, tool } from "../support/site.ts";

const exposedIn = (site) => loadConfig(site.home).mcp_server.exposed_tools;

test.each([
  [{}, {}, "ALLOWED", null],
  [{}, { mcp_server: {} }, "NOT_EXPOSED", "tools expose t"],
  [{ name: "bash" }, {}, "HARD_CONSTRAINT_DENIED", "reserved"],
  [{ writes: ["path"] }, { permissions: { allow: ["t"] } }, "HARD_CONSTRAINT_DENIED", "working_dirs"],
  [{ capability: undefined }, {}, "AUTHORITY_CAPABILITY_DENIED", "process.exec"],
  [{}, { permissions: { deny: ["*"] } }, "PERMISSION_RULE_DENY", "permissions.deny"],
  [{}, { permissions: { ask: ["*"] } }, "APPROVAL_UNAVAILABLE_NON_INTERACTIVE", "permissions.ask"],
  [{ readOnly: false }, { permissions: { allow: ["a"] } }, "APPROVAL_UNAVAILABLE_NON_INTERACTIVE", "tools allow t"],
])("a tool with %j under %j is %s", (labels, settings, verdict, fix) => {
  const config = parseConfig(JSON.stringify({ mcp_server: { exposed_tools: ["t"] }, ...settings }), "config");
  const subject = { name: "t", source: "tools/t.ts", capability: "reply", readOnly: true, writes: [], ...labels };
  const [status] = listToolStatuses(config, { ...config, stateDirectory: "/state" }, [subject]);
  expect(status).toMatchObject({ verdict, fix: fix && expect.stringContaining(fix) });
});

test("list keeps its JSON clean and exits, whatever modules and mounts do, and leaves no mount running", async () => {
  const mischief = `console.log("noise"); process.stdout.write("noise"); setInterval(() => {}, 1000); Promise.reject("stray");`;
  await using site = createSite({ tools: { noisy: mischief + tool("")("noisy"), broken: "export default {" } });
  const script = `echo $$ > ${site.root}/pid; exec "$0" "$1"`;
  const args = ["-c", script, process.execPath, join(import.meta.dir, "../support/remote-server.ts")];
  site.configure({ mcp_servers: { far: { command: "/bin/sh", args, tools: { mirror: {}, absent: {} } } } });

  const { stdout, stderr, code } = await site.cli("tools", "list", "--json");
  expect(JSON.parse(stdout).filter(({ source }) => source !== "built-in")).toMatchObject([
    { name: "far__mirror", source: "mount far", exposed: false, verdict: "AUTHORITY_CAPABILITY_DENIED" },
    { name: "noisy", source: "tools/noisy.ts", exposed: true, verdict: "ALLOWED" },
    { name: "broken", verdict: "UNKNOWN_TOOL", fix: expect.stringContaining("module") },
    { name: "far__absent", verdict: "UNKNOWN_TOOL", fix: expect.stringContaining("mount") },
  ]);
  expect([code, stderr]).toEqual([0, expect.stringContaining("broken.ts")]);
  const pid = readFileSync(join(site.root, "pid"), "utf8").trim();
  expect(Bun.spawnSync(["ps", "-o", "stat=", "-p", pid]).stdout.toString()).toMatch(/^(Z.*)?\s*$/);
});

test("expose adds names once and in order, or none if one is unknown, and hide takes them away", async () => {
  await using site = createSite({ expose: ["memory_get"] });
  const refused = await site.cli("tools", "expose", "session_read", "memroy");
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("no tool memroy") });
  expect(exposedIn(site)).toEqual(["memory_get"]);

  expect((await site.cli("tools", "expose", "session_read", "memory")).stdout).toMatch(/session_read .* yes +ALLOWED/);
  expect(exposedIn(site)).toEqual(["memory_get", "session_read", "memory_append", "memory_search", "memory_browse"]);

  expect(await ownerOf(site).ok("tools", "hide", "memory", "typo")).toContain("typo was not exposed");
  expect(exposedIn(site)).toEqual(["session_read"]);
});

test("hide takes out a literal `memory` too, which a hand may have written", async () => {
  await using site = createSite({ expose: ["memory", "memory_get"] });
  expect(await ownerOf(site).ok("tools", "hide", "memory")).toContain("No tool is exposed");
});

test("expose and hide know the groups", async () => {
  await using site = createSite({ expose: ["session_read"] });
  expect((await site.cli("tools", "expose", "files")).code).toBe(0);
  expect(exposedIn(site)).toEqual(["session_read", "file_read", "file_search"]);
  await ownerOf(site).ok("tools", "hide", "files");
  expect(exposedIn(site)).toEqual(["session_read"]);
});

test("changes that are made at once all take effect", async () => {
  const writer = tool("", { readOnly: false });
  const mcp_servers = { far: { command: "/bin/false", tools: { a: {}, b: {} } } };
  const expose = ["memory_get", "far__a", "far__b"];
  await using site = createSite({ tools: { one: writer, two: writer }, expose, config: { mcp_servers } });
  await site.audit();
  const lines = ["tools allow one", "tools allow two", "tools hide memory_get", "mcp remove far a", "mcp remove far b"];
  const results = await Promise.all(lines.map((line) => site.cli(...line.split(" "))));
  expect(results.map(({ code }) => code)).toEqual(lines.map(() => 0));
  const { permissions, mcp_servers: left } = loadConfig(site.home);
  expect([exposedIn(site), permissions.allow.sort(), left.far.tools]).toEqual([["one", "two"], ["one", "two"], {}]);
});
