import { expect, test } from "bun:test";
import { moveHead } from "../../src/store/sessions.ts";
import { delta, events, say, stall } from "../support/model.ts";
import { textOf } from "../support/peer.ts";
import { createSite } from "../support/site.ts";

const BRIEFLY = { waitSeconds: 0.02 };
const PATIENTLY = { waitSeconds: 60 };
const PENDING = { text: expect.stringContaining("session_get"), assistant_msg_id: "", failed: false, pending: true };
const agents = { main: { model: "local/main" }, ada: { model: "local/ada" } };

/** Has the model hold every request until the returned function is called. */
function holdReplies(site) {
  const release = Promise.withResolvers();
  site.model.otherwise = (request) => release.promise.then(() => say("at last")(request));
  return release.resolve;
}

const readRows = (peer, session_id) => peer.json("session_get", { session_id });

test("a slow turn comes back pending and goes on, and its connection's first read brings the answer alone", async () => {
  await using site = createSite();
  const [peer, patient, plain] = [await site.embed(BRIEFLY), await site.embed(PATIENTLY), await site.embed()];
  const release = holdReplies(site);
  const request = peer.begin("prompt_send", { prompt: "go" });
  const { session_id, ...answer } = JSON.parse(textOf((await request.response()).result));
  expect(answer).toEqual(PENDING);
  request.cancel();
  expect(await readRows(peer, session_id)).toMatchObject([{ id: "pending", role: "system" }]);
  expect(await plain.history(session_id)).toEqual(["go"]);

  const waiting = patient.history(session_id);
  release();
  expect(await waiting).toEqual(["go", "at last"]);
  expect(await readRows(peer, session_id)).toMatchObject([{ role: "system" }, { content: "at last" }]);
  expect(await peer.history(session_id)).toEqual(["go", "at last"]);
  expect(peer.frames.filter((frame) => frame.params?.message?.includes("at last"))).toEqual([]);
});

test("the first read is the whole session if that has a later turn", async () => {
  await using site = createSite();
  const [peer, patient] = [await site.embed(BRIEFLY), await site.embed(PATIENTLY)];
  const release = holdReplies(site);
  const { session_id } = await peer.prompt("go");
  release();
  await patient.history(session_id);
  await patient.prompt("more", session_id);
  expect(await peer.history(session_id)).toEqual(["go", "at last", "more", "at last"]);
});

test("the first read is the whole session if that was rewound to a step of the pending turn", async () => {
  await using site = createSite();
  const [peer, patient] = [await site.embed(BRIEFLY), await site.embed(PATIENTLY)];
  const tool_calls = [{ index: 0, id: "a", type: "function", function: { name: "look", arguments: "{}" } }];
  site.model.script(events(delta({ content: "Let me look.", tool_calls }), delta({}, "tool_calls"), "[DONE]"));
  const release = holdReplies(site);
  const { session_id } = await peer.prompt("go");
  release();
  await patient.history(session_id);
  await site.withStore((store) => moveHead(store, session_id, 2));
  expect(await peer.history(session_id)).toEqual(["go", "Let me look."]);
});

test("pending turns keep their slots, stop one by one, and are cancelled when the connection closes", async () => {
  await using site = createSite({ expose: ["agent_ask"], config: { agents, limits: { concurrent_requests: 2 } } });
  site.model.otherwise = stall();
  const peer = await site.embed(BRIEFLY);
  const { answers } = await peer.toolJson("agent_ask", { prompt: "go", agents: ["main", "ada"] });
  expect(answers).toMatchObject([PENDING, PENDING]);
  expect(await peer.prompt("one more")).toMatchObject({ reason_code: "TOO_MANY_REQUESTS" });
  const [first, second] = answers.map(({ session_id }) => session_id);
  expect(await peer.json("prompt_cancel", { session_id: first })).toMatchObject({ cancelled: true });
  expect(await readRows(peer, second)).toMatchObject([{ id: "pending" }]);
  await peer.close();
  expect(await site.audit("mcp.request.cancelled")).toMatchObject([
    { session_id: first, reason: "prompt_cancel" },
    { session_id: second, reason: "connection_closed" },
  ]);
});

test.each(["prompt_cancel", "a notification"])(
  "a pending result that is still queued is taken back by %s",
  async (how) => {
    await using site = createSite({ expose: ["agent_ask"], config: { agents } });
    site.model.otherwise = stall();
    const [peer, slower] = [await site.embed(BRIEFLY), await site.embed({ waitSeconds: 0.1 })];
    const resume = peer.pauseReading();
    await peer.sdk.ping();
    const request = peer.begin("tool_call", {
      name: "agent_ask",
      arguments: { prompt: "go", agents: ["main", "ada"] },
    });
    const asked = [await site.model.request(0), await site.model.request(1)];
    const [{ id: session_id }] = await slower.json("sessions_list");
    // A longer wait that began later has ended, so the pending result has been made.
    await slower.history(session_id);

    if (how === "prompt_cancel") peer.begin("prompt_cancel", { session_id });
    else request.cancel();
    await Promise.all(asked.map(({ closed }) => closed));
    resume();
    await peer.sdk.ping();
    expect(request.responses()).toMatchObject(how === "prompt_cancel" ? [{ error: { code: 0 } }] : []);
    expect(await peer.history(session_id)).toEqual(["go", "[cancelled]"]);
  },
);

test("a waiting session_get can be cancelled, does not hold up a close, and leaves the turn alone", async () => {
  await using site = createSite();
  const [owner, patient] = [await site.embed(), await site.embed(PATIENTLY)];
  const release = holdReplies(site);
  const turn = owner.begin("prompt_send", { prompt: "go" });
  const session_id = await turn.reported("session ");
  const [cancelled, open] = [0, 1].map(() => patient.begin("session_get", { session_id }));
  await patient.sdk.ping();
  cancelled.cancel();
  await patient.sdk.ping();
  await patient.close();
  expect([cancelled.responses().length, open.responses().length]).toEqual([0, 1]);
  release();
  expect(textOf((await turn.response()).result)).toContain("at last");
});

test("session_get gives a pending turn's answer that could not be saved", async () => {
  await using site = createSite();
  const peer = await site.embed(BRIEFLY);
  const release = holdReplies(site);
  const { session_id } = await peer.prompt("go");
  await site.withStore((store) =>
    store.run("CREATE TRIGGER refuse BEFORE INSERT ON messages BEGIN SELECT raise(FAIL, 'no'); END"),
  );
  release();
  let read = await readRows(peer, session_id);
  while (read[0]?.id === "pending") read = await readRows(peer, session_id);
  expect(read).toMatchObject({ reason_code: "STORE_UNAVAILABLE", session_id, text: "at last" });
});
