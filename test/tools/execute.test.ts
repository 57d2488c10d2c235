import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { call, say } from "../support/model.ts";
import { textOf } from "../support/peer.ts";
import { eventually, isRunning, stubborn } from "../support/processes.ts";
import { createSite, tool } from "../support/site.ts";

const MARK = 'require("node:fs").appendFileSync(import.meta.dir + "/runs", "x");';
const marking = (fields = {}) => tool(`${MARK} return "ran";`, fields);
const runs = (site) =>
  existsSync(`${site.home.tools}/runs`) ? readFileSync(`${site.home.tools}/runs`, "utf8").length : 0;
const numbered = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };

test.each([
  ["hidden", {}, {}, "UNKNOWN_TOOL", -32601],
  ["typed", { inputSchema: numbered, capability: "fs.read" }, { n: "1" }, "INVALID_ARGUMENTS", -32602],
  ["BASH", {}, {}, "HARD_CONSTRAINT_DENIED"],
  ["save", { writes: ["to"] }, { to: "/tmp/x" }, "HARD_CONSTRAINT_DENIED"],
  ["reader", { capability: "fs.read" }, {}, "AUTHORITY_CAPABILITY_DENIED"],
  ["banned", {}, {}, "PERMISSION_RULE_DENY"],
  ["doubted", {}, {}, "APPROVAL_UNAVAILABLE_NON_INTERACTIVE"],
  ["changer", { readOnly: false }, {}, "APPROVAL_UNAVAILABLE_NON_INTERACTIVE"],
  // The default keeps Bun from taking the last parameter for a `done` callback.
])(
  "%s is refused alike to a client and to a model, is audited, and does not run",
  async (name, fields, args, reason, code = 0) => {
    const permissions = { deny: ["banned"], ask: ["doubted"], allow: ["BASH", "save", "reader", "banned", "doubted"] };
    const mcp_server = { exposed_tools: name === "hidden" ? ["fine"] : [name, "fine"] };
    await using site = createSite({
      tools: { [name]: marking(fields), fine: marking() },
      config: { permissions, mcp_server },
    });
    const peer = await site.embed();
    const denial = expect.stringMatching(`^\\[denied\\] ${reason}: `);

    if (code) await expect(peer.tool(name, args)).rejects.toMatchObject({ code });
    else expect(await peer.tool(name, args)).toEqual({ content: [{ type: "text", text: denial }], isError: true });
    site.model.script(call([name, args]), say("I could not."));
    expect(await peer.prompt("try")).toMatchObject({ text: "I could not.", failed: false });
    expect(site.model.requests[1].messages.at(-1)).toMatchObject({ role: "tool", content: denial });

    expect(await site.audit("tool.denied")).toMatchObject([
      { tool: name, reason },
      { tool: name, reason },
    ]);
    expect(await site.audit("question.declined")).toHaveLength(reason.startsWith("APPROVAL") ? 1 : 0);
    expect(runs(site)).toBe(0);
    await peer.tool("fine");
    expect(runs(site)).toBe(1);
  },
);

test("an unknown and an unexposed name get the same bytes", async () => {
  await using site = createSite({
    tools: { hidden: marking() },
    config: { mcp_server: { exposed_tools: ["absent"] } },
  });
  const peer = await site.embed();
  const answers = new Set();
  for (const name of ["absent", "hidden", "memory_get", "never heard of"])
    answers.add(JSON.stringify(await peer.begin("tool_call", { name }, "same").response()));
  expect([...answers]).toEqual([expect.stringContaining("-32601")]);
});

test("a tool whose record cannot be written does not run", async () => {
  await using site = createSite({ tools: { fine: marking() } });
  const peer = await site.embed();
  await site.audit();
  peer.services.store.run("PRAGMA query_only = ON");
  expect(await peer.toolJson("fine")).toMatchObject({ reason_code: "STORE_UNAVAILABLE" });
  expect(runs(site)).toBe(0);
});

test("each question is declined at once and put down to its own turn, and the tool runs once", async () => {
  const curious = tool(`${MARK} return JSON.stringify([await ctx.ask("May I?"), await ctx.ask("Please?")]);`);
  await using site = createSite({ tools: { curious } });
  const peer = await site.embed();
  const bystander = Promise.withResolvers();
  site.model.script((request) => bystander.promise.then(() => say("undisturbed")(request)), call("curious"));
  const other = peer.prompt("wait");
  await site.model.request(0);
  const { session_id, text } = await peer.prompt("ask");
  bystander.resolve();
  expect(text).toBe('echo: [{"status":"declined"},{"status":"declined"}]');
  expect((await other).text).toBe("undisturbed");
  expect(runs(site)).toBe(1);
  expect(await site.audit("question.declined")).toMatchObject([
    { session_id, tool: "curious" },
    { session_id, tool: "curious" },
  ]);
});

test("a tool that times out is aborted, may spawn no more, and its late result is dropped", async () => {
  const slow = tool(
    `await new Promise((resolve) => ctx.signal.addEventListener("abort", resolve));
     globalThis.lateSpawn = ctx.spawn(["true"]).catch((error) => error.message);
     return "late";`,
    { timeoutSeconds: 0.01 },
  );
  await using site = createSite({
    tools: { slow, stuck: tool("await new Promise(() => {});") },
    config: { limits: { tool_seconds: 0.02 } },
  });
  const peer = await site.embed();
  expect(textOf(await peer.tool("slow"))).toBe("[error] TOOL_TIMEOUT: slow took more than 0.01 seconds.");
  expect(await globalThis.lateSpawn).toContain("the call has ended");
  expect(textOf(await peer.tool("stuck"))).toBe("[error] TOOL_TIMEOUT: stuck took more than 0.02 seconds.");
});

test("processes that ignore SIGTERM are killed after the grace, though their tool never returns", async () => {
  await using site = createSite({ tools: { stubborn } });
  const peer = await site.embed();
  const request = peer.begin("tool_call", { name: "stubborn" });
  const pids = (await request.reported("pids ")).split(" ");
  expect(pids.map(isRunning)).toEqual([true, true]);
  request.cancel();
  await eventually(() => !pids.some(isRunning));
});

test("omitted and null arguments are an empty object, and others arrive as they were sent", async () => {
  const inputSchema = { type: "object", properties: { n: { type: "integer", default: 1 } } };
  await using site = createSite({ tools: { mirror: tool("return JSON.stringify(args);", { inputSchema }) } });
  const peer = await site.embed();
  for (const args of [undefined, null]) expect(await peer.toolJson("mirror", args)).toEqual({});
  expect(textOf(await peer.tool("mirror", { constructor: [null], extra: "7" }))).toBe(
    '{"constructor":[null],"extra":"7"}',
  );
});
