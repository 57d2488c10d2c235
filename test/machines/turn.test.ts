import { expect, test } from "bun:test";
import { StoreError } from "../../src/store/errors.ts";
import { calls, microtasks, rigTurn, TURN_MS } from "./rig.ts";

const ANSWER = { kind: "answer", text: "42" };
const ALLOW = { kind: "allow" };
const RETRY = { kind: "retry", code: "HTTP_503", message: "The provider is failing." };
const BUSY = { kind: "busy", message: "Locked." };

/** A turn whose effects have ended so, in order. */
async function turnAfter(endings, options = {}) {
  const rig = rigTurn(options);
  for (const [effect, value] of endings) await rig.end(effect, value);
  return rig;
}

const IN_TOOL = [
  ["model", calls("a", "b")],
  ["gate", ALLOW],
];

test("a turn goes round model, gate and tool until the model answers", async () => {
  const rig = await turnAfter([...IN_TOOL, ["tool"], ["gate", { kind: "deny" }], ["model", ANSWER], ["settle"]]);
  expect(await rig.turn.done).toEqual({ outcome: "answered", text: "42", messageId: "msg_1" });
  expect(rig.started).toEqual(["model", "gate a", "tool a", "gate b", "model", "settle", "commit saved"]);
  expect(rig.turn.cancel("prompt_cancel")).toBe(false);
});

test("a question is declined at once, and its tool is neither aborted nor started again", async () => {
  const rig = await turnAfter(IN_TOOL);
  const [tool] = rig.pending;
  tool.question();
  tool.question();
  expect(rig.started.slice(2)).toEqual(["tool a", "decline a", "decline a"]);
  expect(tool.signal.aborted).toBe(false);
  expect(rig.transitions.slice(-2)).toMatchObject([
    { state: "awaiting-denied", tool: "lookup" },
    { state: "running.tool" },
  ]);
});

test("a call that needs approval is declined, and the next is taken up", async () => {
  const rig = await turnAfter([IN_TOOL[0], ["gate", { kind: "approval" }]]);
  expect(rig.started).toEqual(["model", "gate a", "decline a", "gate b"]);
});

test("a request is retried three times, ever later, and then the turn fails", async () => {
  const rig = rigTurn();
  const times = [];
  for (const afterMs of [undefined, 7000, undefined]) {
    await rig.end("model", { ...RETRY, afterMs });
    rig.clock.skip();
    times.push(rig.clock.now);
  }
  await rig.end("model", RETRY);
  await rig.end("settle");
  expect(times).toEqual([500, 7500, 9500]);
  expect(await rig.turn.done).toMatchObject({ outcome: "failed", text: RETRY.message });
});

test("the calls of the last step that the limit allows do not run", async () => {
  const rig = await turnAfter([["model", calls("a")], ["gate", ALLOW], ["tool"], ["model", calls("b")], ["settle"]], {
    steps: 2,
  });
  expect(await rig.turn.done).toMatchObject({ outcome: "failed", code: "STEP_LIMIT" });
  expect(rig.started).not.toContain("gate b");
});

test("the time limit counts from the prompt, through any question, and aborts the tool", async () => {
  const rig = await turnAfter(IN_TOOL);
  const [tool] = rig.pending;
  rig.clock.advance(TURN_MS - 1);
  tool.question();
  rig.clock.advance(1);
  expect(tool.signal.aborted).toBe(true);
  await rig.end("settle");
  expect(await rig.turn.done).toMatchObject({ outcome: "failed", code: "TIME_LIMIT" });
});

test("an answer that is waiting to be saved outlives the time limit", async () => {
  const rig = await turnAfter([["model", ANSWER]]);
  rig.clock.advance(TURN_MS);
  await rig.end("settle");
  expect(await rig.turn.done).toMatchObject({ outcome: "answered" });
});

test.each([
  ["model", []],
  ["gate", IN_TOOL.slice(0, 1)],
  ["tool", IN_TOOL],
])("when the %s throws, the turn fails with the store's words or none of the exception's", async (effect, before) => {
  for (const [error, text] of [
    [new StoreError("The disk is full."), "The disk is full."],
    [new Error("secret"), expect.not.stringContaining("secret")],
  ]) {
    const rig = await turnAfter([...before, [effect, error], ["settle"]]);
    expect(await rig.turn.done).toMatchObject({ outcome: "failed", text });
  }
});

test.each([
  ["model", [], ANSWER],
  ["gate", IN_TOOL.slice(0, 1), ALLOW],
  ["tool", IN_TOOL, undefined],
])("a cancel aborts the %s, waits for it, and discards what it gives", async (effect, before, late) => {
  const rig = await turnAfter(before);
  const count = rig.started.length;
  expect([rig.turn.cancel("prompt_cancel"), rig.turn.cancel("request_cancelled")]).toEqual([true, false]);
  await microtasks();
  expect(rig.pending).toMatchObject([{ effect, signal: { aborted: true } }]);
  await rig.end(effect, late);
  await rig.end("record");
  expect(await rig.turn.done).toEqual({ outcome: "cancelled", reason: "prompt_cancel" });
  expect(rig.started.slice(count)).toEqual(["record prompt_cancel"]);
});

test("work that ignores a cancel is waited for one second, or until the turn is killed", async () => {
  const [patient, killed] = [await turnAfter(IN_TOOL), await turnAfter(IN_TOOL)];
  for (const { turn } of [patient, killed]) turn.cancel("connection_closed");
  patient.clock.advance(999);
  expect(patient.started.at(-1)).toBe("tool a");
  patient.clock.advance(1);
  killed.turn.kill();
  for (const { started } of [patient, killed]) expect(started.at(-1)).toBe("record connection_closed");
});

test("a locked store is tried for five seconds, and then the answer is given unsaved", async () => {
  const rig = await turnAfter([["model", ANSWER]]);
  rig.commit = BUSY;
  for (const ms of [0, 4999, 1]) {
    rig.clock.advance(ms);
    await rig.end("settle");
  }
  expect(await rig.turn.done).toEqual({ outcome: "unsaved", ending: ANSWER, message: "Locked." });
});

test("a cancel still wins while the answer waits for a locked store", async () => {
  const rig = await turnAfter([["model", ANSWER]]);
  rig.commit = BUSY;
  await rig.end("settle");
  expect(rig.turn.cancel("prompt_cancel")).toBe(true);
  await rig.end("settle");
  await rig.end("record");
  expect(await rig.turn.done).toMatchObject({ outcome: "cancelled" });
});
