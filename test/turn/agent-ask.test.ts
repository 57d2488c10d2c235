import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { call, echo, reject, say, stall } from "../support/model.ts";
import { textOf } from "../support/peer.ts";
import { createSite } from "../support/site.ts";

const agents = { main: { model: "local/main" }, ada: { model: "local/ada" }, bo: { model: "local/bo" }, idle: {} };

/** Each agent's model has the agent's name, and gives the reply that is listed under it. */
function createPanel(replies = {}, config = {}) {
  const site = createSite({ expose: ["agent_ask"], config: { agents, ...config } });
  site.model.otherwise = (request) => (replies[request.model] ?? echo)(request);
  return site;
}

const begin = (peer, args) => peer.begin("tool_call", { name: "agent_ask", arguments: args });
const listSessions = (request) => request.progress().flatMap((message) => /^session (.*)/.exec(message)?.[1] ?? []);

test("the agents run at once, one's failure disturbs no other, and the answers come in the order asked", async () => {
  await using site = createPanel({
    bo: (request) => site.model.request(2).then(() => say("last")(request)),
    ada: reject(404),
  });
  const peer = await site.embed();
  const { answers } = await peer.toolJson("agent_ask", { prompt: "go", agents: ["bo", "ada", "main"] });
  expect(Object.keys(answers[0])).toEqual([
    "agent",
    "model",
    "session_id",
    "text",
    "assistant_msg_id",
    "failed",
    "usage",
  ]);
  expect(answers).toMatchObject([
    { agent: "bo", model: "local/bo", text: "last", failed: false },
    { agent: "ada", failed: true },
    { agent: "main", text: "echo: go", failed: false },
  ]);
  const followUp = await peer.toolJson("agent_ask", { prompt: "why?", session_id: answers[0].session_id });
  expect(followUp.answers).toMatchObject([{ agent: "bo", session_id: answers[0].session_id }]);
  expect(await peer.history(answers[0].session_id)).toEqual(["go", "last", "why?", "last"]);
});

test.each([
  [{ agents: [] }, "at least one"],
  [{ agents: ["ada", "ada"] }, "once"],
  [{ agents: ["idle"] }, "main, ada, bo"],
  [{ agents: ["ada"], session_id: "mcp_1" }, "omit agents"],
  [{ session_id: "mcp_1", session_ids: ["mcp_2"] }, "session_ids alone"],
  [{ session_ids: ["mcp_1"], compare: true }, "two or more"],
  [{ files: Array(501).fill("a") }, "at most 500"],
  [{ session_id: "mcp_1" }, "names no session"],
])("%j is refused as invalid, and starts nothing", async (args, fix) => {
  await using site = createPanel();
  const peer = await site.embed();
  const { error } = await begin(peer, { prompt: "go", ...args }).response();
  expect(error).toEqual({ code: -32602, message: expect.stringContaining(fix) });
  expect(await peer.json("sessions_list")).toEqual([]);
});

test("--lenient takes an empty session_id and a stringified number inside a tool's arguments", async () => {
  await using site = createSite({ expose: ["agent_ask", "memory_browse"] });
  const [lenient, strict] = [await site.embed({ lenient: true }), await site.embed()];
  expect((await lenient.toolJson("agent_ask", { prompt: "go", session_id: "" })).answers).toHaveLength(1);
  expect(await lenient.toolJson("memory_browse", { limit: "2" })).toEqual([]);
  await expect(strict.tool("memory_browse", { limit: "2" })).rejects.toThrow("-32602");
});

test("the call takes no slot and each turn takes one, and if not all fit none starts", async () => {
  await using site = createPanel(
    { ada: stall(), bo: stall() },
    { limits: { concurrent_requests: 3, tool_seconds: 0.001 } },
  );
  const peer = await site.embed();
  const first = begin(peer, { prompt: "go", agents: ["ada", "bo"] });
  await site.model.request(1);
  const refused = await peer.tool("agent_ask", { prompt: "go", agents: ["main", "ada"] });
  expect(textOf(refused)).toStartWith("[error] TOO_MANY_REQUESTS");
  const busy = await peer.tool("agent_ask", { prompt: "go", session_id: listSessions(first)[0] });
  expect(textOf(busy)).toStartWith("[error] SESSION_BUSY");
  expect((await peer.toolJson("agent_ask", { prompt: "go" })).answers).toMatchObject([{ failed: false }]);
  expect(await peer.json("sessions_list")).toHaveLength(3);
});

test("a model in a turn is neither offered agent_ask nor let run it", async () => {
  await using site = createPanel({}, { permissions: { allow: ["*"] } });
  site.model.script(call(["agent_ask", { prompt: "nested" }]));
  const peer = await site.embed();
  expect((await peer.prompt("go")).text).toContain("UNKNOWN_TOOL");
  expect([site.model.requests[0].tools, (await peer.json("sessions_list")).length]).toEqual([undefined, 1]);
});

test.each(["prompt_cancel", "request_cancelled", "connection_closed"])(
  "%s stops every live turn of the request with one record each, and a finished turn keeps its answer",
  async (reason) => {
    await using site = createPanel({ ada: stall("half"), bo: stall() });
    const [peer, reader] = [await site.embed(), await site.embed({ waitSeconds: 60 })];
    const request = begin(peer, { prompt: "go", agents: ["main", "ada", "bo"] });
    await site.model.request(2);
    await peer.frame((frame) => frame.params?.message?.includes("ada: half"));
    const [main, ada, bo] = listSessions(request);
    expect(await reader.history(main)).toEqual(["go", "echo: go"]);
    expect(await peer.json("prompt_cancel", { session_id: main })).toMatchObject({ cancelled: false });

    if (reason === "prompt_cancel") await peer.call("prompt_cancel", { session_id: bo });
    else if (reason === "request_cancelled") request.cancel();
    else await peer.close();
    expect([await reader.history(ada), await reader.history(bo)]).toEqual([
      ["go", "half\n\n[cancelled]"],
      ["go", "[cancelled]"],
    ]);
    const records = await site.audit("mcp.request.cancelled");
    expect(records.map((record) => [record.session_id, record.reason]).sort()).toEqual(
      [
        [ada, reason],
        [bo, reason],
      ].sort(),
    );
    if (reason === "prompt_cancel") expect(await request.response()).toMatchObject({ error: { code: 0 } });
    else expect(request.responses()).toEqual([]);
  },
);

test("files reach the model once, ahead of the prompt, stay as they were, and fail only a window that they overflow", async () => {
  await using site = createPanel({ main: say("fine") });
  const folder = `${site.root}/repo`;
  mkdirSync(folder);
  writeFileSync(`${folder}/a.txt`, `marzipan\n${"filler\n".repeat(3000)}`);
  site.configure({ shared_dirs: [folder], agents: { ...agents, ada: { model: "local/ada", context_window: 2048 } } });
  const peer = await site.embed();
  const { answers } = await peer.toolJson("agent_ask", { prompt: "Review.", files: [folder], agents: ["ada", "main"] });
  expect(answers).toMatchObject([{ failed: true, text: expect.stringContaining("attached files") }, { text: "fine" }]);

  writeFileSync(`${folder}/a.txt`, "praline");
  await peer.prompt("And now?", answers[1].session_id);
  expect(site.model.requests[1].messages[1].content.match(/marzipan|praline|Review\.$/g)).toEqual([
    "marzipan",
    "Review.",
  ]);
  expect((await peer.history(answers[1].session_id))[0]).toBe("Review.");
  expect(textOf(await peer.tool("agent_ask", { prompt: "go", files: [site.home.config] }))).toContain(
    "FILE_NOT_SHARED",
  );
  expect(site.model.requests).toHaveLength(2);
});
