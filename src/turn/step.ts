import type { Failure } from "../../machines/turn.ts";
import { byteLength } from "../base/clip.ts";
import { type Agent, findAgent } from "../models/agents.ts";
import { failure } from "../models/errors.ts";
import { findModelLimits, requestStep, type StepInput, type StepOutcome } from "../models/step.ts";
import { toToolDefinition } from "../models/tool-definitions.ts";
import type { Message } from "../store/messages.ts";
import { fitContext, measureMessages, readTurns } from "./context-window.ts";
import type { TurnServices } from "./effects.ts";

/** There is no tokenizer for every model. History is fitted by the cautious figure, a prompt refused by the generous one. */
const BYTES_PER_TOKEN = { cautious: 3, generous: 4 };

const neverFits = ({ name }: Agent): Failure =>
  failure(
    "TOO_LONG",
    `The prompt, with any steps taken for it, is too long for the model's context window even without the history. Send less, or check agents.${name}.context_window and max_output_tokens.`,
  );

type Input = Pick<StepInput, "tools" | "onText" | "onUsage"> & {
  sessionId: string;
  agent: string;
  signal: AbortSignal;
};

/** One model request: the session's history, fitted to the window, and what the model makes of it. */
export async function takeStep({ config, store, compatCache }: TurnServices, input: Input): Promise<StepOutcome> {
  const agent = findAgent(config, input.agent);
  if ("kind" in agent) return agent;
  const { sessionId, signal } = input;
  const target = { config, compatCache, agent, sessionId, signal };
  const limits = await findModelLimits(target);
  if (limits.kind !== "limits") return limits;
  const fixedBytes = byteLength(agent.instructions + JSON.stringify(input.tools.map((tool) => toToolDefinition(tool))));
  const room = (bytesPerToken: number): number =>
    (limits.contextWindow - limits.maxOutputTokens) * bytesPerToken - fixedBytes;
  const fit = (bytes: number): Promise<Message[]> => store.read(() => fitContext(readTurns(store, sessionId), bytes));
  const { historyBytes = Infinity } = compatCache.read(agent.name, sessionId);
  const messages = await fit(Math.min(historyBytes, room(BYTES_PER_TOKEN.cautious)));
  const size = measureMessages(messages);
  if (size > room(BYTES_PER_TOKEN.generous)) return neverFits(agent);

  const outcome = await requestStep(target, { ...input, limits, messages });
  if (outcome.kind !== "too-long") return outcome;
  const half = Math.floor(size / 2);
  const shrinks = measureMessages(await fit(half)) < size;
  // If the prompt alone is too long, the history was never to blame.
  compatCache.remember(agent.name, sessionId, { historyBytes: shrinks ? half : undefined });
  return shrinks ? outcome : neverFits(agent);
}
