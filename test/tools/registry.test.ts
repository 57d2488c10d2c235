import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { loadConfig } from "../../src/config/load.ts";
import { createRegistry } from "../../src/tools/registry.ts";
import { expandToolGroups, TOOL_GROUPS } from "../../src/tools/tool.ts";
import { createSite, tool } from "../support/site.ts";

const BUILT_INS = ["memory_get", "agent_ask", "file_read", "file_search"].map((name) => {
  return { name, source: "built-in", capability: "reply", readOnly: false, preapproved: true, writes: [] };
});
const openRegistry = (site) => createRegistry(site.home, loadConfig(site.home), BUILT_INS, () => {});

test("a module that takes a built-in's or a group's name is left out, and a broken one hides no built-in", async () => {
  const tools = { memory_get: tool(""), agent_ask: tool(""), files: tool(""), file_read: '{ name: "file_read",' };
  await using site = createSite({ tools });
  const registry = openRegistry(site);
  expect((await registry.listOffered()).map(({ name, source }) => [name, source])).toEqual(
    ["memory_get", "agent_ask", "file_read"].map((name) => [name, "built-in"]),
  );
  const { problems } = await registry.listAll();
  expect(problems.filter(({ message }) => message.includes("rename the tool"))).toHaveLength(3);
});

test("a group stands for its built-in tools, each once", () => {
  expect(expandToolGroups(["files", "file_read", "constructor"])).toEqual([...TOOL_GROUPS.files, "constructor"]);
});

test("each mistake in a module is returned with its fix, and a module that can load still does", async () => {
  const tools = {
    snake: tool("", { readOnly: undefined, read_only: true }),
    label: tool("", { capability: "read" }),
    syntax: 'export default {\n  name: "a" oops,\n};',
    thrower: "\n\nmissing();",
    unexported: "export const tool = {};",
    stateful: `import "./helper.mjs"; ${tool("return this.cache.last;", { cache: {}, timeout: 5, timeoutSeconds: 5 })("stateful")}`,
  };
  await using site = createSite({ tools });
  for (const name of ["helper", "lonely"]) writeFileSync(`${site.home.tools}/${name}.mjs`, tool("")(name));
  const loaded = await openRegistry(site).listAll();
  expect(loaded.problems.map(({ kind, source, message }) => `${kind} ${source} ${message}`)).toEqual(
    [
      /^warning tools\/lonely.mjs .*rename it to end in .ts or .js/,
      /^warning tools\/label.ts .*capability is one that no client holds; use one of reply/,
      /^warning tools\/snake.ts .*read_only is ignored; .*readOnly/,
      /^warning tools\/stateful.ts .*ts: timeout is ignored/,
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
