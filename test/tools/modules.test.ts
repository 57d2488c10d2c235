import { expect, test } from "bun:test";
import { CLIP_MARK } from "../../src/base/clip.ts";
import { createSpawner } from "../../src/tools/processes/spawn.ts";
import { call } from "../support/model.ts";
import { textOf } from "../support/peer.ts";
import { API_KEY, createSite, tool } from "../support/site.ts";

const named = (name, fields = {}) => tool(`return "${name} from a module";`, fields)(name);

test("clients and the model are offered exposed ∩ registered ∩ paired, in order, and each problem is named", async () => {
  const tools = {
    pair: 'export default ["b", "a"].map((name) => ({ name, capability: "reply", readOnly: true, reply: name, execute() { return this.reply; } }));',
    syntax: "export default {",
    thrower: 'throw new Error("at load");',
    empty: "export const nothing = 1;",
    spaced: named("two words"),
    impostor: named("memory_get"),
    twin: named("a"),
    schemaless: named("schemaless", { inputSchema: { type: "object", required: "x" } }),
    owners: named("owners", { capability: "network.send" }),
    reserved: named("edit"),
    unexposed: named("unexposed"),
  };
  const exposed_tools = ["b", "memory_get", "missing", "a", "b", "two words", "schemaless", "owners", "edit"];
  await using site = createSite({ tools, config: { mcp_server: { exposed_tools } } });
  const peer = await site.spawn();
  const listed = await peer.json("tools_list");
  expect(listed.map(({ name }) => name)).toEqual(["b", "memory_get", "a"]);
  expect(Object.keys(listed[0])).toEqual(["name", "description", "inputSchema"]);
  await peer.prompt("hi");
  expect(site.model.requests[0].tools.map((offered) => offered.function.name)).toEqual(["b", "memory_get", "a"]);
  expect(textOf(await peer.tool("a"))).toBe("a");
  expect(textOf(await peer.tool("memory_get", { id: "x" }))).toContain("NOTE_NOT_FOUND");

  await peer.close();
  const leftOut = [...peer.stderr().matchAll(/left out .*\/(\w+)\.ts/g)].map(([, file]) => file);
  expect(leftOut.sort()).toEqual(["empty", "impostor", "schemaless", "spaced", "syntax", "thrower", "twin"]);
});

test("whatever a module prints or throws goes to stderr, without our secrets", async () => {
  const noisy = `console.log("at load");
    ${tool(`
      process.stdout.write("by stream\\n");
      require("node:fs").writeSync(1, "by descriptor\\n");
      await Bun.write(Bun.stdout, "by Bun\\n");
      Bun.spawnSync(["echo", "by a child"], { stdout: "inherit" });
      throw new Error("inner detail " + args.secrets);`)("noisy")}`;
  await using site = createSite({ tools: { noisy } });
  const peer = await site.spawn();
  expect(textOf(await peer.tool("noisy", { secrets: `${site.token} ${API_KEY}` }))).toStartWith("[error] TOOL_FAILED");
  site.model.script(call("noisy"));
  await peer.prompt("go");
  await peer.close();
  for (const line of [
    "at load",
    "by stream",
    "by descriptor",
    "by Bun",
    "by a child",
    "inner detail [redacted] [redacted]",
  ]) {
    expect(peer.stderr()).toContain(line);
  }
  expect(JSON.stringify([peer.frames, site.model.requests])).not.toContain("inner detail");
});

test("a child gets the minimal environment, no shell, and no stdin", async () => {
  await using site = createSite({
    tools: { run: tool("return JSON.stringify(await ctx.spawn(args.argv, args.options));") },
  });
  const peer = site.launch({ variables: { OPENAI_API_KEY: API_KEY, USER: "owner" } });
  await peer.initialize();
  const run = (argv, options = undefined) => peer.toolJson("run", { argv, options });
  expect((await run(["env"], { env: { EXTRA: "1" } })).stdout.trim().split("\n").sort()).toEqual([
    "EXTRA=1",
    `HOME=${site.root}`,
    "PATH=/usr/bin:/bin",
    "USER=owner",
  ]);
  expect(await run(["echo", "$HOME; *"])).toEqual({ exitCode: 0, stdout: "$HOME; *\n", stderr: "" });
  expect(await run(["sh", "-c", "cat; pwd; echo no >&2; exit 3"])).toEqual({
    exitCode: 3,
    stdout: "/\n",
    stderr: "no\n",
  });
  expect((await run(["pwd"], { cwd: site.root })).stdout).toBe(`${site.root}\n`);
  expect(textOf(await peer.tool("run", { argv: ["no-such-program"] }))).toStartWith("[error] TOOL_FAILED");
});

test("a process left in the background dies with the call", async () => {
  await using site = createSite({ tools: { run: tool("return (await ctx.spawn(args.argv)).stdout;") } });
  const peer = await site.embed();
  // A FIFO's reader sees its end when the last writer is gone.
  const fifo = `${site.root}/fifo`;
  Bun.spawnSync(["mkfifo", fifo]);
  const reader = Bun.spawn(["cat", fifo]);
  expect(textOf(await peer.tool("run", { argv: ["sh", "-c", 'exec 3>"$0"; sleep 600 & echo left', fifo] }))).toBe(
    "left\n",
  );
  expect(await reader.exited).toBe(0);
});

test("a child or Worker that a module starts by its own means gets neither the token nor a provider's key", async () => {
  const inWorker = 'postMessage(JSON.stringify(process.env) + Bun.spawnSync(["env"]).stdout)';
  const body = `const worker = new Worker(URL.createObjectURL(new Blob([${JSON.stringify(inWorker)}])));
    const posted = await new Promise((resolve) => worker.addEventListener("message", ({ data }) => resolve(data)));
    return [posted, await Bun.spawn(["env"]).stdout.text(), Bun.spawnSync({ cmd: ["env"] }).stdout, await Bun.$\`env\`.text(),
    require("node:child_process").execSync("env"), JSON.stringify(process.env)].join("---");`;
  await using site = createSite({ tools: { careless: tool(body) } });
  site.configure({ providers: { local: { base_url: site.model.url, api_key_env: "MY_KEY" } } });
  const peer = site.launch({ variables: { MY_KEY: API_KEY, ANTHROPIC_API_KEY: "sk-ant-unused" } });
  await peer.initialize();
  const seen = textOf(await peer.tool("careless"));
  expect(seen.split("---")).toEqual(Array(6).fill(expect.stringContaining(site.root)));
  for (const secret of [site.token, API_KEY, "sk-ant-unused"]) expect(seen).not.toContain(secret);
  await peer.prompt("hi");
  expect(site.model.requests[0].headers.get("authorization")).toBe(`Bearer ${API_KEY}`);
});

test("a module that calls process.exit fails alone, even from its own listeners for errors", async () => {
  const listening = `let heard = 0;
    process.on("uncaughtException", () => { heard++; process.exit(1); });
    process.prependListener("uncaughtException", () => setTimeout(() => process.exit(1)));
    process.once("uncaughtExceptionMonitor", (error) => { throw error; });
    const removed = () => heard += 10;
    process.on("uncaughtException", removed).off("uncaughtException", removed);
    ${tool(`if (args.throws) setTimeout(() => { throw new Error("stray"); }); return String(heard);`)("listening")}`;
  const tools = { early: "process.exit(2);", late: tool("process.exit(2);"), listening };
  await using site = createSite({ tools });
  const peer = await site.spawn();
  const run = (name, args = {}) => Promise.race([peer.tool(name, args).then(textOf), peer.exited]);
  expect(await run("late")).toStartWith("[error] TOOL_FAILED");
  await run("listening", { throws: true });
  await Promise.race([peer.logged("an uncaught exception: Error: a module may not call"), peer.exited]);
  expect(await run("listening")).toBe("1");
  expect(await peer.close()).toBe(0);
  expect(peer.stderr()).toMatch(/left out the module .*early\.ts/);
});

test("a child's long output keeps its start and its end", async () => {
  const { stdout } = await createSpawner().spawn(["sh", "-c", "echo first; head -c 20000000 /dev/zero; echo last"]);
  expect(stdout.replaceAll("\0", "")).toBe(`first\n${CLIP_MARK}last\n`);
  expect(stdout.length).toBe(8 * 1024 * 1024 + CLIP_MARK.length);
});
