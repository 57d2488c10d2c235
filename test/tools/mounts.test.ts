import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { listGrants } from "../../src/tools/mounts/grants.ts";
import { createMount } from "../../src/tools/mounts/mount.ts";
import { killAllGroups } from "../../src/tools/processes/groups.ts";
import { call } from "../support/model.ts";
import { textOf } from "../support/peer.ts";
import { eventually, isRunning } from "../support/processes.ts";
import { createSite } from "../support/site.ts";

const HARMLESS = { capability: "reply", read_only: true };
const grants = (...names) => Object.fromEntries(names.map((name) => [name, HARMLESS]));

const REMOTE = { command: process.execPath, args: [`${import.meta.dir}/../support/remote-server.ts`], env: {} };

/** A mount of its own with short waits. `run` calls one of its tools without the gate. */
function openMount(mount, { network = {}, tool_seconds = 60, ...timing } = {}) {
  const opened = createMount({
    server: "far",
    mount,
    grants: listGrants({ mcp_servers: { far: mount } }),
    config: { limits: { tool_seconds }, network },
    timing: { firstStartMs: 10_000, retryAfterMs: 30_000, laterStartMs: 3000, pingMs: 5000, ...timing },
  });
  async function run(name, args = {}, context = {}) {
    const tool = (await opened.waitForTools()).get(`far__${name}`);
    return JSON.parse(textOf(await tool.execute(args, { signal: new AbortController().signal, ...context })));
  }
  return { ...opened, run };
}

afterAll(killAllGroups);

test("of the reference memory server, the granted reader runs and the writers do not", async () => {
  await using site = createSite({
    expose: ["graph__search_nodes", "graph__create_entities", "graph__delete_entities"],
  });
  const file = `${site.root}/graph.jsonl`;
  const stored = JSON.stringify({
    type: "entity",
    name: "Tiber",
    entityType: "river",
    observations: ["flows through Rome"],
  });
  writeFileSync(file, stored);
  const graph = {
    command: process.execPath,
    args: [Bun.resolveSync("@modelcontextprotocol/server-memory/dist/index.js", import.meta.dir)],
    env: { MEMORY_FILE_PATH: file },
    tools: {
      search_nodes: { capability: "memory.read", read_only: true },
      delete_entities: { capability: "fs.write" },
    },
  };
  site.configure({ mcp_servers: { graph } });
  const peer = await site.embed();
  expect(await peer.toolJson("graph__search_nodes", { query: "Rome" })).toMatchObject({
    entities: [{ name: "Tiber" }],
  });
  expect(await peer.json("tools_list")).toMatchObject([
    { name: "graph__search_nodes", inputSchema: { required: ["query"] } },
  ]);
  await expect(peer.tool("graph__search_nodes", {})).rejects.toMatchObject({ code: -32602 });
  await expect(peer.tool("graph__create_entities", { entities: [] })).rejects.toMatchObject({ code: -32601 });
  expect(textOf(await peer.tool("graph__delete_entities", { entityNames: ["Tiber"] }))).toStartWith(
    "[denied] AUTHORITY_CAPABILITY_DENIED",
  );
  expect(readFileSync(file, "utf8")).toBe(stored);
});

describe("a mounted server", () => {
  const tools = {
    ...grants("mirror", "whoami", "huge", "die", "shell", "ask", "count", "hang", "afterCancel", "absent"),
    ...grants("refuse", "shelf.find"),
  };
  const far = { ...REMOTE, env: { GIVEN: "1" }, tools };
  let site: ReturnType<typeof createSite>;
  let peer: Awaited<ReturnType<typeof site.spawn>>;

  beforeAll(async () => {
    const mcp_servers = { far, unlabelled: { ...far, tools: { mirror: { capability: "reply" } } }, not__this: far };
    const expose = [
      ...Object.keys(tools).map((name) => `far__${name.replace(".", "_")}`),
      "unlabelled__mirror",
      "not__this__mirror",
    ];
    site = createSite({ expose, config: { mcp_servers } });
    peer = await site.spawn();
  });
  afterAll(() => site[Symbol.asyncDispose]());

  test("gets the minimal environment and its own", async () => {
    expect((await peer.toolJson("far__whoami")).env).toEqual(["GIVEN", "HOME", "PATH"]);
  });

  test("grants nothing by its annotations, and has no reserved or ill-named tool run", async () => {
    expect(textOf(await peer.tool("unlabelled__mirror"))).toStartWith("[denied] APPROVAL_UNAVAILABLE_NON_INTERACTIVE");
    expect(textOf(await peer.tool("far__shell"))).toStartWith("[denied] HARD_CONSTRAINT_DENIED");
    for (const name of ["far__absent", "not__this__mirror"]) {
      await expect(peer.tool(name)).rejects.toMatchObject({ code: -32601 });
      await peer.logged(`left out the tool ${name}`);
    }
  });

  test("has its errors, images and progress passed through", async () => {
    const result = { content: [{ type: "image", data: "AAEC", mimeType: "image/png" }], isError: true };
    expect(await peer.tool("far__mirror", result)).toEqual(result);
    expect(textOf(await peer.tool("far__huge"))).toStartWith("[error] RESULT_TOO_LARGE");
    const request = peer.begin("tool_call", { name: "far__count" });
    await request.response();
    expect(request.progress()).toEqual(["one", "two"]);
  });

  test("has its text resources, links and lone structured content turned into text", async () => {
    const embedded = { type: "resource", resource: { uri: "repo://a", text: "oil the hinge" } };
    const link = { type: "resource_link", uri: "repo://b", name: "Plan", description: "For May." };
    const structuredContent = { crates: 7 };
    expect((await peer.tool("far__mirror", { content: [embedded, link], structuredContent })).content).toEqual([
      { type: "text", text: "oil the hinge" },
      { type: "text", text: "Plan <repo://b> For May." },
    ]);
    expect(await peer.tool("far__mirror", { structuredContent, isError: true })).toEqual({
      content: [{ type: "text", text: '{"crates":7}' }],
      isError: true,
    });
    const blob = { type: "resource", resource: { uri: "repo://c", blob: "AAEC" } };
    expect(textOf(await peer.tool("far__mirror", { content: [blob] }))).toStartWith("[error] UNSUPPORTED_CONTENT");
    expect(await peer.tool("far__mirror", {})).toEqual({ content: [], isError: false });
  });

  test.each([-32602, -32000, -32001])("has its JSON-RPC error %i passed on with the message", async (code) => {
    expect(await peer.tool("far__refuse", { code, message: "no such rate" })).toEqual({
      content: [{ type: "text", text: `[error] TOOL_FAILED: far__refuse returned the error ${code}: no such rate` }],
      isError: true,
    });
  });

  test("has a dotted tool called by a name with an underscore", async () => {
    expect(await peer.toolJson("far__shelf_find")).toBe("found");
  });

  test("has a message of many chunks read whole", async () => {
    const content = [{ type: "text", text: "河\n".repeat(100_000) }];
    expect((await peer.tool("far__mirror", { content })).content).toEqual(content);
  });

  test("has its question declined, in the turn that called it", async () => {
    site.model.script(call("far__ask"));
    const { text, session_id } = await peer.prompt("go");
    expect(text).toBe('echo: {"action":"decline"}');
    const records = (await site.audit("question.declined")).filter((record) => record.session_id);
    expect(records).toMatchObject([{ session_id, tool: "far__ask" }]);
  });

  test("has a question among several calls audited on its own, and hears of a cancel", async () => {
    const request = peer.begin("tool_call", { name: "far__hang" });
    await request.reported("hanging");
    // With two calls open, a question cannot be put down to either.
    await peer.tool("far__ask");
    expect((await site.audit("question.declined")).at(-1)).not.toHaveProperty("session_id");
    request.cancel();
    expect(await peer.toolJson("far__afterCancel")).toBe("it was cancelled");
  });

  test("fails the call in which it dies, and is restarted by the next", async () => {
    const { pid } = await peer.toolJson("far__whoami");
    expect(textOf(await peer.tool("far__die"))).toStartWith("[error] TOOL_FAILED: far__die failed.");
    expect((await peer.toolJson("far__whoami")).pid).not.toBe(pid);
  });
});

test("a mount starts only when it is needed, and a broken one is tried once for all listings", async () => {
  await using site = createSite({ expose: ["broken__look", "missing__look", "memory_browse"] });
  const starts = `${site.root}/starts`;
  const broken = { command: "/bin/sh", args: ["-c", 'echo start >> "$0"', starts], tools: grants("look") };
  site.configure({ mcp_servers: { broken, missing: { command: "/no/such/server", tools: grants("look") } } });
  const peer = await site.embed();
  expect(await peer.toolJson("memory_browse")).toEqual([]);
  expect(existsSync(starts)).toBe(false);
  for (const _ of [1, 2]) expect(await peer.json("tools_list")).toMatchObject([{ name: "memory_browse" }]);
  expect(readFileSync(starts, "utf8")).toBe("start\n");
});

test("at the end of input a mount is asked to stop before it is killed", async () => {
  await using site = createSite({ expose: ["tidy__look"] });
  // A wrapper that outlives its stdin, and tidies up on SIGTERM.
  const script = `trap 'echo tidied > "$0"' TERM; "$@"; sleep 600 & wait`;
  const server = [process.execPath, `${import.meta.dir}/../support/remote-server.ts`];
  site.configure({
    mcp_servers: {
      tidy: { command: "/bin/sh", args: ["-c", script, `${site.root}/note`, ...server], tools: grants("look") },
    },
  });
  const peer = await site.spawn();
  await expect(peer.tool("tidy__look")).rejects.toMatchObject({ code: -32601 });
  expect(await peer.close()).toBe(0);
  expect(readFileSync(`${site.root}/note`, "utf8")).toBe("tidied\n");
});

test("a listing goes on without a mount that is slow to start, and a later one has its tools", async () => {
  const mount = openMount({ ...REMOTE, tools: grants("mirror") }, { firstStartMs: 1 });
  expect(await mount.listTools()).toBeUndefined();
  await mount.waitForTools();
  expect([...(await mount.listTools()).keys()]).toEqual(["far__mirror"]);
});

test("after a timeout, a mount is kept if it answers a ping, and restarted if it does not", async () => {
  const tools = grants("whoami", "hang", "freeze");
  const mount = openMount({ ...REMOTE, tools }, { tool_seconds: 0.001, pingMs: 500 });
  const timeOut = (name) => mount.run(name, {}, { signal: AbortSignal.timeout(20), progress() {} }).catch(() => {});
  const { pid } = await mount.run("whoami");
  await timeOut("hang");
  // Nothing signals a restart that must not happen, so this outwaits the ping.
  await Bun.sleep(600);
  expect((await mount.run("whoami")).pid).toBe(pid);
  await timeOut("freeze");
  await eventually(() => !isRunning(pid));
  expect((await mount.run("whoami")).pid).not.toBe(pid);
});

test("a mount gets the network settings as variables, under its own", async () => {
  const network = { proxy: "http://127.0.0.1:9", no_proxy: ".corp.test", ca_file: "/dev/null" };
  const mount = openMount({ ...REMOTE, env: { HTTP_PROXY: "own" }, tools: grants("variable") }, { network });
  const names = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS"];
  expect(await Promise.all(names.map((name) => mount.run("variable", { name })))).toEqual([
    network.proxy,
    "own",
    "localhost,127.0.0.1,::1,.corp.test",
    network.ca_file,
  ]);
});

/** A server in a few lines. `onRequest` is code that sees `id`, `method`, `params`, `send` and the list `names`. */
function scripted(onRequest: string, ...granted: string[]) {
  const script = `
    let names = ["first"], capabilities;
    const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
    const answer = (id, value) => send({ id, result: { content: [{ type: "text", text: JSON.stringify(value) }] } });
    for await (const line of console) {
      const { id, method, params } = JSON.parse(line || "{}");
      const serverInfo = { name: "scripted", version: "1" };
      if (method === "initialize") send({ id, result: { ...params, capabilities: { tools: {} }, serverInfo } });
      if (method === "initialize") capabilities = params.capabilities;
      const tools = names?.map((name) => ({ name, inputSchema: { type: "object" } }));
      if (method === "tools/list" && tools) send({ id, result: { tools } });
      if (method === "tools/call") { ${onRequest} }
    }`;
  return { command: process.execPath, args: ["-e", script], env: {}, tools: grants(...granted) };
}

const CHANGE = 'names = params.arguments.names; send({ method: "notifications/tools/list_changed" }); answer(id, 1);';

test("when a server says that its tools changed, granted ones come and go, and no other comes", async () => {
  const mount = openMount(scripted(CHANGE, "first", "second"));
  await mount.run("first", { names: ["second", "third"] });
  expect([...(await mount.waitForTools()).keys()]).toEqual(["far__second"]);
});

test("a server that does not list its changed tools keeps the earlier ones", async () => {
  const mount = openMount(scripted(CHANGE, "first"), { laterStartMs: 1 });
  await mount.run("first");
  expect([...(await mount.waitForTools()).keys()]).toEqual(["far__first"]);
});

test("a server is not told that we show links, and the link of its sign-in error reaches the caller", async () => {
  const elicitations = [{ mode: "url", elicitationId: "1", url: "https://sign-in.invalid/a?b=c", message: "Sign in." }];
  const error = { code: -32042, message: "Needs sign-in", data: { elicitations } };
  const onRequest = `params.arguments.error ? send({ id, ...params.arguments }) : answer(id, capabilities);`;
  const mount = openMount(scripted(onRequest, "first"));
  expect(await mount.run("first")).toEqual({ elicitation: { form: {} } });
  const tool = (await mount.waitForTools()).get("far__first");
  expect(textOf(await tool.execute({ error }, { signal: new AbortController().signal }))).toEndWith(
    "-32042: Needs sign-in\nSign in. <https://sign-in.invalid/a?b=c>",
  );
});

test("of grants that get one name, the one that needed no renaming keeps it, or else the first", () => {
  const tools = grants("a.b", "a_b", "c/d", "c.d", "x".repeat(60));
  expect(listGrants({ mcp_servers: { far: { tools } } }).map(({ problem, name }) => problem ?? name)).toEqual([
    "a_b of far already has the name far__a_b",
    "far__a_b",
    "far__c_d",
    "c/d of far already has the name far__c_d",
    "a name may have at most 64 characters",
  ]);
});
