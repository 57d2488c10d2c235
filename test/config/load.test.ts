import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { loadConfig, parseConfig } from "../../src/config/load.ts";
import { configSchema } from "../../src/config/schema.ts";
import { createSite } from "../support/site.ts";

const CLEAN = '{\n  "agents": { "main": { "instructions": "Réponds en 日本語" } }\n}\n';
const utf16 = (text) => Buffer.from(text, "utf16le");

test.each([
  ["UTF-8", CLEAN],
  ["a byte-order mark", `\ufeff${CLEAN}`],
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["UTF-16 LE", utf16(`\ufeff${CLEAN}`)],
  ["comments and trailing commas", `// mine\n${CLEAN.replace("} }", "}, /* more */ },")}`],
])("a config saved with %s reads the same", async (_, bytes) => {
  await using site = createSite();
  writeFileSync(site.home.config, bytes);
  expect(loadConfig(site.home).agents.main.instructions).toBe("Réponds en 日本語");
});

test("no file, an empty one and one of comments alone give the defaults, which expose nothing", async () => {
  await using site = createSite();
  rmSync(site.home.config);
  const defaults = loadConfig(site.home);
  expect(defaults).toMatchObject({ mcp_server: { exposed_tools: [] }, working_dirs: [], limits: { turn_steps: 25 } });
  for (const text of ["", "// later\n"]) expect(parseConfig(text, "c")).toEqual(defaults);
});

test("a file that is no Unicode, or no file, is named with its fix", async () => {
  await using site = createSite();
  for (const bytes of [
    Buffer.from('{"working_dirs":["/é"]}', "latin1"),
    utf16(`\ufeff${CLEAN}`).swap16(),
    utf16("{}"),
  ]) {
    writeFileSync(site.home.config, bytes);
    expect(() => loadConfig(site.home)).toThrow("config.json is not UTF-8 text. Save it as UTF-8");
  }
  rmSync(site.home.config);
  mkdirSync(site.home.config);
  expect(() => loadConfig(site.home)).toThrow(`Cannot read ${site.home.config}`);
});

test.each([
  ['{\r\n"limits": {}\r\n"agents": {}}', "line 3, column 1: a comma is missing"],
  ['{"limits": {', "a closing } is missing"],
  ["{“limits”: {}}", "straight double quotes"],
  ['{"working_dirs": ["C:\\work"]}', "a backslash in a string must be doubled"],
  ["```json\n{}\n```", "line 1, column 1: this is a Markdown fence"],
  ['{\u00a0"limits": {}}', "an invisible character"],
  ['{"limits": {"turn_steps": Infinity}}', "write one in digits"],
  ['{"limits": None}', "true, false and null"],
  ['{"permissions": {"deny": ["a"], "deny": []}}', 'the key "deny" appears twice'],
  ["[]", "the whole file must be an object"],
  ['{"limits": {"turn_step": 1}}', "limits.turn_step is not a known key; use only turn_seconds, turn_steps"],
  ['{"limits": {"turn_steps": "9"}}', "limits.turn_steps must be a number, without quotes"],
  ['{"limits": {"tool_seconds": 0}}', "limits.tool_seconds must be more than 0"],
  ['{"agents": []}', "agents must be an object"],
  ['{"agents": {"main": {"model": "qwen3"}}}', 'agents.main.model must be "<provider>/<model id>"'],
  ['{"working_dirs": ["here"]}', "working_dirs.0 must be an absolute path"],
  ['{"mcp_servers": {"docs": {}}}', "mcp_servers.docs.command is required"],
])("%j is refused with: %s", (text, complaint) => {
  expect(() => parseConfig(text, "config.json")).toThrow(complaint);
});

test("a complaint never quotes the value, which may be a key", () => {
  const misplaced = '{"providers": {"p": {"api_key_env": "sk-secret"}}}';
  expect(() => parseConfig(misplaced, "c")).toThrow(/^(?!.*sk-secret).*api_key_env/);
});

function keysOf(schema, path: string[] = []): string[] {
  const inner = schema.wrapped ?? schema.pipe?.find((step) => step.entries || step.type === "record");
  if (inner) return keysOf(inner, path);
  if (schema.type === "record") return keysOf(schema.value, [...path, "*"]);
  if (!schema.entries) return [path.join(".")];
  return Object.entries(schema.entries).flatMap(([key, entry]) => keysOf(entry, [...path, key]));
}

test("the configuration page has a row for every key and no other, and its example is valid", () => {
  const page = readFileSync(new URL("../../docs/configuration.md", import.meta.url), "utf8");
  const documented = page
    .slice(page.indexOf("## Keys"), page.indexOf("## Limits and edge cases"))
    .matchAll(/^\| `([^`]+)`/gm)
    .map(([, key]) => key.replace(/<\w+>/g, "*"));
  expect([...documented].sort()).toEqual(keysOf(configSchema).sort());
  expect(parseConfig(/```jsonc\n(.*?)```/s.exec(page)[1], "the example").agents.main.model).toBe("local/qwen3");
});

test("a config may be nested 128 levels deep, and a deeper one is refused with that limit", () => {
  const nest = (levels) => `{"agents":{"main":{"options":${'{"a":'.repeat(levels - 3)}1${"}".repeat(levels)}`;
  expect(parseConfig(nest(128), "c").agents.main.options).toHaveProperty("a.a");
  for (const text of [nest(129), nest(100_000), "[".repeat(100_000)])
    expect(() => parseConfig(text, "c")).toThrow("more than 128 levels");
});
