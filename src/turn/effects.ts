import type { ToolCall, TurnResult } from "../../machines/turn.ts";
import { raceAbort, yieldToStdin } from "../base/abort.ts";
import { MAX_RESULT_BYTES } from "../base/clip.ts";
import type { CompatCache } from "../models/compat.ts";
import { parseArguments } from "../models/tool-calls.ts";
import type { Caller } from "../policy/caller.ts";
import { auditOrDefer } from "../store/audit.ts";
import { now } from "../store/clock.ts";
import { StoreError } from "../store/errors.ts";
import { type AssistantDraft, formatMessageId, getToolCalls, type MessageDraft } from "../store/messages.ts";
import type { Transition } from "../store/transitions.ts";
import { extendTurn, finishTurn, readTurnStatus, type Turn, type TurnClosing } from "../store/turns.ts";
import { type AuthorizedCall, authorizeCall, executeTool, toDeniedResult } from "../tools/execute.ts";
import { joinText } from "../tools/result.ts";
import type { Services } from "../tools/services.ts";
import type { ToolResult } from "../tools/tool.ts";
import { type LiveTurn, startTurn, type TurnEffects, toFailure } from "./actor.ts";
import { takeStep } from "./step.ts";

export type TurnServices = Services & { compatCache: CompatCache; recordTransition(transition: Transition): void };

/** Where a turn tells its caller how it is going. */
export type Reporter = {
  say(message: string): void;
  /** A piece of the model's text. */
  stream(text: string): void;
  /** Resolves once all that was reported is on its way, ahead of the response. */
  flush(): Promise<void>;
};

/** How long a cancel waits for a locked store before it leaves its record owed. */
const RECORD_TIMEOUT_MS = 1000;

/** Runs a turn that the store has opened, with the real model, tools and store as its machine's effects. */
export function runTurn(
  services: TurnServices,
  caller: Caller,
  turn: Turn,
  agent: string,
  reporter: Reporter,
): LiveTurn {
  const { store, config } = services;
  const { origin } = turn;
  const usage: NonNullable<TurnClosing["usage"]> = {};
  /** The current step's text, until it is stored. */
  let streamed = "";
  let answer: AssistantDraft | undefined;
  let admitted: AuthorizedCall | undefined;
  let startedCall: string | undefined;
  let busyCommits = 0;

  function storeResult(call: ToolCall, { content, isError, details }: ToolResult, signal: AbortSignal): Promise<void> {
    const images = content.flatMap((block) =>
      block.type === "image" ? { data: block.data, mimeType: block.mimeType } : [],
    );
    const message: MessageDraft = {
      role: "tool",
      text: joinText(content),
      callId: call.id,
      name: call.name,
      isError,
      images,
      ran: !details.denied,
    };
    return store.write(() => extendTurn(store, turn, message), { signal });
  }

  /** A turn without an answer keeps what was streamed: it has been paid for. */
  function unanswered(outcome: "failed" | "cancelled", reason: string, mark: string): TurnClosing {
    const text = streamed.trim() ? `${streamed}\n\n${mark}` : mark;
    return { outcome, reason, usage, startedCall, message: { role: "assistant", text } };
  }

  function toClosing(ending: TurnResult): TurnClosing {
    if (ending.kind === "failure") return unanswered("failed", ending.code, `[failed: ${ending.message}]`);
    return { outcome: "answered", usage, message: answer as AssistantDraft };
  }

  /** Until this write succeeds, the turn's lease keeps the session busy. */
  function finishLater(closing: TurnClosing): void {
    store.deferWrite(() => readTurnStatus(store, turn.id) === "running" && finishTurn(store, turn, closing), {
      neverDrop: true,
    });
  }

  const effects: TurnEffects = {
    async model(signal) {
      const tools = await raceAbort(signal, services.registry.listOffered());
      let fresh = true;
      const step = await takeStep(services, {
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
        onUsage({ input_tokens: input, output_tokens: output }) {
          if (input !== undefined) usage.input_tokens = (usage.input_tokens ?? 0) + input;
          if (output !== undefined) usage.output_tokens = (usage.output_tokens ?? 0) + output;
        },
      });
      if (step.kind === "retry") reporter.say(`model request failed: ${step.code}`);
      if (step.kind !== "message") return step;
      const calls = getToolCalls(step.message).map(({ id, name, input }) => ({ id, name, input }));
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
      const decision = await authorizeCall(services, call.name, parseArguments(call.input), { origin, signal });
      if (decision.kind === "allow") {
        admitted = decision;
        return { kind: "allow" };
      }
      await storeResult(call, toDeniedResult(decision), signal);
      return {
        kind: decision.code === "APPROVAL_UNAVAILABLE_NON_INTERACTIVE" ? "approval" : "deny",
        code: decision.code,
      };
    },

    async tool(call, signal, question) {
      startedCall = call.id;
      const options = { caller, origin, signal, question, progress: reporter.say, resultBytes: MAX_RESULT_BYTES };
      await storeResult(call, await executeTool(services, admitted as AuthorizedCall, options), signal);
      startedCall = undefined;
      // A tool may hold the event loop, and only microtasks lie between here and the next one.
      await yieldToStdin();
    },

    decline: (call) => auditOrDefer(store, { ...origin, event: "question.declined", tool: call.name }),

    async settle() {
      if (busyCommits > 0) await Bun.sleep(Math.min(2 ** busyCommits, 100) * (0.5 + Math.random() / 2));
      await reporter.flush();
      await yieldToStdin();
    },

    commit(ending) {
      try {
        return {
          kind: "saved",
          messageId: formatMessageId(
            store.writeNow(() => finishTurn(store, turn, toClosing(ending)), { durable: true }),
          ),
        };
      } catch (error) {
        busyCommits++;
        return {
          kind: error instanceof StoreError && error.busy ? "busy" : "unsaved",
          message: toFailure(error).message,
        };
      }
    },

    async record(reason) {
      // Owed from the start, so that a server which exits during the wait still tries it. Any write pays what is owed.
      finishLater(unanswered("cancelled", reason, "[cancelled]"));
      await store.flushDeferred(AbortSignal.timeout(RECORD_TIMEOUT_MS)).catch(() => {});
    },

    observe: (transition) => services.recordTransition({ ...transition, turnId: turn.id, time: now() }),
  };

  const live = startTurn(effects, { steps: config.limits.turn_steps, turnMs: config.limits.turn_seconds * 1000 });
  live.done.then(
    (output) => output.outcome === "unsaved" && finishLater(toClosing(output.ending)),
    (error: unknown) => finishLater(toClosing(toFailure(error))),
  );
  return live;
}
