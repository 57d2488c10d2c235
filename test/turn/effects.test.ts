import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { call, delta, events, reject, say } from "../support/model.ts";
import { textOf } from "../support/peer.ts";
import { createSite, tool } from "../support/site.ts";

/** Runs `act` when a turn enters `state` for the `count`th time. */
function onState({ services }, state: string, act: () => void, count = 1) {
  services.recordTransition = (transition) => transition.state === state && --count === 0 && act();
}

/** A prompt that asks for no progress, so that no wait for progress hides a missing yield. */
function sendQuietly(peer, id: string, args: object) {
  peer.send({ id, method: "tools/call", params: { name: "prompt_send", arguments: args } });
  const cancel = () => peer.send({ method: "notifications/cancelled", params: { requestId: id } });
  return { cancel };
}

const listToolResults = (request) =>
  request.messages.filter(({ role }) => role === "tool").map(({ content }) => content);

test("a cancel that is already in the pipe when the answer arrives is read before the commit", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const { session_id } = await peer.prompt("first");
  const sent = Promise.withResolvers();
  onState(peer, "running.settling", () => setImmediate(() => sent.resolve(turn.cancel())));
  const turn = sendQuietly(peer, "late", { prompt: "go", session_id });
  await sent.promise;
  await peer.sdk.ping();
  expect((await peer.history(session_id)).at(-1)).toBe("echo: go\n\n[cancelled]");
});

test("a cancel is heard between one refused call and the next", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const { session_id } = await peer.prompt("first");
  site.model.script(call(...Array(50).fill("missing")));
  const sent = Promise.withResolvers();
  onState(peer, "running.gate", () => setImmediate(() => sent.resolve(turn.cancel())));
  const turn = sendQuietly(peer, "refusals", { prompt: "go", session_id });
  await sent.promise;
  await peer.sdk.ping();
  expect((await site.audit("tool.denied")).length).toBeLessThan(5);
});

test("text that was stored with a step's calls is not repeated in the closing message", async () => {
  await using site = createSite({ tools: { look: tool('return "seen";') } });
  const peer = await site.embed();
  const tool_calls = [{ index: 0, id: "one", function: { name: "look", arguments: "{}" } }];
  site.model.script(events(delta({ content: "Let me look.", tool_calls }), delta({}, "tool_calls")), reject(404));
  const { session_id } = await peer.prompt("go");
  expect(await peer.history(session_id)).toEqual(["go", "Let me look.", expect.stringMatching(/^\[failed: /)]);
});

test("a turn that has lost its lease stores no step and runs no tool", async () => {
  await using site = createSite({ tools: { look: tool('return "seen";') } });
  const [ousted, heir] = [await site.embed(), await site.embed()];
  const release = Promise.withResolvers();
  site.model.script((request) => release.promise.then(() => call("look")(request)));
  const late = ousted.prompt("one");
  await site.model.request(0);
  const [{ id }] = await heir.json("sessions_list");
  rmSync(site.home.locks, { recursive: true });
  await heir.prompt("two", id);
  release.resolve();
  expect(await late).toMatchObject({ reason_code: "STORE_UNAVAILABLE" });
  expect(await site.audit("tool.called")).toEqual([]);
  expect(heir.services.store.all("SELECT id FROM messages")).toHaveLength(4);
});

test("a call that is cancelled while its audit record waits for a lock is told to the model as not run", async () => {
  await using site = createSite({ tools: { deploy: tool('return "deployed";') } });
  const peer = await site.embed();
  const { session_id } = await peer.prompt("first");
  using other = new Database(site.home.database);
  const waiting = Promise.withResolvers();
  onState(peer, "running.gate", () => waiting.resolve(other.run("BEGIN IMMEDIATE")));
  site.model.script(call("deploy"));
  const turn = peer.begin("prompt_send", { prompt: "go", session_id });
  await waiting.promise;
  await peer.sdk.ping();
  turn.cancel();
  await peer.sdk.ping();
  other.run("COMMIT");
  await peer.prompt("what ran?", session_id);
  expect(listToolResults(site.model.requests.at(-1))).toEqual([expect.stringContaining("not run")]);
});

test("a tool that blocks the event loop past the time limit is the last to start", async () => {
  const tools = { block: tool('Bun.sleepSync(1100); return "done";'), deploy: tool('return "deployed";') };
  await using site = createSite({ tools, config: { limits: { turn_seconds: 1 } } });
  const peer = await site.embed();
  await peer.call("tools_list");
  site.model.script(call("block", "deploy"));
  expect(await peer.prompt("go")).toMatchObject({ failed: true, text: expect.stringContaining("turn_seconds") });
  expect((await site.audit("tool.called")).map((record) => record.tool)).not.toContain("deploy");
});

test("an agent's tools narrow what its model is offered and may run, and expose nothing more", async () => {
  const tools = { near: tool('return "near";'), far: tool('return "far";') };
  const agents = { main: { model: "local/test", tools: ["near", "memory_get"] } };
  await using site = createSite({ tools, config: { agents } });
  const peer = await site.embed();
  site.model.script(call("near", "far", "memory_get"));
  await peer.prompt("go");
  expect(site.model.requests[0].tools.map((offered) => offered.function.name)).toEqual(["near"]);
  const unknown = expect.stringContaining("UNKNOWN_TOOL");
  expect(listToolResults(site.model.requests[1])).toEqual(["near", unknown, unknown]);
  expect(textOf(await peer.tool("far"))).toBe("far");
});

test("a client past its daily tokens asks no model, but a turn that has begun finishes", async () => {
  await using site = createSite({ config: { limits: { daily_tokens: 20 } } });
  const peer = await site.embed();
  site.model.script(say("one"), call("missing"), say("two"));
  expect([(await peer.prompt("go")).text, (await peer.prompt("go")).text]).toEqual(["one", "two"]);
  expect(await peer.prompt("go")).toMatchObject({ failed: true, text: expect.stringContaining("daily_tokens") });
  expect(site.model.requests).toHaveLength(3);
});
