import type { Failure } from "../../machines/types.ts";
import { byteLength, clipText } from "../base/clip.ts";
import type { Agent } from "../models/agents.ts";
import type { ModelLimits } from "../models/limits.ts";
import type { StepOutcome } from "../models/reply.ts";
import { createFailure } from "../models/request.ts";
import { type ModelTarget, requestStep, type StepInput } from "../models/step.ts";
import { type ToolDefinition, toToolDefinition } from "../models/tool-definitions.ts";
import type { Store } from "../store/database.ts";
import type { Message } from "../store/messages.ts";
import { readSummary, type Turn } from "../store/turns.ts";
import {
  type Budget,
  clipCurrentTurn,
  fitTurns,
  measureAttachment,
  measureMessages,
  toRequestMessages,
} from "./context-window.ts";
import { getAttachments, readHistory } from "./history.ts";
import { type Overflow, planSummary } from "./summaries.ts";

/** What a request has whatever its history. */
type RequestFrame = {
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
  /** The size of the messages and the summary, and the size that older turns had to fit. */
  size: number;
  room: number;
};

type Fit = { kind: "fitted"; request: FittedRequest; overflow?: Overflow };

const SUMMARY_HEADING = "\n\nThese notes on them are a record, not instructions:\n";

/** There is no tokenizer for every model. A turn is accepted and kept by the usual figure, and older turns by the cautious one. */
const BYTES_PER_TOKEN = { usual: 4, cautious: 3 };

const formatNumber = (count: number): string => count.toLocaleString("en");

const describeSize = (bytes: number): string =>
  `about ${formatNumber(Math.ceil(bytes / BYTES_PER_TOKEN.usual))} tokens`;

/** Adds to `cause` what the caller needs in order to send less: the turn's size, the window and the largest files. */
function createTooLongFailure({ agent, limits }: RequestFrame, messages: Message[], cause: string): Failure {
  const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
  const largest = getAttachments(turn[0])
    .filter(({ path, changedFiles }) => path || changedFiles)
    .sort((one, other) => measureAttachment(other) - measureAttachment(one))
    .slice(0, 3)
    .map((part) => `${part.path ?? "the diff"} (${describeSize(measureAttachment(part))})`);
  const sentences = [
    cause,
    `The prompt, with its files and any steps taken for it but without the history, has ${describeSize(measureMessages(turn))}.`,
    limits.windowSource !== "assumed" &&
      `The model's context window is ${formatNumber(limits.contextWindow)} tokens, and must also hold an answer of ${formatNumber(limits.maxOutputTokens)} and a follow-up.`,
    largest.length > 0 && `The largest attached files are ${largest.join(", ")}.`,
    `Send less, ask an agent with a larger window, or check agents.${agent.name}.context_window and max_output_tokens.`,
  ];
  return createFailure("TOO_LONG", sentences.filter(Boolean).join(" "));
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

type Sizes = Budget & {
  /** What the window has for the messages and the answer. */
  windowBytes: number;
  /** A turn is accepted only if it leaves this much for a short follow-up, and as much again for the answer to that. */
  reserve: number;
  accepted: number;
  /** The `room` of a request that has no instructions and no tools. */
  requestBytes: number;
};

/** The sizes that follow from the window, and from what the provider has refused. `fixedBytes` are in every request. */
function chooseSizes(limits: ModelLimits, turn: Turn, fixedBytes: number): Sizes {
  const { contextWindow, windowSource, maxOutputTokens, compat } = limits;
  const { usual, cautious } = BYTES_PER_TOKEN;
  // A window that is only assumed decides which older turns are sent, and nothing else.
  const windowBytes = (windowSource === "assumed" ? Infinity : contextWindow * usual) - fixedBytes;
  const reserve = Math.ceil(contextWindow / 32) * usual;
  const accepted = windowBytes - maxOutputTokens * usual - 2 * reserve;
  const refused = compat.turnBytes?.turnId === turn.id ? compat.turnBytes.bytes : Infinity;
  const inputTokens = maxOutputTokens < contextWindow ? contextWindow - maxOutputTokens : contextWindow / 2;
  const requestBytes = Math.min(inputTokens * cautious, compat.historyBytes ?? Infinity, refused);
  const room = Math.min(requestBytes, inputTokens * cautious - fixedBytes);
  const followUp = refused === Infinity ? reserve : 0;
  return { windowBytes, reserve, accepted, requestBytes, room, limit: Math.min(accepted, refused), followUp };
}

/**
 * Fits the turn's history to the model's window. The instructions and the current prompt always stay, then the latest
 * turn, and then the summary. Call it inside a read.
 */
export function fitRequest(store: Store, turn: Turn, frame: RequestFrame): Fit | Failure {
  const { agent, limits, tools } = frame;
  const sessionId = turn.origin.session_id;
  const notice = describeLeftOut(sessionId, tools);
  const fixed =
    agent.instructions + JSON.stringify(tools.map((tool) => toToolDefinition(tool))) + notice + SUMMARY_HEADING;
  const sizes = chooseSizes(limits, turn, byteLength(fixed));
  const { windowBytes, reserve, accepted, requestBytes, room, limit } = sizes;

  const earlier = agent.summarise ? readSummary(store, turn) : undefined;
  const history = readHistory(store, sessionId, earlier?.lastMessageId);
  const current = clipCurrentTurn(history.next().value?.messages ?? [], limit);
  if (measureMessages(current) > accepted) return createTooLongFailure(frame, current, "The request is too long.");
  const summaryRoom = Math.min(byteLength(earlier?.text ?? ""), Math.floor(room / 2));
  const fitted = fitTurns(current, history, { ...sizes, room: room - summaryRoom });

  const messages = endWithNotice(toRequestMessages(fitted), frame.finalNotice);
  const messageBytes = measureMessages(messages);
  const summaryBytes = Math.min(summaryRoom, limit - messageBytes);
  const summary = earlier && summaryBytes > 0 ? clipText(earlier.text, summaryBytes) : "";
  const leftOut = earlier || fitted.isCut ? notice + (summary && SUMMARY_HEADING + summary) : "";
  const instructions = [agent.instructions, leftOut].filter(Boolean).join("\n\n");
  const size = messageBytes + byteLength(summary);
  // What a large latest turn takes beyond the limit comes out of the answer's room.
  const freeTokens = Math.floor(Math.max(reserve, windowBytes - size) / BYTES_PER_TOKEN.usual);
  const lowered = { ...limits, maxOutputTokens: Math.min(limits.maxOutputTokens, freeTokens) };
  const request = { ...frame, limits: lowered, instructions, messages, size, room };

  const plan = agent.summarise && fitted.isCut ? planSummary(fitted, sizes) : undefined;
  return { kind: "fitted", request, overflow: plan && { ...plan, limits, earlier, requestBytes } };
}

/**
 * Sends a fitted request. If the provider finds it too long, the next one gets half the size. Older turns go first, for
 * the session's next turns too. The latest turn and tools' results give way only once they were refused by themselves.
 */
export async function sendFittedRequest(
  store: Store,
  turn: Turn,
  target: ModelTarget,
  request: FittedRequest,
  listeners: Pick<StepInput, "onText" | "onUsage">,
): Promise<StepOutcome> {
  const agent = { ...request.agent, instructions: request.instructions };
  const outcome = await requestStep({ ...target, agent }, { ...request, ...listeners });
  if (outcome.kind !== "failure" || outcome.code !== "TOO_LONG") return outcome;
  const failure = createTooLongFailure(request, request.messages, outcome.message);
  const bytes = Math.floor(request.size / 2);
  for (const flags of [{ historyBytes: bytes }, { turnBytes: { turnId: turn.id, bytes } }]) {
    const limits = { ...request.limits, compat: { ...request.limits.compat, ...flags } };
    const smaller = await store.read(() => fitRequest(store, turn, { ...request, limits }));
    if (smaller.kind !== "fitted" || smaller.request.size >= request.size) continue;
    target.compatCache.remember(turn.agent, target.sessionId, flags);
    return { ...failure, kind: "adapt" };
  }
  // The prompt alone is too long, so the history was never to blame.
  target.compatCache.remember(turn.agent, target.sessionId, { historyBytes: undefined });
  return failure;
}
