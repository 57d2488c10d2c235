import { expect, test } from "bun:test";
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { createActiveRequests } from "../../src/mcp/active-requests.ts";
import { StoreError } from "../../src/store/errors.ts";
import { calls, microtasks, rigTurn } from "./rig.ts";

/** How many different ones to play. `bun run check` and `bun run soak` ask for more. */
const INTERLEAVINGS = Number(process.env.INTERLEAVINGS ?? 1500);
const FULL = new StoreError("The disk is full.");
const COMMITS = [{ kind: "saved" }, { kind: "saved" }, { kind: "busy" }, { kind: "unsaved" }];

/** The ways in which each effect can end. `id` is new each time. */
const ENDINGS = {
  model: (id) => [
    calls(`${id}a`),
    calls(`${id}a`, `${id}b`),
    calls(`${id}a`, `${id}b`, `${id}c`),
    { kind: "answer", text: "42" },
    { kind: "retry", code: "HTTP_503" },
    { kind: "too-long" },
    { kind: "failure" },
    FULL,
  ],
  gate: () => [{ kind: "allow" }, { kind: "allow" }, { kind: "allow" }, { kind: "deny" }, { kind: "approval" }, FULL],
  tool: () => [undefined, undefined, undefined, FULL],
  settle: () => [undefined],
  record: () => [undefined],
};

const CANCELS = ["prompt_cancel", "notification", "eof", "signal"];
const MOVES = [...Array(20).fill("end"), ...Array(4).fill("question"), ...Array(4).fill("timer"), ...CANCELS];

/** Each number is a move, a choice within it, and how many microtasks pass before the next. */
const schedule = fc.noBias(fc.array(fc.nat(2 ** 16 - 1), { minLength: 8, maxLength: 24 }));

/** One prompt in the real active-request map, played to its end. Throws if a promise is broken. */
async function play(numbers: number[]) {
  const requests = createActiveRequests(1);
  const controller = new AbortController();
  const request = { signal: controller.signal, cancel: (reason) => controller.abort(reason) };
  const rig = rigTurn({ steps: 2 + (numbers.length % 2) });
  const { started, pending, clock } = rig;
  const [{ signal }] = pending;
  let output: { outcome: string; reason?: string };
  const response = requests.run(request, "session", async (activity) => {
    activity.turn = rig.turn;
    output = await rig.turn.done;
  });

  const story = [];
  const allowed = new Set();
  const verdicts = [];
  let cancel: { kind: string; after: number; at: number };
  let killed = false;

  const isOver = () => rig.transitions.at(-1).state === "done";
  const isRecording = () => started.at(-1).startsWith("record");
  /** In one play of four, work ignores its signal for as long as the turn lasts. */
  const endable = () => pending.filter((work) => numbers[0] % 4 > 0 || isOver() || !work.signal?.aborted);

  function end(choice: number) {
    const work = endable()[choice % endable().length];
    if (!work) return "nothing";
    pending.splice(pending.indexOf(work), 1);
    const endings = ENDINGS[work.effect](started.length);
    const ending = endings[choice % endings.length];
    if (work.effect === "settle") rig.commit = COMMITS[(choice >> 1) % COMMITS.length];
    if (ending?.kind === "allow") allowed.add(`tool ${work.detail}`);
    (ending === FULL ? work.reject : work.resolve)(ending);
    return `${work.effect} ${ending?.kind ?? ending?.message}`;
  }

  function question() {
    const tool = pending.find((work) => work.effect === "tool");
    const count = started.length;
    tool?.question();
    assert.deepEqual(
      started.slice(count),
      tool && !signal.aborted ? [`decline ${tool.detail}`] : [],
      "a question is only declined",
    );
    return tool ? "question" : "nothing";
  }

  function sendCancel(kind: string) {
    const inTime = !cancel && !isOver();
    if (inTime) cancel = { kind, after: started.length, at: clock.now };
    killed ||= kind === "signal";
    if (kind === "notification") request.cancel("request_cancelled");
    else if (kind !== "prompt_cancel") requests.close(kind === "eof");
    else verdicts.push(requests.cancelTurn("session").then((said) => said === inTime && (!said || isOver())));
    assert(signal.aborted, "a cancel leaves no work unaborted");
    return kind;
  }

  async function move(kind: string, choice: number, ticks: number) {
    const [over, recording, position] = [isOver(), isRecording(), rig.transitions.length];
    const what = { end, question, timer: () => clock.skip() ?? "timer" }[kind]?.(choice) ?? sendCancel(kind);
    // Of what comes too late, only the first move tells one interleaving from another.
    if (what !== "nothing" && !story.at(-1)?.endsWith("late")) story.push(`${what} at ${over ? "late" : position}`);
    await microtasks(ticks);
    if (recording || !isRecording() || killed || clock.now >= cancel.at + 1000) return;
    assert(!pending.some((work) => work.signal), "a cancel waits for the work to stop");
  }

  for (const number of numbers)
    await move(MOVES[number & 31], number >> 8, [0, 1, 2, 3, 8, 8, 8, 8][(number >> 5) & 7]);
  // Whatever is left runs out, so that late work meets the finished turn too.
  for (let left = 60; !output || pending.length > 0; left--) {
    assert(left > 0, "the turn ends");
    await move(endable().length > 0 ? "end" : "timer", 3 + 8 * (left % 4), 8);
  }
  await response;

  const tools = started.filter((effect) => effect.startsWith("tool"));
  const endings = started.filter((effect) => /^(record|commit (saved|unsaved))/.test(effect));
  const gaveUp = output.outcome === "unsaved" && started.at(-1) === "commit busy";
  assert.equal(endings.length, gaveUp ? 0 : 1, "there is exactly one ending");
  assert.equal(output.outcome === "cancelled", Boolean(cancel), "there is no answer if and only if a cancel was first");
  assert(
    !(await Promise.all(verdicts)).includes(false),
    "prompt_cancel is true if it was first, once the turn stopped",
  );
  if (cancel) assert.deepEqual(started.slice(cancel.after), [`record ${output.reason}`], "nothing follows a cancel");
  else assert.equal(output.outcome === "unsaved", started.at(-1) !== "commit saved", "only what is saved is a result");
  assert.equal(new Set(tools).size, tools.length, "no tool starts twice");
  assert(allowed.isSupersetOf(new Set(tools)), "no tool starts without the gate");
  assert.deepEqual([requests.size, clock.timers.size], [0, 0], "no request or timer is left");
  return { story: story.join(), output, transitions: rig.transitions };
}

test("however its effects, timers and cancels interleave, a turn ends once and nothing follows a cancel", async () => {
  const stories = new Set();
  const seen = new Set();
  const property = fc.asyncProperty(schedule, async (numbers) => {
    const { story, output, transitions } = await play(numbers);
    stories.add(story);
    seen.add(output.outcome === "failed" && output.code?.endsWith("LIMIT") ? output.code : output.outcome);
    const at = transitions.findIndex(({ event }) => event === "cancel");
    if (at > 0) seen.add(`cancel in ${transitions[at - 1].state}`);
  });
  for (let seed = 1; stories.size < INTERLEAVINGS; seed++) await fc.assert(property, { seed, numRuns: 100 });

  const states = ["model", "backoff", "gate", "tool", "settling"].map((state) => `cancel in running.${state}`);
  expect(seen).toEqual(new Set(["answered", "failed", "unsaved", "cancelled", "TIME_LIMIT", "STEP_LIMIT", ...states]));
});

test("prompt_cancel reaches a session's live turn past a prompt that is still waiting for the lease", async () => {
  const requests = createActiveRequests(2);
  const rig = rigTurn();
  const [waiting, running] = [undefined, rig.turn].map((turn) => {
    const controller = new AbortController();
    const request = { signal: controller.signal, cancel: (reason) => controller.abort(reason) };
    const aborted = new Promise((resolve) => controller.signal.addEventListener("abort", resolve));
    void requests.run(request, "session", (activity) => Object.assign(activity, { turn }).turn?.done ?? aborted);
    return request;
  });
  const cancelled = requests.cancelTurn("session");
  expect([waiting.signal.aborted, running.signal.aborted]).toEqual([true, true]);
  await rig.end("model");
  await rig.end("record");
  expect([await cancelled, requests.size]).toEqual([true, 0]);
});
