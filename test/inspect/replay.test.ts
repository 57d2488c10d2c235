import { expect, test } from "bun:test";
import { loadReplays, MAX_TURNS } from "../../src/inspect/replay.ts";
import { call, reject, say, stall } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";
import { seedTurns } from "./seed.ts";

const tools = {
  lookup: tool('return "found";'),
  curious: tool('await ctx.ask("may I?"); return "asked";'),
  deploy: tool('return "deployed";', { readOnly: false }),
  crawl: tool(
    'ctx.progress("crawling"); await new Promise((resolve) => ctx.signal.addEventListener("abort", resolve));',
  ),
};

/** The newest turn. The write stores the transitions that are still owed. */
async function latest({ services: { store } }) {
  await store.write(() => {});
  return (await loadReplays(store)).turns[0];
}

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
    "prompt → running.model",
    "reply [tool calls] → running.next",
    "[calls left] → running.gate missing",
    "ruling [denied] → running.next missing UNKNOWN_TOOL",
    "[calls left] → running.gate deploy",
    "ruling [needs approval] → awaiting-denied deploy APPROVAL_UNAVAILABLE_NON_INTERACTIVE",
    "[call refused] → running.next",
    "[calls left] → running.gate curious",
    "ruling [allowed] → running.tool curious",
    "question → awaiting-denied curious",
    "[tool running] → running.tool curious",
    "result [stored] → running.next",
    "[no calls left] → running.model",
    "reply [answer or failure] → running.settling",
    "flushed → running.committing",
    "commit [saved or given up] → done answered",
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
    ["A model request had to be retried. The provider is limiting the rate of requests. (2 times)", "running.backoff"],
    ["Failed. The provider answered with HTTP 404.", "running.settling"],
  ]);
});

test("a live turn is left running, and once cancelled tells where and by what", async () => {
  await using site = createSite({ tools });
  const peer = await site.embed();
  site.model.script(call("crawl"));
  const request = peer.begin("prompt_send", { prompt: "go" });
  await request.reported("crawling");
  expect(await latest(peer)).toMatchObject({ status: "running", remarks: [{ step: 3 }] });
  await peer.call("prompt_cancel", { session_id: await request.reported("session ") });
  expect(remarks(await latest(peer))).toEqual([
    ["Cancelled in running.tool (crawl). The client called prompt_cancel.", "cancelling.draining"],
  ]);
});

test("a turn that runs out of time takes the timeout's arrow, not the model's", async () => {
  await using site = createSite({ config: { limits: { turn_seconds: 0.02 } } });
  const peer = await site.embed();
  site.model.script(stall());
  await peer.prompt("go");
  expect((await latest(peer)).steps[1]).toMatchObject({ edge: "running/running.settling", reason: "TIME_LIMIT" });
});

// A seeded turn has nine transitions, a second apart.
test.each([
  ["with all its transitions", "", { status: "answered", ms: 8000, remarks: [] }, [...Array(8).fill(1000), undefined]],
  [
    "whose process died",
    "UPDATE turns SET status = 'running', finished_at = NULL; DELETE FROM transitions WHERE id > 4",
    { status: "interrupted", ms: 3000, remarks: [{ text: expect.stringMatching(/died.*running.tool \(lookup\)/) }] },
    [1000, 1000, 1000, undefined],
  ],
  [
    "that lost its first transitions",
    "DELETE FROM transitions WHERE id < 8",
    {
      ms: 8000,
      steps: [{ at: 7000 }, { at: 8000 }],
      remarks: [{ text: expect.stringContaining("first transitions") }],
    },
    [1000, undefined],
  ],
  [
    "that lost its last transitions",
    "DELETE FROM transitions WHERE id > 2",
    { ms: 8000, remarks: [{ text: "Its last transitions were not recorded." }] },
    [1000, undefined],
  ],
  [
    "that lost all its transitions",
    "DELETE FROM transitions",
    { status: "answered", ms: 8000, inputTokens: 900, remarks: [{ text: expect.stringContaining("are gone") }] },
    [],
  ],
])("a turn %s shows the time that is known, and no more", async (_, damage, expected, times) => {
  await using site = createSite();
  const peer = await site.embed();
  const { store } = peer.services;
  await store.write(() => seedTurns(store, 1));
  for (const sql of damage.split("; ").filter(Boolean)) store.run(sql);
  const turn = await latest(peer);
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
