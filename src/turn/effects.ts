import type { Call, Ending } from "../../machines/turn.ts";
import { inputRead, unlessAborted } from "../base/abort.ts";
import { MOST_RESULT_BYTES } from "../base/clip.ts";
import { parseArguments } from "../models/tool-calls.ts";
import { auditAnyway } from "../store/audit.ts";
import { now } from "../store/clock.ts";
import { StoreError } from "../store/errors.ts";
import { type AssistantDraft, callsOf, type Draft, messageName } from "../store/messages.ts";
import { type Closing, extendTurn, finishTurn, statusOf, type Turn } from "../store/turns.ts";
import { type Admitted, admit, executeTool, refusalResult } from "../tools/execute.ts";
import { textOf } from "../tools/result.ts";
import type { Runtime } from "../tools/services.ts";
import type { ToolResult } from "../tools/tool.ts";
import { failureOf, type LiveTurn, startTurn, type TurnEffects } from "./actor.ts";
import { takeStep } from "./step.ts";

/** Where a turn tells its caller how it is going. */
export type Reporter = {
  say(message: string): void;
  /** A piece of the model's text. */
  stream(text: string): void;
  /** Resolves once all that was reported is on its way, ahead of the response. */
  flush(): Promise<void>;
};

/** How long a cancel waits for a locked store before it leaves its record owed. */
const RECORD_PATIENCE_MS = 1000;

/** Runs a turn that the store has opened, with the real model, tools and store as its machine's effects. */
export function runTurn(runtime: Runtime, turn: Turn, agent: string, reporter: Reporter): LiveTurn {
  const { store, config } = runtime;
  const { origin } = turn;
  const usage: NonNullable<Closing["usage"]> = {};
  /** The current step's text, until it is stored. */
  let streamed = "";
  let answer: AssistantDraft | undefined;
  let admitted: Admitted | undefined;
  let startedCall: string | undefined;
  let busyCommits = 0;

  function storeResult(call: Call, { content, isError, details }: ToolResult, signal: AbortSignal): Promise<void> {
    const images = content.flatMap((block) =>
      block.type === "image" ? { data: block.data, mimeType: block.mimeType } : [],
    );
    const message: Draft = {
      role: "tool",
      text: textOf(content),
      callId: call.id,
      name: call.name,
      isError,
      images,
      ran: !details.denied,
    };
    return store.write(() => extendTurn(store, turn, message), { signal });
  }

  /** A turn without an answer keeps what was streamed: it has been paid for. */
  function unanswered(outcome: "failed" | "cancelled", reason: string, mark: string): Closing {
    const text = streamed.trim() ? `${streamed}\n\n${mark}` : mark;
    return { outcome, reason, usage, startedCall, message: { role: "assistant", text } };
  }

  function closingOf(ending: Ending): Closing {
    if (ending.kind === "failure") return unanswered("failed", ending.reason, `[failed: ${ending.cause}]`);
    return { outcome: "answered", usage, message: answer as AssistantDraft };
  }

  /** Until this write succeeds, the turn's lease keeps the session busy. */
  function finishLater(closing: Closing): void {
    store.writeLater(() => statusOf(store, turn.id) === "running" && finishTurn(store, turn, closing), { vital: true });
  }

  const effects: TurnEffects = {
    async model(signal) {
      const tools = await unlessAborted(signal, runtime.registry.offered());
      let fresh = true;
      const step = await takeStep(runtime, {
        sessionId: origin.session_id,
        agent,
        tools,
        signal,
        onText(text) {
          // A retry that has nothing to say leaves the text of the attempt before it.
          streamed = fresh ? text : streamed + text;
          fresh = false;
          reporter.stream(text);
        },
        onUsage(input, output) {
          if (input !== undefined) usage.input_tokens = (usage.input_tokens ?? 0) + input;
          if (output !== undefined) usage.output_tokens = (usage.output_tokens ?? 0) + output;
        },
      });
      if (step.kind === "retry") reporter.say(`model request failed: ${step.reason}`);
      if (step.kind !== "message") return step;
      const calls = callsOf(step.message).map(({ id, name, input }) => ({ id, name, input }));
      if (calls.length === 0) {
        answer = step.message;
        return { kind: "answer", text: answer.text };
      }
      await store.write(
        () => {
          extendTurn(store, turn, step.message);
          streamed = "";
        },
        { signal },
      );
      return { kind: "calls", calls };
    },

    async gate(call, signal) {
      reporter.say(`tool ${call.name}`);
      const decision = await admit(runtime, call.name, parseArguments(call.input), { origin, signal });
      if (decision.kind === "allow") {
        admitted = decision;
        return { kind: "allow" };
      }
      await storeResult(call, refusalResult(decision), signal);
      return {
        kind: decision.reason === "APPROVAL_UNAVAILABLE_NON_INTERACTIVE" ? "approval" : "deny",
        reason: decision.reason,
      };
    },

    async tool(call, signal, question) {
      startedCall = call.id;
      const caller = { origin, signal, question, progress: reporter.say, resultBytes: MOST_RESULT_BYTES };
      await storeResult(call, await executeTool(runtime, admitted as Admitted, caller), signal);
      startedCall = undefined;
      // A tool may hold the event loop, and only microtasks lie between here and the next one.
      await inputRead();
    },

    decline: (call) => auditAnyway(store, { ...origin, event: "question.declined", tool: call.name }),

    async settle() {
      if (busyCommits > 0) await Bun.sleep(Math.min(2 ** busyCommits, 100) * (0.5 + Math.random() / 2));
      await reporter.flush();
      await inputRead();
    },

    commit(ending) {
      try {
        return {
          kind: "saved",
          messageId: messageName(store.writeNow(() => finishTurn(store, turn, closingOf(ending)), { durable: true })),
        };
      } catch (error) {
        busyCommits++;
        return { kind: error instanceof StoreError && error.busy ? "busy" : "unsaved", cause: failureOf(error).cause };
      }
    },

    async record(reason) {
      // Owed from the start, so that a server which exits during the wait still tries it. Any write pays what is owed.
      finishLater(unanswered("cancelled", reason, "[cancelled]"));
      await store.write(() => {}, { signal: AbortSignal.timeout(RECORD_PATIENCE_MS) }).catch(() => {});
    },

    observe: (transition) => runtime.record({ ...transition, turnId: turn.id, time: now() }),
  };

  const live = startTurn(effects, { steps: config.limits.turn_steps, turnMs: config.limits.turn_seconds * 1000 });
  live.done.then(
    (output) => output.outcome === "unsaved" && finishLater(closingOf(output.ending)),
    (error: unknown) => finishLater(closingOf(failureOf(error))),
  );
  return live;
}
