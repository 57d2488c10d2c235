import { raise } from "xstate";
import { input, NO_ATTEMPTS, toOutput, turnSetup } from "./setup.ts";

/**
 * One prompt turn: the agent loop itself. docs/agent-loop.md walks through it.
 *
 * Only the output of `done` reaches the wire, and only `committing` can make it an answer.
 * No path leads there from `cancelling`, so no result follows a cancellation.
 */
export const turnMachine = turnSetup.createMachine({
  id: "turn",
  context: ({ input }) => ({
    ...input,
    deadline: input.now() + input.limits.turnMs,
    steps: 0,
    usage: {},
    attempts: NO_ATTEMPTS,
    hasSummarised: false,
    calls: [],
    toolStarted: false,
    lockWait: { totalMs: 0, stuckMs: 0 },
  }),
  // The time limit is raised here, because an `after` on `running` would start over with every detour.
  entry: raise({ type: "timeout" }, { delay: "turnLimit" }),
  // Tokens are paid for however the turn ends, so they are counted in every state.
  on: { usage: { actions: { type: "addUsage", params: ({ event }) => event.usage } } },
  initial: "running",
  states: {
    running: {
      initial: "fitting",
      on: {
        cancel: { actions: { type: "endWithCancel", params: ({ event }) => event.reason }, target: "cancelling" },
        timeout: { actions: "endAtTimeLimit", target: ".stopping" },
      },
      states: {
        fitting: {
          description: "Fits the context window",
          invoke: {
            id: "fit",
            src: "fit",
            input,
            onDone: [
              { guard: "needsSummary", actions: "keepRequest", target: "summarising" },
              { guard: "fitsWindow", actions: "keepRequest", target: "model" },
              { actions: "keepProblem", target: "recovering" },
            ],
          },
        },
        // A summary is asked for at most once in a turn, and the turn goes on whether or not one came.
        summarising: {
          description: "Condenses old turns",
          entry: "markSummarised",
          invoke: { id: "summarise", src: "summarise", input, onDone: "fitting" },
        },
        model: {
          description: "Sends one request",
          invoke: {
            id: "model",
            src: "model",
            input,
            onDone: [
              { guard: "hasAnswer", actions: "endWithOutcome", target: "settling" },
              { guard: "hasToolCalls", actions: "keepCalls", target: "next" },
              { actions: "keepProblem", target: "recovering" },
            ],
          },
        },
        recovering: {
          description: "May it try again?",
          always: [
            { guard: "canRetry", actions: { type: "countAttempt", params: "retries" }, target: "backoff" },
            { guard: "canWait", actions: { type: "countAttempt", params: "notReadyMs" }, target: "backoff" },
            { guard: "canAdapt", actions: { type: "countAttempt", params: "adaptations" }, target: "fitting" },
            { guard: "canAskAgain", actions: { type: "countAttempt", params: "emptyReplies" }, target: "fitting" },
            { actions: "endWithProblem", target: "settling" },
          ],
        },
        backoff: { description: "Waits to try again", after: { retryDelay: "fitting" } },
        next: {
          description: "Picks the next call",
          always: [
            { guard: "atStepLimit", actions: "endAtStepLimit", target: "settling" },
            { guard: "hasCallsLeft", target: "gate" },
            { target: "fitting" },
          ],
        },
        gate: {
          description: "May this call run?",
          invoke: {
            id: "gate",
            src: "gate",
            input,
            onDone: [
              { guard: "isAllowed", actions: ["keepAuthorized", "startTool"], target: "tool" },
              { guard: "needsApproval", target: "#turn.awaiting-denied" },
              { guard: "isDenied", actions: "dropCall", target: "next" },
              { actions: "endWithOutcome", target: "settling" },
            ],
          },
        },
        tool: {
          description: "Runs the call",
          on: {
            toolStarted: { actions: "markToolStarted" },
            question: "#turn.awaiting-denied",
            result: [
              { guard: "resultStored", actions: "dropCall", target: "next" },
              { actions: "endWithOutcome", target: "settling" },
            ],
          },
        },
        // The session stays busy until the tool has stopped, or the next turn could run it a second time at once.
        stopping: {
          description: "Aborts at the time limit",
          entry: "abort",
          invoke: { id: "stop", src: "drain", input, onDone: "settling" },
          after: { grace: "settling" },
        },
        // From here on the turn has its result, and the time limit no longer takes it away.
        settling: {
          description: "Last chance to cancel",
          invoke: { id: "settle", src: "settle", input, onDone: "committing" },
          on: { timeout: {} },
        },
        committing: {
          description: "Too late to cancel",
          invoke: { id: "commit", src: "commit", input },
          on: {
            cancel: {},
            timeout: {},
            commit: [
              { guard: "isSaved", actions: "keepCommit", target: "#turn.done" },
              { guard: "storeBusy", actions: "keepCommit", target: "locked" },
              { actions: ["keepCommit", "deferCommit"], target: "#turn.done" },
            ],
          },
        },
        locked: {
          description: "Waits for the store",
          after: { lockDelay: { actions: "countLockWait", target: "settling" } },
          on: { timeout: {} },
        },
      },
    },
    "awaiting-denied": {
      description: "Nobody is there to ask",
      entry: "decline",
      always: [
        { guard: "isToolRunning", target: "running.tool" },
        { actions: "dropCall", target: "running.next" },
      ],
    },
    cancelling: {
      entry: "abort",
      initial: "draining",
      states: {
        draining: {
          description: "Lets the work stop",
          invoke: { id: "drain", src: "drain", input, onDone: "recording" },
          after: { grace: "recording" },
          on: { kill: "recording" },
        },
        // The record is queued first, so that shutdown still writes it if the store is locked now.
        recording: {
          description: "Stores the cancel",
          entry: "deferCommit",
          invoke: { id: "record", src: "record", input, onDone: "#turn.done" },
          after: { grace: "#turn.done" },
        },
      },
    },
    done: { type: "final" },
  },
  output: ({ context }) => toOutput(context),
});
