import { expect, test } from "bun:test";
import { call, say, stall } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";

const CANCELLED = { code: 0, message: "Request cancelled" };

/** Reports that it runs, and waits for its signal. What it says and returns after that must go nowhere. */
const patient = tool(`
  ctx.progress("waiting");
  await new Promise((resolve) => ctx.signal.addEventListener("abort", resolve));
  ctx.progress("too late");
  return "too late";`);

async function stalledTurn(site, peer, id = undefined) {
  site.model.script(stall("So far"));
  const turn = peer.begin("prompt_send", { prompt: "think" }, id);
  await turn.reported("So far");
  return { ...turn, session_id: await turn.reported("session "), request: site.model.requests.at(-1) };
}

test("prompt_cancel stops the turn, keeps its text, records it once and frees the session", async () => {
  await using site = createSite();
  const peer = await site.spawn();
  const { session_id, ...turn } = await stalledTurn(site, peer);
  const twice = await Promise.all([1, 2].map(() => peer.json("prompt_cancel", { session_id })));
  expect(twice).toEqual([
    { session_id, cancelled: true },
    { session_id, cancelled: false },
  ]);
  expect(turn.responses()).toEqual([{ jsonrpc: "2.0", id: turn.id, error: CANCELLED }]);
  await turn.request.closed;
  expect(await peer.history(session_id)).toEqual(["think", "So far\n\n[cancelled]"]);
  expect(await site.audit("mcp.request.cancelled")).toMatchObject([
    { session_id, request_id: turn.id, reason: "prompt_cancel" },
  ]);
  expect(await peer.prompt("again", session_id)).toMatchObject({ text: "echo: again" });
});

test("an SDK client's abort gets no frame, and a retry in the same breath is not told that the session is busy", async () => {
  await using site = createSite();
  const peer = await site.spawn();
  const { session_id } = await peer.prompt("first");
  site.model.script(stall());
  const controller = new AbortController();
  const turn = peer
    .call("prompt_send", { prompt: "think", session_id }, { signal: controller.signal })
    .catch((error) => error);
  const request = await site.model.request(1);
  controller.abort("the user's own words");
  expect(await peer.prompt("again", session_id)).toMatchObject({ text: "echo: again" });
  expect((await turn).message).toContain("the user's own words");
  await request.closed;

  const [record, ...others] = await site.audit("mcp.request.cancelled");
  expect([record.reason, others]).toEqual(["request_cancelled", []]);
  expect(peer.frames.filter((frame) => frame.id === record.request_id)).toEqual([]);
  expect(await peer.history(session_id)).toEqual([
    "first",
    "echo: first",
    "think",
    "[cancelled]",
    "again",
    "echo: again",
  ]);
});

test("prompt_cancel is false, and changes nothing, for a foreign, finished or unknown turn", async () => {
  await using site = createSite();
  const [mine, other] = [await site.embed(), await site.embed()];
  const finished = await other.prompt("done");
  const live = await stalledTurn(site, mine);
  for (const session_id of [live.session_id, finished.session_id, "unknown"]) {
    expect(await other.json("prompt_cancel", { session_id })).toEqual({ session_id, cancelled: false });
  }
  other.send({ method: "notifications/cancelled", params: { requestId: live.id } });
  expect(await other.history(finished.session_id)).toEqual(["done", "echo: done"]);
  expect(await other.history(live.session_id)).toEqual(["think"]);
  expect(await site.audit("mcp.request.cancelled")).toEqual([]);
});

test("a cancel stops one turn, and its neighbour is answered", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const doomed = await stalledTurn(site, peer);
  const go = Promise.withResolvers();
  site.model.script((request) => go.promise.then(() => say("still here")(request)));
  const neighbour = peer.prompt("other");
  await site.model.request(1);
  await peer.json("prompt_cancel", { session_id: doomed.session_id });
  go.resolve();
  expect(await neighbour).toMatchObject({ text: "still here", failed: false });
});

test("a turn cancelled inside a tool starts no further tool or model call", async () => {
  await using site = createSite({ tools: { patient } });
  const peer = await site.embed();
  site.model.script(call("patient", "patient"));
  const turn = peer.begin("prompt_send", { prompt: "go" });
  await turn.reported("waiting");
  const session_id = await turn.reported("session ");
  expect(await peer.json("prompt_cancel", { session_id })).toMatchObject({ cancelled: true });
  expect(turn.progress().at(-1)).toBe("waiting");
  expect(site.model.requests).toHaveLength(1);
  expect(await site.audit("tool.called")).toHaveLength(1);

  await peer.prompt("what happened?", session_id);
  expect(site.model.requests[1].messages.slice(2, 5).map((message) => message.content)).toEqual([
    expect.stringContaining("outcome unknown"),
    expect.stringContaining("not run"),
    "[cancelled]",
  ]);
});

test("a cancelled tool_call gets no further frame, frees its place, and is recorded once", async () => {
  await using site = createSite({ tools: { patient }, config: { limits: { concurrent_requests: 1 } } });
  const peer = await site.embed();
  const request = peer.begin("tool_call", { name: "patient" }, 0);
  await request.reported("waiting");
  expect(await peer.prompt("one too many")).toMatchObject({ reason_code: "TOO_MANY_REQUESTS" });
  request.cancel();
  request.cancel();
  expect(await peer.prompt("room now")).toMatchObject({ failed: false });
  expect([request.responses(), request.progress()]).toEqual([[], ["waiting"]]);
  expect(await site.audit("mcp.request.cancelled")).toMatchObject([
    { request_id: 0, tool: "patient", reason: "request_cancelled" },
  ]);
});

test.each([
  ["prompt_send", { prompt: "never" }],
  ["tool_call", { name: "patient" }],
])("a %s that arrives with its cancel never starts", async (name, args) => {
  await using site = createSite({ tools: { patient } });
  const peer = await site.embed();
  const lines = [
    { jsonrpc: "2.0", id: "both", method: "tools/call", params: { name, arguments: args } },
    { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: "both" } },
  ];
  peer.write(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  expect(await peer.json("sessions_list")).toEqual([]);
  expect(peer.frames.filter((frame) => frame.id === "both")).toEqual([]);
  expect((await site.audit()).map((record) => record.event)).toEqual([
    "mcp.connection.opened",
    "mcp.request.cancelled",
  ]);
});
