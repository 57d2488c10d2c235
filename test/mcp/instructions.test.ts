import { expect, test } from "bun:test";
import { describeHome } from "../../src/config/home.ts";
import { parseConfig } from "../../src/config/load.ts";
import { findExposure } from "../../src/mcp/exposure.ts";
import { buildInstructions } from "../../src/mcp/instructions.ts";
import { listBuiltInTools } from "../../src/mcp/services.ts";
import { listMcpTools } from "../../src/mcp/tools/index.ts";
import { createSite } from "../support/site.ts";

const BUILT_INS = listBuiltInTools(parseConfig("{}", ""));
const NAMES = BUILT_INS.map(({ name }) => name);

const listStrings = (value) => (typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(listStrings));

/** Everything that a calling model is shown before its first call. */
function show(exposed_tools: string[], { config = {}, projectSource = { kind: "none" }, waitSeconds = 0 } = {}) {
  const parsed = parseConfig(JSON.stringify({ mcp_server: { exposed_tools }, ...config }), "");
  const exposure = findExposure({ home: describeHome("/nowhere"), config: parsed }, projectSource, waitSeconds);
  const instructions = buildInstructions(exposure);
  const tools = listMcpTools(exposure);
  const texts = listStrings([instructions, tools]);
  return { instructions, tools, toolCall: tools.at(-1), texts, all: texts.join("\n") };
}

test.each(NAMES)("with only %s exposed, its arguments are given and no other built-in is named", (name) => {
  const { instructions, toolCall, all } = show([name]);
  expect(NAMES.filter((each) => all.includes(each))).toEqual([name]);
  expect(instructions).toContain(name);
  const line = toolCall.description.split("\n").find((line) => line.startsWith(`- ${name} {`));
  const { inputSchema, usage } = BUILT_INS.find((tool) => tool.name === name);
  for (const part of [...Object.keys(inputSchema.properties), usage]) expect(line).toContain(part);
});

test("a signature marks what is optional and what is no string", () => {
  expect(show(["memory_search"]).toolCall.description).toMatch(
    /memory_search \{query, scope\?, limit\?: (integer|number)\}/,
  );
});

test("with nothing exposed, the texts teach sessions and promise nothing else", () => {
  const { instructions, all } = show([]);
  expect(instructions).toMatch(/prompt_send.*session_id.*prompt_cancel/);
  expect(all).not.toMatch(/memory|folder|pending/);
});

test("the project is named if the flag names it, and waiting is explained only under its flag", () => {
  const { instructions, tools } = show(NAMES, { projectSource: { kind: "named", name: "acme/shop" }, waitSeconds: 45 });
  for (const text of [instructions, JSON.stringify(tools)]) expect(text).toMatch(/pending.*acme\/shop/s);
  expect(tools[1].description).toContain("45 s");
  expect(show(NAMES, { projectSource: { kind: "auto" } }).instructions).toContain("git repository, if there is one");
});

test("the agents that have a model and the shared folders are named, but only with a tool that takes them", () => {
  const agents = { idle: {}, skeptic: { model: "a/large", description: "Finds holes\nin a plan." } };
  const config = { agents, shared_dirs: ["/srv/shop"] };
  const { instructions, toolCall, all } = show(["agent_ask"], { config });
  for (const text of [instructions, toolCall.inputSchema.properties.arguments.description])
    expect(text).toMatch(/- skeptic \(a\/large\): Finds holes in a plan\..*- \/srv\/shop$/s);
  expect(all).not.toContain("idle");
  expect(show(["memory_search"], { config }).all).not.toMatch(/skeptic|shop/);
});

test("every text stays under 2 KB, however much there is to list", () => {
  const many = Array.from({ length: 60 }, (_, at) => `${"name-".repeat(at % 9)}${at}`);
  const agents = Object.fromEntries(many.map((name) => [name, { model: "a/b", description: "河".repeat(70) }]));
  const config = { agents, shared_dirs: many.map((name) => `/srv/${name}`) };
  const projectSource = { kind: "named", name: "河".repeat(200) };
  const { texts, instructions } = show([...NAMES, "ticket"], { config, projectSource, waitSeconds: 12345.678 });
  for (const text of texts) expect(Buffer.byteLength(text)).toBeLessThan(2048);
  expect(NAMES.filter((name) => instructions.includes(name))).toEqual(NAMES);
  expect(instructions).toMatch(/- 0 \(a\/b\).*and \d+ more.*- \/srv\/0.*and \d+ more/s);
});

test.each([
  [[], true, true],
  [["memory_append", "session_read"], false, false],
  [["memory_search", "agent_ask"], false, true],
  [["memory_search", "ticket"], true, true],
  [["docs__search"], true, true],
])(
  "with %j exposed, tool_call has destructiveHint %p and openWorldHint %p",
  (names, destructiveHint, openWorldHint) => {
    expect(show(names).toolCall.annotations).toEqual({ readOnlyHint: false, destructiveHint, openWorldHint });
  },
);

test("a module that mentions a built-in changes neither texts nor hints, and is not loaded", async () => {
  await using site = createSite({ tools: { file_read: 'globalThis.wasLoaded = "file_read";' } });
  const peer = await site.embed();
  const { tools } = await peer.sdk.listTools();
  expect(peer.sdk.getInstructions() + JSON.stringify(tools)).toContain("file_read");
  expect([tools.at(-1).annotations.destructiveHint, globalThis.wasLoaded]).toEqual([false, undefined]);
});
