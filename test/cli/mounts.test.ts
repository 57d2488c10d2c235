import { expect, spyOn, test } from "bun:test";
import { join, relative } from "node:path";
import { loadConfig } from "../../src/config/load.ts";
import * as connection from "../../src/tools/mounts/connection.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite } from "../support/site.ts";

const REMOTE = join(import.meta.dir, "../support/remote-server.ts");

test("add shows every page of what a server offers, stores full paths, and grants nothing", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const script = `./${relative(site.root, REMOTE)}`;
  const shown = await owner.ok("mcp", "add", "far", "--env", "KEY=a=b", "--", process.execPath, script, "--flag");
  expect(shown).toMatch(/mirror +-.*afterCancel +-.*mcp grant far/s);
  const mount = { command: process.execPath, args: [REMOTE, "--flag"], tools: {} };
  expect(loadConfig(site.home).mcp_servers).toEqual({ far: { ...mount, env: { KEY: "a=b" } } });
  expect(await owner.json("mcp", "list", "--json")).toEqual([{ name: "far", ...mount, variables: ["KEY"] }]);
});

test.each([
  [2, ["a__b", "true"], "A server's name"],
  [2, ["new", "--env", "SURELY_UNSET", "true"], "NAME=VALUE"],
  [1, ["far", "true"], "mounted already"],
  [1, ["new", "no-such-program"], "There is no program"],
  [1, ["new", "--", "sh", "-c", "echo no licence >&2; exit 3"], "exited with code 3"],
  [1, ["new", "--", "sh", "-c", "echo no licence >&2; exit 3"], "Its stderr:\nno licence"],
])("add exits %i for %j and changes nothing", async (code, args, complaint) => {
  await using site = createSite({ config: { mcp_servers: { far: { command: "x" } } } });
  const before = loadConfig(site.home);
  expect(await ownerOf(site).fails(code, "mcp", "add", ...args)).toContain(complaint);
  expect(loadConfig(site.home)).toEqual(before);
});

test("add names the error of a server that refuses to start, and closes its input before it kills it", async () => {
  await using site = createSite();
  const refusal = JSON.stringify({ jsonrpc: "2.0", id: 0, error: { code: 1, message: "no licence" } });
  const script = ["sh", "-c", 'read -r _; echo "$0"; cat; echo tidied >&2', refusal];
  expect(await ownerOf(site).fails(1, "mcp", "add", "far", "--", ...script)).toMatch(/no licence.*tidied/s);
});

test("a listing that ends with a null cursor is complete", async () => {
  await using site = createSite();
  const started = { protocolVersion: "2025-06-18", capabilities: {}, serverInfo: { name: "far", version: "1" } };
  const listed = { tools: [{ name: "find", inputSchema: {} }], nextCursor: null };
  const replies = [started, listed].map((result, id) => JSON.stringify({ jsonrpc: "2.0", id, result }));
  const script = ["sh", "-c", 'read -r _; echo "$0"; read -r _; read -r _; echo "$1"; cat', ...replies];
  expect(await ownerOf(site).ok("mcp", "add", "far", "--", ...script)).toContain("find");
});

test("add hides the secrets that a failing server repeats", async () => {
  await using site = createSite();
  const script = ["sh", "-c", 'echo "refused $1 and $SHOP_TOKEN" >&2', "--api-key", "orangeladder"];
  const complaint = await ownerOf(site).fails(1, "mcp", "add", "far", "--env", "SHOP_TOKEN=moonboat", "--", ...script);
  expect(complaint).toContain("refused [redacted] and [redacted]");
});

test("add gives up on a server that stays silent", async () => {
  await using site = createSite({ config: { limits: { tool_seconds: 0.02 } } });
  expect(await ownerOf(site).fails(1, "mcp", "add", "mute", "sleep", "60")).toContain("timed out");
});

test("a server of a later protocol revision is named as that, and its command is not blamed", async () => {
  await using site = createSite();
  const error = { code: -32022, message: "Unsupported protocol version", data: { supported: ["2026-07-28"] } };
  const script = ["sh", "-c", 'read -r _; echo "$0"', JSON.stringify({ jsonrpc: "2.0", id: 0, error })];
  const complaint = await ownerOf(site).fails(1, "mcp", "add", "modern", "--", ...script);
  expect(complaint).toContain("speaks only MCP revision 2026-07-28");
  expect(complaint).not.toContain("command");
});

test.each([
  ["add new true", { new: { command: "other" } }, "mounted already"],
  ["grant far find --capability reply", {}, "No server is mounted as far"],
  ["grant far find --capability reply", { far: { command: "other" } }, "was changed"],
])("%s keeps a change that another command made while the server started", async (line, mcp_servers, complaint) => {
  await using site = createSite({ config: { mcp_servers: { far: { command: "x" } } } });
  using _listing = spyOn(connection, "listRemoteTools").mockImplementation(async () => {
    site.configure({ mcp_servers });
    return [{ name: "find", inputSchema: {} }];
  });
  expect(await ownerOf(site).fails(1, "mcp", ...line.split(" "))).toContain(complaint);
  expect((await Bun.file(site.home.config).json()).mcp_servers).toEqual(mcp_servers);
});

test("a grant has only the labels that the owner gave, exposes nothing, and must fit what is offered", async () => {
  await using site = createSite({ config: { mcp_servers: { far: { command: "x" } } } });
  const owner = ownerOf(site);
  const inputSchema = { type: "object", properties: { path: {} } };
  const remoteTools = ["find", "save", "shell", "a.b", "a/b", "write.file"].map((name) => ({
    name,
    inputSchema,
    annotations: { readOnlyHint: true },
  }));
  using _listing = spyOn(connection, "listRemoteTools").mockResolvedValue(remoteTools);
  const grant = (line) => ["mcp", "grant", "far", ...line.split(" ")];

  for (const [code, line, complaint] of [
    [2, "find", "--capability"],
    [2, "find --capability root", "one of reply"],
    [2, "save --capability reply --read-only --writes path", "not read-only"],
    [1, "find fnid --capability reply", "no tool fnid"],
    [1, "shell --capability reply", "reserved"],
    [1, "write.file --capability reply", "reserved"],
    [1, "a.b a/b --capability reply", "already has the name far__a_b"],
    [1, "save --capability reply --writes file", "no argument file"],
  ])
    expect(await owner.fails(code, ...grant(line))).toContain(complaint);
  expect(loadConfig(site.home).mcp_servers.far.tools).toEqual({});

  await owner.ok(...grant("find --capability reply --read-only"));
  expect(await owner.ok(...grant("save --capability fs.write --writes path"))).toContain("the gate will refuse");
  expect(await owner.ok(...grant("a.b --capability reply"))).toEndWith("tools expose far__a_b");
  expect((await owner.json("mcp", "list", "far", "--json")).map(({ grant }) => grant)).toEqual([
    { capability: "reply", read_only: true, writes: [] },
    { capability: "fs.write", read_only: false, writes: ["path"] },
    null,
    { capability: "reply", read_only: false, writes: [] },
    null,
    null,
  ]);
  expect(loadConfig(site.home).mcp_server.exposed_tools).toEqual([]);
});

test("a tool that its server announces only later is granted with --late, and is no problem to doctor", async () => {
  await using site = createSite({
    expose: ["far__later"],
    config: { mcp_servers: { far: { command: process.execPath, args: [REMOTE] } } },
  });
  const owner = ownerOf(site);
  const grant = ["mcp", "grant", "far", "later", "--capability", "reply", "--read-only"];
  expect(await owner.fails(1, ...grant)).toContain("--late");
  await owner.ok(...grant, "--late");
  expect(await site.cli("doctor")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^! tools +far__later/m) });
});

test("remove takes back a grant or a server with its exposure and allow rule, and leaves deny rules", async () => {
  const names = ["far__a_1", "far__b", "other"];
  const mcp_servers = { far: { command: "x", tools: { "a.1": {}, b: {} } } };
  await using site = createSite({ expose: names, config: { mcp_servers, permissions: { allow: names, deny: names } } });
  const owner = ownerOf(site);
  const left = (kept) => ({ mcp_server: { exposed_tools: kept }, permissions: { allow: kept, deny: names } });

  expect(await owner.fails(1, "mcp", "remove", "far", "a.1", "c")).toContain("no grant c");
  await owner.ok("mcp", "remove", "far", "a.1");
  expect(loadConfig(site.home)).toMatchObject(left(["far__b", "other"]));
  expect(await owner.ok("mcp", "list")).toMatch(/far +b +x$/);
  await owner.ok("mcp", "remove", "far");
  expect(loadConfig(site.home)).toMatchObject(left(["other"]));
  expect(await owner.fails(1, "mcp", "remove", "far")).toContain("No server is mounted as far");
});
