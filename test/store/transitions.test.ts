import { Database } from "bun:sqlite";
import { expect, spyOn, test } from "bun:test";
import { openStore } from "../../src/store/database.ts";
import { createSession, deleteSession } from "../../src/store/sessions.ts";
import { createRecorder, MAX_TRANSITIONS, readLastTransitionId, readTransitions } from "../../src/store/transitions.ts";
import { openTurn } from "../../src/store/turns.ts";
import { call, reject, say, stall } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";

/** A store with two running turns in two sessions, and a recorder. `flushed` first stores what was recorded. */
async function withTwoTurns(site) {
  const store = await openStore(site.home);
  const open = () =>
    openTurn(store, createSession(store, { agent: "main", source: "mcp" }), "hi", { client_id: "c" }, {});
  const [one, two] = await store.write(() => [open(), open()]);
  const recorder = createRecorder(store);
  const record = (turn, state: string, time = 0) => recorder({ turnId: turn.id, time, event: "e", state });
  const flushed = (work) => store.flushDeferred().then(() => store.write(work));
  const read = (options?) => flushed(() => readTransitions(store, options));
  return { store, one, two, record, read, flushed, [Symbol.dispose]: store.close };
}

test("transitions are read by cursor, turn or session, each with the state that its own turn came from", async () => {
  await using site = createSite();
  using rig = await withTwoTurns(site);
  const { store, one, two, record, read } = rig;
  record(one, "a");
  record(two, "x");
  const after = await rig.flushed(() => readLastTransitionId(store));
  record(one, "b");
  record(two, "y");
  const moves = async (options?) => (await read(options)).map(({ from = "", state }) => `${from}>${state}`);
  expect(await moves()).toEqual([">a", ">x", "a>b", "x>y"]);
  expect(await moves({ after })).toEqual(["a>b", "x>y"]);
  expect(await moves({ firstTurn: two.id })).toEqual([">x", "x>y"]);
  expect(await moves({ sessionId: one.origin.session_id })).toEqual([">a", "a>b"]);
});

test("the store keeps the newest transitions, up to the cap", async () => {
  await using site = createSite();
  using rig = await withTwoTurns(site);
  const { store, one, record, read } = rig;
  for (const time of [1, 2, 3]) record(one, "old", time);
  await read();
  store.run(
    `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
     INSERT INTO transitions (turn_id, time, event, state) SELECT ?, 4, 'e', 'filler' FROM n`,
    MAX_TRANSITIONS - 3,
    one.id,
  );
  for (const time of [5, 6]) record(one, "new", time);
  const kept = () => store.get("SELECT count(*) AS count, min(time) AS oldest, max(time) AS newest FROM transitions");
  expect(await rig.flushed(kept)).toEqual({ count: MAX_TRANSITIONS, oldest: 3, newest: 6 });
});

test("a deleted session takes its transitions with it, and a late one does not cost the others theirs", async () => {
  await using site = createSite();
  using rig = await withTwoTurns(site);
  const { store, one, two, record, read } = rig;
  record(one, "stored");
  await rig.flushed(() => deleteSession(store, one.origin.session_id));
  record(one, "late");
  record(two, "kept");
  expect((await read()).map(({ state }) => state)).toEqual(["kept"]);
});

test("recording touches no database on the turn's path, and outlasts a lock", async () => {
  await using site = createSite();
  using rig = await withTwoTurns(site);
  const { store, one, record, read } = rig;
  using other = new Database(site.home.database);
  other.run("BEGIN IMMEDIATE");
  const run = spyOn(store, "run");
  record(one, "a");
  expect(run).not.toHaveBeenCalled();
  store.deferWrite(() => {});
  expect(() => store.writeNow(() => {})).toThrow("locked");
  record(one, "b");
  other.run("COMMIT");
  expect((await read()).map(({ state }) => state)).toEqual(["a", "b"]);
});

test("a turn's own writes do not wait for its transitions to be stored", async () => {
  await using site = createSite();
  using rig = await withTwoTurns(site);
  rig.record(rig.one, "a");
  expect(rig.store.writeNow(() => readTransitions(rig.store))).toEqual([]);
  expect(await rig.read()).toMatchObject([{ state: "a" }]);
});

test("recording goes on when the store owes more writes than it keeps", async () => {
  await using site = createSite();
  using rig = await withTwoTurns(site);
  for (let n = 0; n < 10_000; n++) rig.store.deferWrite(() => {});
  rig.record(rig.one, "a");
  expect(await rig.read()).toMatchObject([{ state: "a" }]);
});

test("turns are answered when no transition can be stored, and the failures do not pile up", async () => {
  await using site = createSite({ tools: { lookup: tool('return "found";') } });
  const peer = await site.embed();
  const { store } = peer.services;
  store.run("DROP TABLE transitions");
  site.model.script(call("lookup"), say("first"));
  expect(await peer.prompt("go")).toMatchObject({ text: "first", failed: false });
  expect(await peer.prompt("again")).toMatchObject({ text: "echo: again", failed: false });
  await store.flushDeferred();
  const run = spyOn(store, "run");
  await store.flushDeferred();
  expect(run).not.toHaveBeenCalled();
});

test("a transition holds no prompt, answer, argument, result, question or error text", async () => {
  await using site = createSite({
    tools: { lookup: tool('await ctx.ask("private question"); return "private result";') },
  });
  const peer = await site.embed();
  site.model.script(call(["lookup", { q: "private argument" }], "a private sentence as a name"), say("private answer"));
  await peer.prompt("private prompt");
  site.model.script(reject(400, "private complaint"));
  await peer.prompt("private prompt");
  site.model.script(stall("private start"));
  const turn = peer.begin("prompt_send", { prompt: "private prompt" });
  await turn.reported("private start");
  turn.cancel("private reason");
  await site.model.requests.at(-1).closed;
  await peer.close();

  const rows = await site.withStore((store) => store.all("SELECT * FROM transitions"));
  expect(rows.flatMap(({ reason }) => reason ?? [])).toEqual(
    expect.arrayContaining(["UNKNOWN_TOOL", "answered", "HTTP_400", "failed", "request_cancelled", "cancelled"]),
  );
  expect(rows).toContainEqual(expect.objectContaining({ event: "question", state: "awaiting-denied", tool: "lookup" }));
  expect(JSON.stringify(rows)).not.toContain("private");
});
