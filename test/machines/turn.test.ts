import { expect, test } from "bun:test";
import { StoreError } from "../../src/store/errors.ts";
import { ALLOW, calls, FITTED, microtasks, OVERFLOW, rigTurn, STORED, TURN_MS } from "./rig.ts";

const ANSWER = { kind: "answer", text: "42" };
const RETRY = { kind: "retry", code: "HTTP_503", message: "The provider is failing." };
const BUSY = { kind: "busy", message: "Locked." };

/** A turn whose effects have ended so, in order. */
async function turnAfter(endings, options = {}) {
  const rig = rigTurn(options);
  await microtasks();
  for (const [effect, value] of endings) await rig.end(effect, value);
  return rig;
}

const IN_TOOL = [
  ["model", calls("a", "b")],
  ["gate", ALLOW],
];

test("a turn goes round model, gate and tool until the model answers", async () => {
  const rig = await turnAfter([
    ...IN_TOOL,
    ["tool", STORED],
    ["gate", { kind: "deny" }],
    ["model", ANSWER],
    ["settle"],
  ]);
  expect(await rig.turn.done).toEqual({ outcome: "answered", text: "42", messageId: "msg_1", usage: {} });
  expect(rig.started).toEqual(["model", "gate a", "tool a", "gate b", "model", "settle", "commit saved"]);
  expect(rig.turn.cancel("prompt_cancel")).toBe(false);
});

test("a question is declined at once, and its tool is neither aborted nor started again", async () => {
  const rig = await turnAfter(IN_TOOL);
  const [tool] = rig.pending;
  tool.report({ type: "question" });
  tool.report({ type: "question" });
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
  const rig = await turnAfter(
    [["model", calls("a")], ["gate", ALLOW], ["tool", STORED], ["model", calls("b")], ["settle"]],
    {
      steps: 2,
    },
  );
  expect(await rig.turn.done).toMatchObject({ outcome: "failed", reason: "STEP_LIMIT" });
  expect(rig.started).not.toContain("gate b");
});

test("each step has its own retries", async () => {
  const rig = rigTurn();
  for (const reply of [calls(), ANSWER]) {
    for (let retry = 0; retry < 3; retry++) {
      await rig.end("model", RETRY);
      rig.clock.skip();
    }
    await rig.end("model", reply);
  }
  await rig.end("settle");
  expect(await rig.turn.done).toMatchObject({ outcome: "answered" });
});

/** Gives the problem to every request until the turn fails, and counts the requests. */
async function countRequests(rig, problem) {
  const before = rig.started.length;
  while (rig.started.at(-1) !== "settle") {
    await rig.end("model", problem);
    if (rig.transitions.at(-1).state === "running.backoff") rig.clock.skip();
    await microtasks();
  }
  await rig.end("settle");
  expect(await rig.turn.done).toMatchObject({ outcome: "failed", text: problem.message });
  return rig.started.slice(before).filter((effect) => effect === "model").length + 1;
}

test.each([
  ["adapt", 17],
  ["empty", 2],
  ["not-ready", 7],
])("the problem %s has its own bound of %d requests, even when the retries are spent", async (kind, count) => {
  const rig = rigTurn({ turnMs: 1e6 });
  for (let retry = 0; retry < 3; retry++) {
    await rig.end("model", RETRY);
    rig.clock.skip();
  }
  await microtasks();
  const problem = { kind, code: "HTTP_400", message: "Refused.", ...(kind === "not-ready" && { afterMs: 10_000 }) };
  expect(await countRequests(rig, problem)).toBe(count);
});

test("adapting spends no retry", async () => {
  const rig = await turnAfter(Array(5).fill(["model", { ...RETRY, kind: "adapt" }]));
  expect(await countRequests(rig, RETRY)).toBe(4);
});

test("a stated delay beyond the time that is left fails the turn at once", async () => {
  const rig = await turnAfter([]);
  rig.clock.advance(TURN_MS - 5000);
  expect(await countRequests(rig, { ...RETRY, afterMs: 5001 })).toBe(1);
  expect(rig.clock.now).toBe(TURN_MS - 5000);
});

test.each([[undefined], [RETRY], [new Error("bug")]])(
  "a turn asks for one summary, and goes on after %p",
  async (outcome) => {
    const endings = [["fit", OVERFLOW], ["summarise", outcome], ["fit", OVERFLOW], ["model", ANSWER], ["settle"]];
    const rig = await turnAfter(endings, { manualFit: true });
    expect(await rig.turn.done).toMatchObject({ outcome: "answered" });
    expect(rig.started).toEqual(["fit", "summarise", "fit", "model", "settle", "commit saved"]);
  },
);

test("usage is summed over every request, even one that reports after a cancel", async () => {
  const rig = await turnAfter([["fit", OVERFLOW]], { manualFit: true });
  rig.pending[0].report({ type: "usage", usage: { input_tokens: 7, cost: 0.5 } });
  await rig.end("summarise");
  await rig.end("fit", FITTED);
  rig.turn.cancel("prompt_cancel");
  rig.pending[0].report({ type: "usage", usage: { input_tokens: 1, output_tokens: 2, cost: undefined } });
  await rig.end("model", ANSWER);
  expect(rig.closings[0].usage).toStrictEqual({ input_tokens: 8, output_tokens: 2, cost: 0.5 });
});

test.each([[true], [false]])("a cancelled call counts as started only if its tool said so (%p)", async (hasStarted) => {
  const rig = await turnAfter(IN_TOOL);
  if (hasStarted) rig.pending[0].report({ type: "toolStarted" });
  rig.turn.cancel("prompt_cancel");
  await rig.end("tool", STORED);
  expect(rig.closings[0].startedCallId).toBe(hasStarted ? "a" : undefined);
});

test.each(["stops", "runs on"])(
  "the time limit counts through any question, and waits for a tool that %s",
  async (how) => {
    const rig = await turnAfter(IN_TOOL);
    const [tool] = rig.pending;
    rig.clock.advance(TURN_MS - 1);
    tool.report({ type: "question" });
    rig.clock.advance(1 + 999);
    await microtasks();
    expect([tool.signal.aborted, rig.started.at(-1)]).toEqual([true, "decline a"]);
    if (how === "stops") await rig.end("tool", STORED);
    else rig.clock.advance(1);
    await rig.end("settle");
    expect(await rig.turn.done).toMatchObject({ outcome: "failed", reason: "TIME_LIMIT" });
    expect(rig.started).not.toContain("gate b");
  },
);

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
  ["tool", IN_TOOL, STORED],
])("a cancel aborts the %s, waits for it, and discards what it gives", async (effect, before, late) => {
  const rig = await turnAfter(before);
  const count = rig.started.length;
  expect([rig.turn.cancel("prompt_cancel"), rig.turn.cancel("request_cancelled")]).toEqual([true, false]);
  await microtasks();
  expect(rig.pending).toMatchObject([{ effect, signal: { aborted: true } }]);
  await rig.end(effect, late);
  await rig.end("record");
  expect(await rig.turn.done).toEqual({ outcome: "cancelled", reason: "prompt_cancel", text: "", usage: {} });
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

/** Lets the commit find the store locked, until it gives up or `ms` have passed. */
async function waitForLock(rig, ms: number) {
  while (rig.closings.length === 0 && rig.clock.now < ms) {
    await rig.end("settle");
    while (rig.transitions.at(-1).state === "running.locked") rig.clock.skip();
  }
}

test("a stuck lock is tried for five seconds, and then the answer is given unsaved and queued", async () => {
  const rig = await turnAfter([["model", ANSWER]]);
  rig.commit = BUSY;
  await waitForLock(rig, Infinity);
  expect(rig.clock.now).toBeWithin(5000, 6001);
  expect(await rig.turn.done).toMatchObject({ outcome: "answered", text: "42", storeError: "Locked." });
  expect(rig.closings).toMatchObject([{ outcome: "answered", text: "42" }]);
});

test("a turn never gives up on a lock that other writers get through", async () => {
  const rig = await turnAfter([["model", ANSWER]]);
  rig.commit = { ...BUSY, contended: true };
  await waitForLock(rig, 120_000);
  rig.commit = { kind: "saved", messageId: "msg_1" };
  await rig.end("settle");
  expect(await rig.turn.done).toMatchObject({ outcome: "answered", messageId: "msg_1" });
});

test("a summary gets a third of the time that the turn has left", async () => {
  const rig = rigTurn({ manualFit: true });
  rig.clock.advance(TURN_MS - 9000);
  await rig.end("fit", OVERFLOW);
  expect(rig.pending).toMatchObject([{ effect: "summarise", maxMs: 3000 }]);
});

test("a cancel still wins while the answer waits for a locked store, and waits a second at most for its record", async () => {
  const rig = await turnAfter([["model", ANSWER]]);
  rig.commit = BUSY;
  await rig.end("settle");
  expect(rig.turn.cancel("prompt_cancel")).toBe(true);
  await microtasks();
  rig.clock.advance(1000);
  expect(await rig.turn.done).toMatchObject({ outcome: "cancelled" });
  expect(rig.closings).toMatchObject([{ outcome: "cancelled" }]);
});
