import { expect, test } from "bun:test";
import { initialTransition, transition } from "xstate";
import { getStateNodes } from "xstate/graph";
import { turnMachine } from "../../machines/turn.ts";

// The walk takes every guard as passable, so it covers every run that the machine can make, and more.

const nameOf = (state) => state.path.join(".");
const STATES = getStateNodes(turnMachine);
const LEAVES = STATES.filter((state) => state.type !== "compound");
const CANCELLING = LEAVES.filter((state) => state.path[0] === "cancelling");

const lineage = (state) => (state ? [state, ...lineage(state.parent)] : []);
const leafOf = (state) => (state.type === "compound" ? leafOf(state.initial.target[0]) : state);

/** The transitions that a state can take, its ancestors' among them. */
const exitsOf = (state) => lineage(state).flatMap((node) => [...node.transitions.values(), node.always ?? []].flat());
const successorsOf = (state) => exitsOf(state).flatMap(({ target = [] }) => target.map(leafOf));

function reachableFrom(states) {
  const reached = new Set(states);
  for (const state of reached) for (const next of successorsOf(state)) reached.add(next);
  return [...reached];
}

/** Every actor and action that may run in these states. An inline action, such as an assignment, is `inline`. */
function effectsOf(states) {
  const nodes = states.flatMap(lineage).filter((node) => node.parent);
  const actions = [
    ...nodes.flatMap((node) => [...node.entry, ...node.exit]),
    ...states.flatMap(exitsOf).flatMap((exit) => exit.actions),
  ];
  const names = actions.map((action) => action.type ?? (typeof action === "string" ? action : "inline"));
  const timers = ["xstate.raise", "xstate.cancel"];
  return new Set([
    ...nodes.flatMap((node) => node.invoke.map(({ src }) => src)),
    ...names.filter((name) => !timers.includes(name)),
  ]);
}

test("from the first state, the walk finds every state, the model call, the tool start and the commit", () => {
  const all = reachableFrom([leafOf(turnMachine.root)]);
  expect(all.map(nameOf).sort()).toEqual(LEAVES.map(nameOf).sort());
  expect([...effectsOf(all)]).toEqual(
    expect.arrayContaining(["model", "startTool", "commit", "summarise", "endWithOutcome"]),
  );
});

test("no path leads from cancelling to an answer, a model call or a tool start", () => {
  const after = reachableFrom(CANCELLING);
  expect(after.map(nameOf)).toEqual(["cancelling.draining", "cancelling.recording", "done"]);
  // None of these assigns the result, so the output stays what the cancel made it.
  expect(effectsOf(after)).toEqual(new Set(["abort", "drain", "addUsage", "deferCommit", "record"]));
});

test("a cancel is taken in every running state but committing, and makes the output a cancellation", () => {
  const [{ context }] = initialTransition(turnMachine, { limits: { steps: 1, turnMs: 1 }, now: () => 0 });
  const deaf = LEAVES.filter(({ path: [parent, child] }) => {
    // A state with an `always` is left within the step that enters it, so no event finds the machine there.
    if (parent !== "running" || turnMachine.states.running.states[child].always) return false;
    const snapshot = turnMachine.resolveState({ value: { running: child }, context });
    const [next] = transition(turnMachine, snapshot, { type: "cancel", code: "prompt_cancel" });
    return !next.matches("cancelling") || next.context.result.outcome !== "cancelled";
  });
  expect(deaf.map(nameOf)).toEqual(["running.committing"]);
});

test("a turn ends only by a commit or a recorded cancellation, and only settling leads to a commit", () => {
  const before = (name) => LEAVES.filter((state) => successorsOf(state).map(nameOf).includes(name)).map(nameOf);
  expect(before("done")).toEqual(["running.committing", "cancelling.recording"]);
  expect(before("running.committing")).toEqual(["running.settling"]);
});

test("after the time limit no model is asked and no tool starts, and the work is drained before the commit", () => {
  const stopping = LEAVES.find((state) => state.key === "stopping");
  const effects = effectsOf(reachableFrom([stopping]));
  expect(effects.intersection(new Set(["fit", "summarise", "model", "gate", "startTool"]))).toEqual(new Set());
  expect(stopping.invoke.map(({ src }) => src)).toEqual(["drain"]);
});

test("every loop passes a transition that counts toward a bound, but for a running tool's questions", () => {
  const COUNTERS = ["countAttempt", "keepCalls", "dropCall", "countLockWait", "markSummarised"];
  const counts = ({ actions, target: [state] }) =>
    [...actions, ...state.entry].some((action) => COUNTERS.includes(action.type ?? action));
  // The time limit fires once, so it closes no loop.
  const freeSuccessors = (state) =>
    exitsOf(state)
      .filter((exit) => exit.target && exit.eventType !== "timeout" && !counts(exit))
      .map(({ target }) => leafOf(target[0]));
  const looping = LEAVES.filter((start) => {
    const reached = new Set(freeSuccessors(start));
    for (const state of reached) for (const next of freeSuccessors(state)) reached.add(next);
    return reached.has(start);
  });
  expect(looping.map(nameOf)).toEqual(["running.tool", "awaiting-denied"]);
});
