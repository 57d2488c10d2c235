import { afterAll, beforeAll, expect, test } from "bun:test";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LLMock } from "@copilotkit/aimock";
import { findFreshBundle, readStamp } from "../../src/build/stamp.ts";
import { createSession } from "../../src/store/sessions.ts";
import { connect } from "../bench/client.ts";
import { textOf } from "../support/peer.ts";
import { createSite, tool } from "../support/site.ts";

const PROJECT = join(import.meta.dir, "../..");
const COPIED = "jsonc-parser";

// As a tarball installs it: with no dist/, beside its dependencies. One of them is a copy, which a test may change.
const folder = realpathSync(mkdtempSync(join(tmpdir(), "openprogram-build-")));
const root = join(folder, "node_modules/openprogram-mcp");
const { buildLaunch } = await install();

async function install() {
  for (const part of ["src", "machines", "package.json"])
    cpSync(join(PROJECT, part), join(root, part), { recursive: true });
  for (const name of readdirSync(join(PROJECT, "node_modules"))) {
    const [from, to] = [PROJECT, folder].map((base) => join(base, "node_modules", name));
    if (name === COPIED) cpSync(from, to, { recursive: true });
    else symlinkSync(from, to);
  }
  return import(join(root, "src/clients/entry.ts"));
}

async function build() {
  const child = Bun.spawn([process.execPath, join(root, "src/build/build.ts")], { stderr: "pipe", stdout: "ignore" });
  if (await child.exited) throw new Error(await child.stderr.text());
}

/** Changes a file, but not its time, until it is disposed of. */
function change(path: string, edit: (text: string) => string | undefined) {
  const file = join(root, path);
  const { atime, mtime } = statSync(file);
  const original = readFileSync(file);
  const edited = edit(original.toString("latin1"));
  if (edited === undefined) rmSync(file);
  else {
    writeFileSync(file, edited, "latin1");
    utimesSync(file, atime, mtime);
  }
  return { [Symbol.dispose]: () => writeFileSync(file, original) };
}

const where = tool(
  'return Object.keys(require.cache).some((file) => file.includes("/dist/" + args.id)) ? "bundle" : "source";',
);

async function start(site) {
  const server = await connect({
    ...buildLaunch(site.home, site.token),
    env: { ...site.env, OPENPROGRAM_MCP_TOKEN: site.token },
    cwd: "/",
  });
  const text = async (name, args) => textOf(await server.call(name, args));
  const run = (name, args) => text("tool_call", { name, arguments: args });
  return { ...server, text, run, runsFrom: () => run("where", { id: readStamp(root).fingerprint }) };
}

beforeAll(build);
afterAll(() => rmSync(folder, { recursive: true }));

test("the bundle serves modules, every schema draft, mounts and all four providers", async () => {
  const model = new LLMock({ host: "127.0.0.1", port: 0 }).onMessage("hello", { content: "hello back" });
  const url = await model.start();
  await using _ = { [Symbol.asyncDispose]: () => model.stop() };
  const drafts = {
    draft4: "http://json-schema.org/draft-04/schema#",
    draft7: "http://json-schema.org/draft-07/schema#",
    draft2019: "https://json-schema.org/draft/2019-09/schema",
  };
  const typed = ([name, $schema]) => [
    name,
    tool("const n: number = args.n; return String(n + 1);", {
      inputSchema: { $schema, type: "object", required: ["n"] },
    }),
  ];
  await using site = createSite({
    tools: { where, ...Object.fromEntries(Object.entries(drafts).map(typed)) },
    expose: ["far__whoami"],
  });
  const paths = { "openai-compatible": "/v1", openai: "/v1", anthropic: "/v1", google: "/v1beta" };
  const each = (make) => Object.fromEntries(Object.keys(paths).map((type) => [type, make(type)]));
  site.configure({
    providers: each((type) => ({ type, base_url: url + paths[type], api_key: "sk-test" })),
    agents: each((type) => ({ model: `${type}/test` })),
    mcp_servers: {
      far: {
        command: process.execPath,
        args: [join(PROJECT, "test/support/remote-server.ts")],
        tools: { whoami: { capability: "reply", read_only: true } },
      },
    },
  });

  await using server = await start(site);
  expect(await server.runsFrom()).toBe("bundle");
  for (const name of Object.keys(drafts)) {
    expect(await server.run(name, { n: 1 })).toBe("2");
    await expect(server.run(name, {})).rejects.toThrow("-32602");
  }
  expect(await server.run("far__whoami", {})).toContain("pid");
  for (const agent of Object.keys(paths)) {
    const { id } = await site.withStore((store) => createSession(store, { agent, source: "cli" }));
    expect(JSON.parse(await server.text("prompt_send", { prompt: "hello", session_id: id })).text).toBe("hello back");
  }
});

test("the bundle searches by meaning, in a process that runs from source", async () => {
  const config = { memory: { semantic: true } };
  await using site = createSite({ config, tools: { where }, expose: ["memory_append", "memory_search"] });
  await using server = await start(site);
  expect(await server.runsFrom()).toBe("bundle");
  await server.run("memory_append", { text: "The printer is out of toner" });
  expect(await server.run("memory_search", { query: "need more ink?" })).toContain("toner");
});

const sameLength = (text) => text.replace("e", "E");
const largest = () => Object.entries(readStamp(root).outputs).sort(([, a], [, b]) => b - a)[0][0];

test.each([
  ["a source file changes", () => change("src/policy/gate.ts", sameLength)],
  ["a source file goes", () => change("machines/turn.ts", () => undefined)],
  ["the build's own steps change", () => change("src/build/trim.ts", sameLength)],
  ["package.json changes", () => change("package.json", sameLength)],
  ["a dependency changes", () => change(`../${COPIED}/package.json`, sameLength)],
  ["one of its files is cut short", () => change(largest(), (text) => text.slice(0, 100))],
  ["one of its files goes", () => change(largest(), () => undefined)],
  ["its stamp is cut short", () => change("dist/stamp.json", (text) => text.slice(0, 100))],
  ["its stamp is of another shape", () => change("dist/stamp.json", () => "{}")],
  ["it has no stamp", () => change("dist/stamp.json", () => undefined)],
])("the bundle is passed over when %s", (_, spoil) => {
  {
    using _ = spoil();
    expect(findFreshBundle(root)).toBeUndefined();
  }
  expect(findFreshBundle(root)).toBeString();
});

test("a file is read only if its change time is not the recorded one", () => {
  const path = "src/policy/tokens.ts";
  const { ctimeMs } = statSync(join(root, path));
  const recordInput = (input) =>
    change("dist/stamp.json", (text) => {
      const stamp = JSON.parse(text);
      return JSON.stringify({ ...stamp, inputs: { ...stamp.inputs, [path]: input } });
    });
  {
    using _ = recordInput({ hash: "unread", ctimeMs });
    expect(findFreshBundle(root)).toBeString();
  }
  using _ = recordInput({ hash: readStamp(root).inputs[path].hash, ctimeMs });
  using _edit = change(path, sameLength);
  expect(findFreshBundle(root)).toBeUndefined();
});

test("the bundle is passed over by another Bun", () => {
  const ask = (prelude) =>
    Bun.spawnSync([
      process.execPath,
      "-p",
      `${prelude}; !!require("${root}/src/build/stamp.ts").findFreshBundle()`,
    ]).stdout.toString();
  expect([ask(""), ask('Object.defineProperty(process, "revision", { value: "other" })')]).toEqual([
    "true\n",
    "false\n",
  ]);
});

test("a build that fails leaves the last bundle as it was", async () => {
  {
    using _ = change("src/mcp/serve.ts", (text) => `${text}console.warn(import.meta.dir);`);
    await expect(build()).rejects.toThrow("cannot use import.meta");
  }
  expect(findFreshBundle(root)).toBeString();
});

test("after an edit the same entry runs the new source, and a rebuild spares the servers that run", async () => {
  // Once the edit is undone, the other tests need a bundle that matches again.
  await using _restored = { [Symbol.asyncDispose]: build };
  await using site = createSite({ tools: { where } });
  await using before = await start(site);
  using _ = change("src/mcp/tools/index.ts", (text) => text.replace("There is no such tool", "Edited"));
  await using edited = await start(site);
  await expect(edited.call("unknown", {})).rejects.toThrow("Edited");
  expect(await edited.runsFrom()).toBe("source");

  const [replaced, forgotten] = [readStamp(root).fingerprint, "forgotten"].map((name) => join(root, "dist", name));
  mkdirSync(forgotten);
  for (const old of [replaced, forgotten]) utimesSync(old, 0, 0);
  await build();
  expect([replaced, forgotten].map(existsSync)).toEqual([true, false]);
  expect(JSON.parse(await before.text("prompt_send", { prompt: "still there?" })).text).toBe("echo: still there?");

  await using rebuilt = await start(site);
  await expect(rebuilt.call("unknown", {})).rejects.toThrow("Edited");
  expect(await rebuilt.runsFrom()).toBe("bundle");
});
