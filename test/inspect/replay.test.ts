import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { registerSecret } from "../../src/base/log.ts";
import { loadReplays, MAX_TURNS } from "../../src/inspect/replay.ts";
import { openStore } from "../../src/store/database.ts";
import { call, reject, say, stall } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";
import { seedTurns } from "./seed.ts";

const tools = {
  lookup: tool('return "found";'),
  curious: tool('await ctx.ask("may I?"); return "asked";'),
  deploy: tool('return "deployed";', { readOnly: false }),
  broken: tool('throw new Error("private");'),
  grumpy: tool('return { content: [{ type: "text", text: "no" }], isError: true };'),
  crawl: tool(
    'ctx.progress("crawling"); await new Promise((resolve) => ctx.signal.addEventListener("abort", resolve));',
  ),
};

async function loadTurns({ services: { store } }) {
  await store.flushDeferred();
  return (await loadReplays(store)).turns;
}

const latest = async (peer) => (await loadTurns(peer))[0];

const lines = ({ steps }) =>
  steps.map((step) => [step.event, "→", step.state, step.tool, step.reason].filter(Boolean).join(" "));
const remarks = (turn) => turn.remarks.map(({ text, step }) => [text, turn.steps[step]?.state]);

test("a turn's steps follow the chart's arrows, and a refusal's reason stays with its own call", async () => {
  await using site = createSite({ tools });
  const peer = await site.embed();
  site.model.script(call("missing", "deploy", "curious"), say("done"));
  await peer.prompt("go");
  const turn = await latest(peer);
  expect(turn).toMatchObject({ title: "go", status: "answered", inputTokens: 22, outputTokens: 10 });
  expect(lines(turn)).toEqual([
    "prompt → running.fitting",
    "[fitsWindow] → running.model",
    "[hasToolCalls] → running.next",
    "[hasCallsLeft] → running.gate missing",
    "[isDenied] → running.next missing UNKNOWN_TOOL",
    "[hasCallsLeft] → running.gate deploy",
    "[needsApproval] → awaiting-denied deploy APPROVAL_UNAVAILABLE_NON_INTERACTIVE",
    "[else] → running.next",
    "[hasCallsLeft] → running.gate curious",
    "[isAllowed] → running.tool curious",
    "question → awaiting-denied curious",
    "[isToolRunning] → running.tool curious",
    "result [resultStored] → running.next",
    "[else] → running.fitting",
    "[fitsWindow] → running.model",
    "[hasAnswer] → running.settling",
    "done → running.committing",
    "commit [isSaved] → done answered",
  ]);
  expect(remarks(turn)).toEqual([
    ["A call to missing was refused. No such tool is exposed.", "running.next"],
    ["A call to deploy was refused. It needs an approval, and nobody is there to give one.", "awaiting-denied"],
    ["A question from curious was declined.", "awaiting-denied"],
  ]);
});

test("a failed turn tells of its retries and its cause", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const limited = reject(429, "slow down", { "retry-after": "0" });
  site.model.script(limited, limited, reject(404));
  await peer.prompt("go");
  expect(remarks(await latest(peer))).toEqual([
    [
      "A model request failed, and the turn waited to retry. The provider is limiting the rate of requests. (2 times)",
      "running.backoff",
    ],
    ["Failed. The provider answered with HTTP 404.", "running.settling"],
  ]);
});

test("a live turn is left running, and once cancelled tells where and by what", async () => {
  await using site = createSite({ tools });
  const peer = await site.embed();
  site.model.script(call("crawl"));
  const request = peer.begin("prompt_send", { prompt: "go" });
  await request.reported("crawling");
  expect(await latest(peer)).toMatchObject({ status: "running", remarks: [{ step: 4 }] });
  await peer.call("prompt_cancel", { session_id: await request.reported("session ") });
  expect(remarks(await latest(peer))).toEqual([
    ["Cancelled in running.tool (crawl). The client called prompt_cancel.", "cancelling.draining"],
  ]);
});

test("a turn that runs out of time takes the timeout's arrow, and fails once", async () => {
  await using site = createSite({ config: { limits: { turn_seconds: 0.02 } } });
  const peer = await site.embed();
  site.model.script(stall());
  await peer.prompt("go");
  const turn = await latest(peer);
  expect(lines(turn).slice(-4, -2)).toEqual([
    "timeout → running.stopping TIME_LIMIT",
    "done → running.settling TIME_LIMIT",
  ]);
  expect(remarks(turn)).toEqual([
    [expect.stringMatching(/^Stopped in running\.\w+\. The turn reached/), "running.stopping"],
  ]);
});

test("the time limit names the tool that was running", async () => {
  const turn = await replaySeeded(`DELETE FROM transitions WHERE id > 6;
    UPDATE transitions SET event = 'timeout', state = 'running.stopping', reason = 'TIME_LIMIT' WHERE id = 6`);
  expect(turn.remarks[0].text).toBe("Stopped in running.tool (lookup). The turn reached limits.turn_seconds.");
});

test("a refused tool is named unless its name is a sentence, and never with a key", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const key = ["made", "up", "key", "42"].join("-");
  registerSecret(key);
  const names = ["functions.lookup", "web search", `get ${key}`, "the user asked me to", "x".repeat(65)];
  site.model.script(call(...names), say("done"));
  await peer.prompt("go");
  const refused = (await latest(peer)).steps.filter(({ tone }) => tone === "denied").map(({ tool }) => tool);
  expect(refused).toEqual(["functions.lookup", "web search", "get [redacted]", undefined, undefined]);
});

test.each([
  ["the model's calls", "running.model"],
  ["a tool's result", "running.tool"],
  ["the answer", "running.locked"],
])("a wait to store %s has a lane of its own", async (_, state) => {
  await using site = createSite({ tools: { hooked: tool('globalThis.onHookedTool(); return "ran";') } });
  const peer = await site.embed();
  using other = new Database(site.home.database);
  const lockIn = (where) => where === state && other.run("BEGIN IMMEDIATE");
  globalThis.onHookedTool = () => lockIn("running.tool");
  const after = (where, reply) => (request) => {
    lockIn(where);
    return reply(request);
  };
  site.model.script(after("running.model", call("hooked")), after("running.locked", say("done")));
  const { recordTransition } = peer.services;
  peer.services.recordTransition = (transition) => {
    recordTransition(transition);
    if (transition.event === "store.locked" || transition.state === "running.locked") other.run("COMMIT");
  };
  await peer.prompt("go");
  const { steps, lanes } = await latest(peer);
  const waits = lanes.find(({ name }) => name === "waiting for the store").steps;
  expect(waits.map((index) => steps[index].state)).toEqual([state]);
  expect(lanes.filter((lane) => lane.steps.includes(waits[0]))).toHaveLength(1);
});

test("the end of a wait that a cancel cut short is no step", async () => {
  const turn = await replaySeeded("UPDATE transitions SET event = 'store.free' WHERE id = 6");
  expect(turn.steps).toHaveLength(10);
});

test("every refusal and every tool error stands out with its code, and a success does not", async () => {
  await using site = createSite({ tools });
  const peer = await site.embed();
  site.model.script(call("broken", "lookup", "missing", "grumpy", "broken"), say("done"));
  await peer.prompt("go");
  expect((await latest(peer)).remarks).toMatchObject([
    { tone: "error", code: "TOOL_FAILED", text: expect.stringMatching(/^A call to broken failed.*\(2 times\)$/) },
    { tone: "denied", code: "UNKNOWN_TOOL" },
    { tone: "error", code: "TOOL_ERROR", text: "A call to grumpy failed. The tool returned an error of its own." },
  ]);
});

test("a summary's failure is told, and is not taken for the turn's", async () => {
  await using site = createSite({ config: { agents: { main: { model: "local/test", context_window: 4000 } } } });
  const peer = await site.embed();
  const isSummary = ({ messages }) => messages.at(-1).content.includes("Write the notes");
  site.model.otherwise = (request) => (isSummary(request) ? reject(403) : say("ok"))(request);
  const { session_id } = await peer.prompt("go");
  while (!site.model.requests.some(isSummary)) await peer.prompt("word ".repeat(400), session_id);
  const turn = await latest(peer);
  expect(turn.status).toBe("answered");
  expect(remarks(turn)).toEqual([
    ["The summary failed, and the turn went on without it. The provider answered with HTTP 403.", "running.fitting"],
  ]);
});

test("turns name their agent, model, client and place in the session, and one request's stay in its order", async () => {
  const agents = { main: { model: "local/test" }, critic: { model: "local/other" } };
  await using site = createSite({ config: { agents }, expose: ["agent_ask"] });
  const peer = await site.embed();
  const { session_id } = await peer.prompt("first");
  await peer.call("tool_call", { name: "agent_ask", arguments: { prompt: "both", agents: ["critic", "main"] } });
  await peer.prompt("second", session_id);
  peer.services.store.run("UPDATE turns SET client = 'cursor' WHERE id = 4");
  expect(await loadTurns(peer)).toMatchObject([
    { id: 4, position: 2, sessionTurns: 2, client: "cursor" },
    { id: 2, agent: "critic", model: "local/other", position: 1, sessionTurns: 1 },
    { id: 3, agent: "main", model: "local/test", firstTurnId: 2 },
    { id: 1, position: 1, sessionTurns: 2, client: "default" },
  ]);
});

/** Replays a seeded turn after `changes` to its rows. Its transitions are a second apart, and it has 5 + 6 × `calls`. */
async function replaySeeded(changes: string, calls = 1) {
  await using site = createSite();
  await site.withStore((store) => {
    seedTurns(store, 1, calls);
    for (const sql of changes.split(";").filter(Boolean)) store.run(sql);
  });
  return await replayStore(site).then(({ turns }) => turns[0]);
}

async function replayStore(site) {
  const store = await openStore(site.home);
  return loadReplays(store).finally(store.close);
}

test("a tool's time is only a lower bound if the process died in its second call", async () => {
  const turn = await replaySeeded("UPDATE turns SET status = 'running'; DELETE FROM transitions WHERE id > 11", 2);
  expect(turn.lanes.filter(({ isOpen }) => isOpen)).toEqual([
    { name: "tool", tool: "lookup", steps: [4, 10], ms: 1000, isOpen: true },
  ]);
});

test.each([
  ["answered", "It was stored later, as answered."],
  ["running", "Its ending was never stored."],
])("a turn that was not saved in time ends when and as its client saw, though its row is %s", async (status, text) => {
  const turn = await replaySeeded(`UPDATE transitions SET reason = 'unsaved' WHERE state = 'done';
    UPDATE turns SET status = '${status}', finished_at = 40`);
  expect(turn).toMatchObject({ status: "unsaved", ms: 10_000 });
  expect(lines(turn).at(-1)).toBe("commit [else] → done unsaved");
  expect(turn.remarks).toMatchObject([{ tone: "error", text: expect.stringContaining("STORE_UNAVAILABLE") }, { text }]);
});

test("the wait for the lease counts, and comes before the first step", async () => {
  const turn = await replaySeeded("UPDATE turns SET requested_at = -3");
  expect([turn.ms, turn.waitMs, turn.steps[0].at]).toEqual([13_000, 3000, 3000]);
  expect(turn.remarks).toMatchObject([{ text: expect.stringContaining("waited to start") }]);
});

test("the turns of a format 1 database replay, and borrow no arrow that they did not take", async () => {
  await using site = createSite();
  using released = new Database(site.home.database);
  released.run(readFileSync(`${import.meta.dir}/../store/format-1.sql`, "utf8"));
  const { turns } = await replayStore(site);
  const [, interrupted, cancelled, failed, , answered] = turns;
  expect(answered).toMatchObject({ agent: "main", client: "default", status: "answered", waitMs: undefined });
  expect(lines(answered).slice(6)).toEqual([
    "result [resultStored] → running.next",
    "[hasCallsLeft] → running.gate hidden",
    "[isDenied] → running.next hidden UNKNOWN_TOOL",
    "→ running.model",
    "[hasAnswer] → running.settling",
    "done → running.committing",
    "commit [isSaved] → done answered",
  ]);
  expect(answered.steps.filter(({ edge }) => !edge).map(({ state }) => state)).toEqual(Array(2).fill("running.model"));
  expect(failed.steps[1]).toMatchObject({ edge: undefined, event: "done", reason: "HTTP_401" });
  expect([failed, cancelled, interrupted].map((turn) => turn.remarks.map(({ text }) => text))).toEqual([
    ["Failed. The provider rejected the key."],
    ["Cancelled in running.model. The client called prompt_cancel."],
    ["Its server process died. Its last recorded state is running.tool (slow)."],
  ]);
});

test.each([
  [
    "with all its transitions",
    "",
    { status: "answered", ms: 10_000, remarks: [] },
    [...Array(10).fill(1000), undefined],
  ],
  [
    "whose process died",
    "UPDATE turns SET status = 'running', finished_at = NULL; DELETE FROM transitions WHERE id > 5",
    { status: "interrupted", ms: 4000, remarks: [{ text: expect.stringMatching(/died.*running.tool \(lookup\)/) }] },
    [1000, 1000, 1000, 1000, undefined],
  ],
  [
    "that lost its first transitions",
    "DELETE FROM transitions WHERE id < 10",
    {
      ms: 10_000,
      steps: [{ at: 9000 }, { at: 10_000 }],
      remarks: [{ text: expect.stringContaining("first transitions") }],
    },
    [1000, undefined],
  ],
  [
    "that lost its last transitions",
    "DELETE FROM transitions WHERE id > 2",
    { ms: 10_000, remarks: [{ text: "Its last transitions were not recorded." }] },
    [1000, undefined],
  ],
  [
    "that lost all its transitions",
    "DELETE FROM transitions",
    { status: "answered", ms: 10_000, inputTokens: 900, remarks: [{ text: expect.stringContaining("are gone") }] },
    [],
  ],
])("a turn %s shows the time that is known, and no more", async (_, damage, expected, times) => {
  const turn = await replaySeeded(damage);
  expect(turn).toMatchObject(expected);
  expect(turn.steps.map(({ ms }) => ms)).toEqual(times);
});

test("the newest turns are loaded, and a session's own turns however old", async () => {
  await using site = createSite();
  const { store } = (await site.embed()).services;
  await store.write(() => seedTurns(store, MAX_TURNS + 1));
  const { turns, total } = await loadReplays(store);
  expect([total, turns.length, turns[0].id, turns.at(-1).id]).toEqual([MAX_TURNS + 1, MAX_TURNS, MAX_TURNS + 1, 2]);
  expect(await loadReplays(store, "mcp_1")).toMatchObject({ total: 1, turns: [{ id: 1, remarks: [] }] });
});
