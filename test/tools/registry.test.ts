import { expect, test } from "bun:test";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { loadConfig } from "../../src/config/load.ts";
import { findOverriddenNames } from "../../src/tools/modules/files.ts";
import { createRegistry } from "../../src/tools/registry.ts";
import { expandToolGroups, findDeclaredNames, TOOL_GROUPS } from "../../src/tools/tool-groups.ts";
import { createSite, tool } from "../support/site.ts";

const BUILT_INS = ["memory_get", "agent_ask", "file_read", "file_search"].map((name) => {
  return { name, source: "built-in", capability: "reply", readOnly: false, preapproved: true, writes: [] };
});
const openRegistry = (site) => createRegistry(site.home, loadConfig(site.home), BUILT_INS, () => {});

test("a module keeps the name of a later built-in with its own labels, even while it is broken", async () => {
  const tools = { memory_get: tool(""), agent_ask: tool("", { readOnly: false }), file_read: '{ name: "file_read",' };
  await using site = createSite({ tools, expose: ["file_search"] });
  const registry = openRegistry(site);
  expect((await registry.listOffered()).map(({ name, source }) => [name, source])).toEqual([
    ["memory_get", "built-in"],
    ["agent_ask", "tools/agent_ask.ts"],
    ["file_search", "built-in"],
  ]);
  expect(await registry.find("agent_ask")).not.toHaveProperty("preapproved");
  expect(await registry.find("file_read")).toBeUndefined();
});

test("the names that modules may have taken are found without running one", async () => {
  await using site = createSite();
  expect(findOverriddenNames(site.home)).toEqual(new Set());
  mkdirSync(`${site.home.tools}/folder.ts`, { recursive: true });
  symlinkSync("gone", `${site.home.tools}/dangling.ts`);
  writeFileSync(`${site.home.tools}/notes.md`, "agent_ask");
  writeFileSync(`${site.home.tools}/a.ts`, `throw 1; // Like file_search, for "agents".\n({ name: 'files' });`);
  expect(findOverriddenNames(site.home)).toEqual(new Set(["file_search"]));
  expect(findDeclaredNames(site.home)).toEqual(new Set(["files"]));
});

test("a group stands for its built-in tools, unless a module has its name or a member's", () => {
  expect(expandToolGroups(["files", "file_read", "constructor"], new Set())).toEqual([
    ...TOOL_GROUPS.files,
    "constructor",
  ]);
  expect(expandToolGroups(["agents", "files"], new Set(["agents", "file_read"]))).toEqual(["agents", "file_search"]);
  expect(expandToolGroups(["memory"], new Set(["memory", "memory_get"]))).toEqual(TOOL_GROUPS.memory);
});

test("each mistake in a module is returned with its fix, and a module that can load still does", async () => {
  const tools = {
    snake: tool("", { readOnly: undefined, read_only: true }),
    label: tool("", { capability: "read" }),
    syntax: 'export default {\n  name: "a" oops,\n};',
    thrower: "\n\nmissing();",
    unexported: "export const tool = {};",
    stateful: `import "./helper.mjs"; ${tool("", { timeout: 5, timeoutSeconds: 5, cache: {} })("stateful")}`,
  };
  await using site = createSite({ tools });
  for (const name of ["helper", "lonely"]) writeFileSync(`${site.home.tools}/${name}.mjs`, tool("")(name));
  const loaded = await openRegistry(site).listAll();
  expect(loaded.problems.map(({ kind, source, message }) => `${kind} ${source} ${message}`)).toEqual(
    [
      /^warning tools\/lonely.mjs .*rename it to end in .ts or .js/,
      /^warning tools\/label.ts .*"read" is unknown.*one of reply/,
      /^warning tools\/snake.ts .*read_only is ignored; write readOnly/,
      /^error tools\/syntax.ts .*oops.*\(line 2\)/,
      /^error tools\/thrower.ts .*missing is not defined \(line 3\)/,
      /^error tools\/unexported.ts .*export default/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(loaded.tools.slice(BUILT_INS.length)).toMatchObject([
    { name: "label" },
    { name: "snake", readOnly: false },
    { name: "stateful" },
  ]);
});

test("a listing names each mount that it goes on without, once, and only if one of its tools is exposed", async () => {
  const dead = { command: "/bin/false", tools: { a: {}, b: {} } };
  await using site = createSite({ expose: ["dead__a", "dead__b"], config: { mcp_servers: { dead, unused: dead } } });
  const registry = openRegistry(site);
  const named = [];
  for (const _ of [1, 2]) expect(await registry.listOffered((server) => named.push(server))).toEqual([]);
  expect(named).toEqual(["dead", "dead"]);
});
