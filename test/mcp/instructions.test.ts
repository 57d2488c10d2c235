import { afterAll, expect, test } from "bun:test";
import { parseConfig } from "../../src/config/load.ts";
import { findExposure } from "../../src/mcp/exposure.ts";
import { buildInstructions } from "../../src/mcp/instructions.ts";
import { listBuiltInTools } from "../../src/mcp/services.ts";
import { listMcpTools } from "../../src/mcp/tools/index.ts";
import { addNote } from "../../src/memory/notes.ts";
import { openStore } from "../../src/store/database.ts";
import { createSite } from "../support/site.ts";

const site = createSite();
const store = await openStore(site.home);
afterAll(async () => {
  store.close();
  await site[Symbol.asyncDispose]();
});

const BUILT_INS = listBuiltInTools(parseConfig("{}", ""));
const NAMES = BUILT_INS.map(({ name }) => name);

const listStrings = (value) => (typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(listStrings));

/** Everything that a calling model is shown before its first call. */
async function show(exposed_tools: string[], { config = {}, projectSource = { kind: "none" }, waitSeconds = 0 } = {}) {
  const parsed = parseConfig(JSON.stringify({ mcp_server: { exposed_tools }, ...config }), "");
  const exposure = findExposure({ config: parsed, policy: parsed }, projectSource, waitSeconds);
  const instructions = await buildInstructions(exposure, store, undefined);
  const tools = listMcpTools(exposure);
  const texts = listStrings([instructions, tools]);
  return { instructions, tools, toolCall: tools.at(-1), texts, all: texts.join("\n") };
}

test.each(NAMES)("with only %s exposed, its arguments are given and no other built-in is named", async (name) => {
  const { instructions, toolCall, all } = await show([name]);
  expect(NAMES.filter((each) => all.includes(each))).toEqual([name]);
  expect(instructions).toContain(name);
  const line = toolCall.description.split("\n").find((line) => line.startsWith(`- ${name} {`));
  const { inputSchema, usage } = BUILT_INS.find((tool) => tool.name === name);
  for (const part of [...Object.keys(inputSchema.properties), usage]) expect(line).toContain(part);
});

test("a signature marks what is optional and what is no string", async () => {
  expect((await show(["memory_search"])).toolCall.description).toMatch(
    /memory_search \{query, scope\?, limit\?: integer, since\?, until\?\}/,
  );
});

test("with nothing exposed, the texts teach sessions and promise nothing else", async () => {
  const { instructions, all } = await show([]);
  expect(instructions).toMatch(/prompt_send.*session_id.*prompt_cancel/);
  expect(all).not.toMatch(/memory|folder|pending/);
});

test("the project is named if the flag names it, and waiting is explained only under its flag", async () => {
  const { instructions, tools } = await show(NAMES, {
    projectSource: { kind: "named", name: "acme/shop" },
    waitSeconds: 45,
  });
  for (const text of [instructions, JSON.stringify(tools)]) expect(text).toMatch(/pending.*acme\/shop/s);
  expect(tools[1].description).toContain("45 s");
  expect((await show(NAMES, { projectSource: { kind: "auto" } })).instructions).toContain(
    "git repository, if there is one",
  );
});

test("the agents that have a model and the shared folders are named, but only with a tool that takes them", async () => {
  const agents = { idle: {}, skeptic: { model: "a/large", description: "Finds holes\nin a plan." } };
  const config = { agents, shared_dirs: ["/srv/shop"] };
  const { instructions, toolCall, all } = await show(["agent_ask"], { config });
  for (const text of [instructions, toolCall.inputSchema.properties.arguments.description])
    expect(text).toMatch(/- skeptic \(a\/large\): Finds holes in a plan\..*- \/srv\/shop$/s);
  expect(all).not.toContain("idle");
  expect((await show(["memory_search"], { config })).all).not.toMatch(/skeptic|shop/);
});

test("every text stays under 2 KB, however much there is to list", async () => {
  const many = Array.from({ length: 60 }, (_, at) => `${"name-".repeat(at % 9)}${at}`);
  const agents = Object.fromEntries(many.map((name) => [name, { model: "a/b", description: "河".repeat(70) }]));
  const config = { agents, shared_dirs: many.map((name) => `/srv/${name}`) };
  const projectSource = { kind: "named", name: "河".repeat(200) };
  const { texts, instructions } = await show([...NAMES, "ticket"], { config, projectSource, waitSeconds: 12345.678 });
  for (const text of texts) expect(Buffer.byteLength(text)).toBeLessThan(2048);
  expect(NAMES.filter((name) => instructions.includes(name))).toEqual(NAMES);
  expect((await show(NAMES, { config })).instructions).toMatch(/- 0 \(a\/b\).*and \d+ more.*- \/srv\/0.*and \d+ more/s);
});

test.each([
  [[], true, true],
  [["memory_append", "session_read"], false, false],
  [["memory_search", "agent_ask"], false, true],
  [["memory_search", "ticket"], true, true],
  [["docs__search"], true, true],
])(
  "with %j exposed, tool_call has destructiveHint %p and openWorldHint %p",
  async (names, destructiveHint, openWorldHint) => {
    expect((await show(names)).toolCall.annotations).toEqual({ readOnlyHint: false, destructiveHint, openWorldHint });
  },
);

test("a module that mentions a built-in changes neither texts nor hints, and is not loaded", async () => {
  await using site = createSite({ tools: { file_read: 'globalThis.wasLoaded = "file_read";' } });
  const peer = await site.embed();
  const { tools } = await peer.sdk.listTools();
  expect(peer.sdk.getInstructions() + JSON.stringify(tools)).toContain("file_read");
  expect([tools.at(-1).annotations.destructiveHint, globalThis.wasLoaded]).toEqual([false, undefined]);
});

test("the instructions show how to have a branch reviewed only where that would work", async () => {
  const shows = async (...args) => (await show(...args)).instructions.includes('diff: "main", project:');
  const denied = { config: { permissions: { deny: ["git_diff"] } } };
  expect([await shows(NAMES), await shows(["agent_ask"]), await shows(NAMES, denied)]).toEqual([true, false, false]);
});

test("pinned notes stand in the instructions where memory_search may run, and a project's only if no root can name another", async () => {
  await using site = createSite({ expose: ["memory_search"] });
  await site.withStore((store) => {
    for (const scope of ["global", "shop"])
      addNote(store, { text: `A rule of ${scope}.`, scope, author: "owner", trusted: true });
    addNote(store, { text: "A rule of a client.", author: "mcp/1" });
  });
  await Bun.write(`${site.root}/.git/HEAD`, "ref: refs/heads/main");
  await Bun.write(`${site.root}/.git/config`, '[remote "origin"]\nurl = host:shop');
  async function listRules(capabilities) {
    const peer = site.launch();
    peer.send({
      id: 1,
      method: "initialize",
      params: { protocolVersion: "2025-11-25", capabilities, clientInfo: { name: "a", version: "1" } },
    });
    return (await peer.frame(({ id }) => id === 1)).result.instructions.match(/A rule of .*|can read: \d+/g);
  }
  expect(await listRules({})).toEqual(["can read: 3", "A rule of shop.", "A rule of global."]);
  expect(await listRules({ roots: {} })).toEqual(["can read: 2", "A rule of global."]);
  site.configure({ permissions: { deny: ["memory_*"] } });
  expect(await listRules({})).toBeNull();
});
