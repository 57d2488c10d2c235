import { afterAll, expect, test } from "bun:test";
import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { CLIENTS, findClient } from "../../src/clients/catalogue.ts";
import { readEntry } from "../../src/clients/entry.ts";
import { changeFiles, listChanges } from "../../src/clients/settings.ts";

const root = mkdtempSync(join(tmpdir(), "openprogram-test-"));
afterAll(() => rmSync(root, { recursive: true }));

const LAUNCH = { command: "/my bun", args: ["run", 'a "b"'], env: { TOKEN: "new" } };

/** A client whose file lies in a folder of its own, and holds `content`. */
function clientWith(name: string, content?: string | Uint8Array) {
  const file = join(mkdtempSync(`${root}/`), name === "codex" ? "config.toml" : "mcp.json");
  if (content !== undefined) writeFileSync(file, content, { mode: 0o644 });
  const client = { ...findClient(name), file: () => file };
  const write = (entry) => changeFiles(listChanges(file, [client.section, "openprogram"], entry), `${file}.old`)[0];
  return { client, file, install: (launch = LAUNCH) => write(client.toEntry(launch, 960)), remove: () => write() };
}

test.each([
  ["claude-code", { mcpServers: { openprogram: { type: "stdio", ...LAUNCH } } }],
  ["claude-desktop", { mcpServers: { openprogram: LAUNCH } }],
  ["cursor", { mcpServers: { openprogram: { type: "stdio", ...LAUNCH } } }],
  ["vscode", { servers: { openprogram: { type: "stdio", ...LAUNCH } } }],
  ["codex", { mcp_servers: { openprogram: { ...LAUNCH, tool_timeout_sec: 960 } } }],
  ["gemini", { mcpServers: { openprogram: { ...LAUNCH, timeout: 960_000 } } }],
  [
    "opencode",
    {
      mcp: {
        openprogram: { type: "local", command: ["/my bun", ...LAUNCH.args], environment: LAUNCH.env, timeout: 960_000 },
      },
    },
  ],
])("the entry of %s has that client's shape", (name, settings) => {
  const { file, install } = clientWith(name);
  install();
  const parse = name === "codex" ? Bun.TOML.parse : JSON.parse;
  expect(parse(readFileSync(file, "utf8"))).toEqual(settings);
});

test.each(CLIENTS.map(({ name }) => name))("what is installed for %s is read back", (name) => {
  const { client, install } = clientWith(name);
  expect(readEntry(client)).toBeUndefined();
  expect(install()).toBeUndefined();
  expect(readEntry(client)).toMatchObject(LAUNCH);
});

test.each([
  [
    "vscode",
    '// top\n{\n\t"servers": {\n\t\t"theirs": { "command": "x" }, // why\n\t},\n\t"id": 12345678901234567890\n}',
  ],
  ["vscode", "// nothing but a comment"],
  ["codex", '# top\nid = 1234567890123456789\n\n[mcp_servers.theirs] # why\ncommand = "x"\n'],
])("an install for %s keeps every line, backs the file up and makes both private", (name, before) => {
  const { client, file, install } = clientWith(name, before);
  const backup = install();
  const after = readFileSync(file, "utf8");
  expect(after.split("\n")).toEqual(expect.arrayContaining(before.split("\n")));
  expect(readEntry(client)).toMatchObject(LAUNCH);
  expect([file, backup].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);

  expect(install()).toBeUndefined();
  expect([file, backup].map((path) => readFileSync(path, "utf8"))).toEqual([after, before]);
});

test.each([
  [
    "gemini",
    '{"mcpServers": {"openprogram": {"trust": true, /* mine */ "env": {"TOKEN": "old", "PROXY": "p", "GONE": "g"}}}}',
  ],
  ["codex", '[mcp_servers.openprogram]\ntrust = true # mine\nenv = { TOKEN = "old", PROXY = "p", GONE = "g" }\n'],
])("a renewal for %s keeps what the owner added to the entry", (name, before) => {
  const { client, file, install } = clientWith(name, before);
  install({ ...LAUNCH, env: { TOKEN: "new", GONE: undefined } });
  expect(readEntry(client)).toMatchObject({ ...LAUNCH, env: { TOKEN: "new", PROXY: "p" } });
  expect(readEntry(client).env).not.toHaveProperty("GONE");
  expect(readFileSync(file, "utf8")).toMatch(/trust.*true.*mine/);
});

test.each([
  ["a byte-order mark", Buffer.from('\ufeff{"a": "é"}')],
  ["UTF-16", Buffer.from('\ufeff{"a": "é"}', "utf16le")],
])("a file with %s takes the entry", (_, bytes) => {
  const { file, install } = clientWith("cursor", bytes);
  expect(readFileSync(install())).toEqual(bytes);
  expect(Object.keys(JSON.parse(readFileSync(file, "utf8")))).toEqual(["a", "mcpServers"]);
});

test.each([
  ["cursor", '{\n"a": 1\n"b": 2}', "line 3"],
  ["cursor", "[1]", "no place"],
  ["cursor", '{"mcpServers": ["theirs"]}', "no place"],
  ["codex", "a = 1\n[b", "line 2"],
  ["codex", 'mcp_servers = "theirs"', "no place"],
  ["codex", "mcp_servers = { theirs = { id = 1234567890123456789 } }", "no place"],
  ["codex", '[[mcp_servers]]\nname = "theirs"', "no place"],
])("the %s file %j is left alone", (name, before, cause) => {
  const { file, install } = clientWith(name, before);
  expect(install).toThrow(cause);
  expect(readFileSync(file, "utf8")).toBe(before);
  expect(readdirSync(dirname(file))).toHaveLength(1);
});

test("a file that is a symbolic link stays one", () => {
  const { client, file, install } = clientWith("cursor");
  mkdirSync(join(root, "dotfiles"));
  writeFileSync(join(root, "dotfiles/mcp.json"), "{}");
  symlinkSync(join(root, "dotfiles/mcp.json"), file);
  install();
  expect(lstatSync(file).isSymbolicLink()).toBe(true);
  expect(readEntry(client)).toMatchObject(LAUNCH);
});

test.each([
  ["cursor", '{\n  "mcpServers": {\n    "theirs": {} // why\n  }\n}\n'],
  ["codex", '# top\nmodel = "m"\n\n[mcp_servers.theirs] # why\ncommand = "x"\n'],
  ["codex", 'model = "m"\r\n'],
  ["codex", 'mcp_servers = { theirs = { command = "x" } } # why\n'],
  ["codex", ""],
])("removing the entry of %s restores %j", (name, before) => {
  const { file, install, remove } = clientWith(name, before);
  install();
  remove();
  expect(readFileSync(file, "utf8")).toBe(before);
});
