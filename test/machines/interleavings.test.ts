import { expect, test } from "bun:test";
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { StoreError } from "../../src/store/errors.ts";
import { createActiveRequests } from "../../src/turn/active-requests.ts";
import { ALLOW, calls, createClock, FITTED, microtasks, OVERFLOW, rigTurn, STORED } from "./rig.ts";

/** How many different ones to play. `bun run check` and `bun run soak` ask for more. */
const INTERLEAVINGS = Number(process.env.INTERLEAVINGS ?? 1500);
const FULL = new StoreError("The disk is full.");
const COMMITS = ["saved", "saved", "busy", "unsaved"].map((kind) => ({ kind, messageId: "msg_1", message: "Locked." }));
const problem = (kind: string) => ({ kind, code: "PROVIDER_ERROR", afterMs: kind === "not-ready" ? 2000 : undefined });

/** The ways in which each effect can end. `id` is new each time. The first way brings the turn nearer to its end. */
const ENDINGS = {
  fit: () => [FITTED, FITTED, FITTED, FITTED, FITTED, FITTED, OVERFLOW, OVERFLOW, OVERFLOW, problem("retry"), FULL],
  summarise: () => [undefined, problem("retry"), FULL],
  model: (id) => [
    { kind: "answer", text: "42" },
    ...[1, 1, 1, 2, 2, 2, 3].map((count) => calls(...["a", "b", "c"].slice(0, count).map((letter) => id + letter))),
    ...["retry", "not-ready", "adapt", "empty", "failure"].map(problem),
    FULL,
  ],
  gate: () => [ALLOW, ALLOW, ALLOW, { kind: "deny" }, { kind: "approval" }, FULL],
  tool: () => [STORED, STORED, STORED, FULL],
  settle: () => [undefined],
  record: () => [undefined],
};

const CANCELS = ["prompt_cancel", "prompt_cancel", "notification", "eof", "signal"];
const MOVES = [
  ...Array(48).fill("end"),
  ...Array(4).fill("question"),
  ...Array(5).fill("timer"),
  "pending",
  "pending",
  ...CANCELS,
];

/** Each number is a move, the turn that it is about, a choice within it, and how many microtasks pass before the next. */
const schedule = fc.noBias(fc.array(fc.nat(2 ** 20 - 1), { minLength: 8, maxLength: 36, size: "max" }));

/** A request as the transport has it: once its response is written, a cancel no longer reaches it. */
function createRequest() {
  const controller = new AbortController();
  const request = {
    signal: controller.signal,
    written: false,
    cancel: (reason) => request.written || controller.abort(reason),
  };
  return request;
}

function assertEnding({ started, closings, output, cancel, allowed }) {
  const tools = started.filter((effect) => effect.startsWith("tool"));
  assert.equal(closings.length, 1, "there is exactly one ending");
  assert.equal(output.outcome === "cancelled", Boolean(cancel), "there is no answer if and only if a cancel was first");
  if (cancel) assert.deepEqual(started.slice(cancel.after), [`record ${output.reason}`], "nothing follows a cancel");
  else assert.equal(!output.messageId, started.at(-1) !== "commit saved", "only what is saved is a result");
  assert.equal(new Set(tools).size, tools.length, "no tool starts twice");
  assert(allowed.isSupersetOf(new Set(tools)), "no tool starts without the gate");
  assert(started.filter((effect) => effect === "summarise").length <= 1, "there is at most one summary");
}

/** One request for one to three turns in the real active-request map, played to its end. Throws if a promise is broken. */
async function play(numbers: number[]) {
  const count = [1, 1, 2, 3][numbers[1] % 4];
  const requests = createActiveRequests(count);
  const request = createRequest();
  const clock = createClock();
  const slots = requests.reserve(request, count);
  const turns = Array.from({ length: count }, (_, index) => {
    const rig = Object.assign(rigTurn({ steps: 1 + (numbers[2] % 3), manualFit: true, clock }), { allowed: new Set() });
    rig.signal = rig.pending[0].signal;
    slots.assign(`session ${index}`, rig.turn);
    rig.turn.done.then((output) => Object.assign(rig, { output }));
    return rig;
  });

  const story = [count];
  const verdicts = [];
  let killed = false;

  const getState = (rig) => rig.transitions.at(-1).state;
  const isOver = (rig) => getState(rig) === "done";
  /** In one play of four, work ignores its signal for as long as the turn lasts. */
  const listEndable = (rig) => rig.pending.filter((work) => numbers[0] % 4 > 0 || isOver(rig) || !work.signal?.aborted);

  function end(rig, choice: number) {
    const work = listEndable(rig)[choice % listEndable(rig).length];
    if (!work) return "nothing";
    rig.pending.splice(rig.pending.indexOf(work), 1);
    const endings = ENDINGS[work.effect](rig.started.length);
    const ending = endings[choice % endings.length];
    if (work.effect === "settle") rig.commit = COMMITS[(choice >> 1) % COMMITS.length];
    if (ending?.kind === "allow") rig.allowed.add(`tool ${work.detail}`);
    (ending === FULL ? work.reject : work.resolve)(ending);
    return `${work.effect} ${ending === OVERFLOW ? "overflow" : (ending?.kind ?? ending?.message)}`;
  }

  function question({ pending, started, signal }) {
    const tool = pending.find((work) => work.effect === "tool");
    const before = started.length;
    tool?.report({ type: "question" });
    assert.deepEqual(
      started.slice(before),
      tool && !signal.aborted ? [`decline ${tool.detail}`] : [],
      "a question is only declined",
    );
    return tool ? "question" : "nothing";
  }

  function pending() {
    if (request.written) return "nothing";
    request.written = true;
    return "pending";
  }

  /** The turns that a cancel must stop. Once the request is answered, each stands alone. */
  function listReached(kind: string, rig) {
    const live = turns.filter((each) => !each.cancel && !isOver(each));
    if (kind === "notification") return request.written ? [] : live;
    if (kind !== "prompt_cancel") return live;
    return live.includes(rig) ? (request.written ? [rig] : live) : [];
  }

  function sendCancel(kind: string, rig) {
    const reached = listReached(kind, rig);
    for (const each of reached) each.cancel = { after: each.started.length, at: clock.now };
    killed ||= kind === "signal";
    if (kind === "notification") request.cancel("request_cancelled");
    else if (kind !== "prompt_cancel") verdicts.push(requests.close(kind === "eof").then(() => turns.every(isOver)));
    else {
      const said = requests.cancelSession(`session ${turns.indexOf(rig)}`);
      verdicts.push(said.then((cancelled) => cancelled === reached.length > 0 && reached.every(isOver)));
    }
    assert(
      reached.every(({ signal }) => signal.aborted),
      "a cancel leaves no work unaborted",
    );
    assert(
      reached.length === 0 || request.written || request.signal.aborted,
      "a cancelled turn's request gets no result",
    );
    return kind;
  }

  async function move(kind: string, rig, choice: number, ticks: number) {
    const [over, position] = [isOver(rig), `${turns.indexOf(rig)}.${rig.transitions.length}`];
    const what =
      { end, question, pending, timer: () => clock.skip() ?? "timer" }[kind]?.(rig, choice) ?? sendCancel(kind, rig);
    // Of what comes too late, only the first move tells one interleaving from another.
    if (what !== "nothing" && !`${story.at(-1)}`.endsWith("late")) story.push(`${what} at ${over ? "late" : position}`);
    await microtasks(ticks);
    for (const each of turns) {
      if (!each.pending.some((work) => work.signal) || killed) continue;
      const since = each.transitions.find(({ state }) => /draining|stopping/.test(state));
      const hasMovedOn = /settling|committing|locked|recording|done/.test(getState(each));
      assert(!hasMovedOn || clock.now >= since.time + 1000, "a cancel and the time limit wait for the work to stop");
    }
  }

  for (const number of numbers)
    await move(
      MOVES[number & 63],
      turns[(number >> 18) % count],
      (number >> 9) & 511,
      [0, 1, 2, 3, 8, 8, 8, 8][(number >> 6) & 7],
    );
  // Whatever is left runs out, so that late work meets the finished turn too.
  for (const rig of turns) {
    for (let left = 100; !rig.output || rig.pending.length > 0; left--) {
      assert(left > 0, "the turn ends");
      await microtasks(8);
      await move(listEndable(rig).length > 0 ? "end" : "timer", rig, 0, 0);
    }
  }

  turns.forEach(assertEnding);
  assert(!(await Promise.all(verdicts)).includes(false), "a cancel reports what it stopped, once that has stopped");
  assert.deepEqual([requests.size, clock.timers.size], [0, 0], "no turn or timer is left");
  return { story: story.join(), turns, wasPending: request.written };
}

test("however effects, timers and cancels interleave, each turn ends once and nothing follows a cancel", async () => {
  const stories = new Set();
  const seen = new Set();
  const property = fc.asyncProperty(schedule, async (numbers) => {
    const { story, turns, wasPending } = await play(numbers);
    // A hash keeps a million stories small.
    stories.add(Bun.hash(story));
    for (const { output, transitions } of turns) {
      seen.add(output.storeError ? "unsaved" : output.reason?.endsWith("LIMIT") ? output.reason : output.outcome);
      const at = transitions.findIndex(({ event }) => event === "cancel");
      if (at > 0) seen.add(`cancel in ${transitions[at - 1].state}`);
    }
    const cancelled = turns.filter(({ output }) => output.outcome === "cancelled").length;
    if (cancelled > 1) seen.add("several cancelled");
    if (wasPending && cancelled === 1 && turns.length > 1) seen.add("one pending turn cancelled");
  });
  for (let seed = 1; stories.size < INTERLEAVINGS; seed++) await fc.assert(property, { seed, numRuns: 100 });

  const states = ["fitting", "summarising", "model", "backoff", "gate", "tool", "stopping", "settling", "locked"];
  expect([...seen].sort()).toEqual(
    [
      ...["answered", "failed", "unsaved", "cancelled", "TIME_LIMIT", "STEP_LIMIT"],
      ...["several cancelled", "one pending turn cancelled"],
      ...states.map((state) => `cancel in running.${state}`),
    ].sort(),
  );
});

test("prompt_cancel reaches a session's live turn past a prompt that is still waiting for the lease", async () => {
  const requests = createActiveRequests(2);
  const rig = rigTurn();
  const [waiting, running] = [createRequest(), createRequest()];
  waiting.signal.addEventListener("abort", requests.track(waiting, ["session"])[Symbol.dispose]);
  requests.reserve(running, 1).assign("session", rig.turn);
  await microtasks();
  const cancelled = requests.cancelSession("session");
  expect([waiting.signal.aborted, running.signal.aborted]).toEqual([true, true]);
  await rig.end("model");
  await rig.end("record");
  expect([await cancelled, requests.size]).toEqual([true, 0]);
});
