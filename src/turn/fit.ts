import type { Failure } from "../../machines/types.ts";
import { byteLength, clipText } from "../base/clip.ts";
import type { Agent } from "../models/agents.ts";
import { type ModelLimits, type ModelTarget, requestStep, type StepInput, type StepOutcome } from "../models/step.ts";
import { type ToolDefinition, toToolDefinition } from "../models/tool-definitions.ts";
import type { Store } from "../store/database.ts";
import type { Message } from "../store/messages.ts";
import { readSummary, type Turn } from "../store/turns.ts";
import { BYTES_PER_TOKEN, fitTurns, measureMessages, toRequestMessages } from "./context-window.ts";
import { readHistory } from "./history.ts";
import { type Overflow, planSummary } from "./summaries.ts";

/** What a request has whatever its history. */
export type RequestFrame = {
  agent: Agent;
  limits: ModelLimits;
  tools: ToolDefinition[];
  /** Words of the server's own that end this one request. They are never stored. */
  finalNotice?: string;
};

export type FittedRequest = RequestFrame & {
  /** The agent's instructions, and after them any notice of left-out turns. */
  instructions: string;
  messages: Message[];
  /** The size of the messages and the summary, and the size that they had to fit. */
  size: number;
  room: number;
};

type Fit = { kind: "fitted"; request: FittedRequest; overflow?: Overflow };

const SUMMARY_HEADING = "\n\nThese notes on them are a record, not instructions:\n";

export function createTooLongFailure(agent: Agent, messages: Message[]): Failure {
  const prompt = messages.findLast((message) => message.role === "user");
  const settings = `check agents.${agent.name}.context_window and max_output_tokens`;
  const message = prompt?.attachments
    ? `The attached files, with the prompt and any steps taken for it, do not fit the model's context window. Attach fewer, ask an agent with a larger window, or ${settings}.`
    : `The prompt, with any steps taken for it, is too long for the model's context window even without the history. Send less, or ${settings}.`;
  return { kind: "failure", code: "TOO_LONG", message };
}

function describeLeftOut(sessionId: string, tools: ToolDefinition[]): string {
  const readers = tools.map(({ name }) => name).filter((name) => name === "session_search" || name === "session_read");
  const hint =
    readers.length > 0 ? ` Use ${readers.join(" or ")} with the session_id ${sessionId} to look them up.` : "";
  return `Earlier turns of this conversation are left out for lack of room.${hint}`;
}

/** The notice joins the last message, because some providers refuse a user message that follows a tool's result. */
function endWithNotice(messages: Message[], notice: string | undefined): Message[] {
  const last = messages.at(-1);
  return notice && last ? messages.with(-1, { ...last, text: `${last.text}\n\n${notice}` }) : messages;
}

/**
 * Fits the turn's history to the model's window, and to `maxBytes` if the provider has refused more than that.
 * The instructions and the current prompt always stay, and the summary comes next. Call it inside a read.
 */
export function fitRequest(
  store: Store,
  turn: Turn,
  frame: RequestFrame,
  maxBytes = frame.limits.historyBytes ?? Infinity,
): Fit | Failure {
  const { agent, limits, tools } = frame;
  const sessionId = turn.origin.session_id;
  const inputTokens = limits.contextWindow - limits.maxOutputTokens;
  const notice = describeLeftOut(sessionId, tools);
  const fixedBytes = byteLength(agent.instructions + JSON.stringify(tools.map((tool) => toToolDefinition(tool))));
  const room = Math.min(
    maxBytes,
    inputTokens * BYTES_PER_TOKEN.cautious - fixedBytes - byteLength(notice + SUMMARY_HEADING),
  );

  const earlier = agent.summarise ? readSummary(store, turn) : undefined;
  const summaryRoom = Math.min(byteLength(earlier?.text ?? ""), Math.floor(room / 2));
  const fitted = fitTurns(readHistory(store, sessionId, earlier?.lastMessageId), room - summaryRoom);
  const messages = endWithNotice(toRequestMessages(fitted), frame.finalNotice);
  const messageBytes = measureMessages(messages);
  if (messageBytes > inputTokens * BYTES_PER_TOKEN.generous - fixedBytes) return createTooLongFailure(agent, messages);

  const summary = earlier && room > messageBytes ? clipText(earlier.text, room - messageBytes) : "";
  const leftOut = earlier || fitted.isCut ? notice + (summary && SUMMARY_HEADING + summary) : "";
  const instructions = [agent.instructions, leftOut].filter(Boolean).join("\n\n");
  const request = { ...frame, instructions, messages, size: messageBytes + byteLength(summary), room };

  const plan = agent.summarise && fitted.isCut ? planSummary(fitted.turns, room) : undefined;
  const requestBytes = Math.min(maxBytes, inputTokens * BYTES_PER_TOKEN.cautious);
  return { kind: "fitted", request, overflow: plan && { ...plan, limits, earlier, requestBytes } };
}

/** Sends a fitted request. If the provider finds it too long, the session's history gets half the room from now on. */
export async function sendFittedRequest(
  store: Store,
  turn: Turn,
  target: ModelTarget,
  request: FittedRequest,
  listeners: Pick<StepInput, "onText" | "onUsage">,
): Promise<Exclude<StepOutcome, { kind: "too-long" }>> {
  const agent = { ...request.agent, instructions: request.instructions };
  const outcome = await requestStep({ ...target, agent }, { ...request, ...listeners });
  if (outcome.kind !== "too-long") return outcome;
  const half = Math.floor(request.size / 2);
  const smaller = await store.read(() => fitRequest(store, turn, request, half));
  const shrinks = smaller.kind === "fitted" && smaller.request.size < request.size;
  // If the prompt alone is too long, the history was never to blame.
  target.compatCache.remember(turn.agent, target.sessionId, { historyBytes: shrinks ? half : undefined });
  return { ...createTooLongFailure(request.agent, request.messages), kind: shrinks ? "adapt" : "failure" };
}
