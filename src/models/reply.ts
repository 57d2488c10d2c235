import type { ModelProblem } from "../../machines/types.ts";
import type { AssistantDraft } from "../store/messages.ts";
import { joinBlockText } from "./messages.ts";
import { createFailure, type ModelRequest, ProviderError, type Reply } from "./request.ts";
import { splitThinking } from "./thinking.ts";
import { findWrittenCalls, invalidateLastCall, withDistinctIds } from "./tool-calls.ts";
import type { ToolDefinition } from "./tool-definitions.ts";

export type StepOutcome = { kind: "message"; message: AssistantDraft } | ModelProblem;

/** Providers have many words for each way to finish. The first row that matches decides. */
const FINISH_REASONS = [
  ["natural", /^(stop|stop_sequence|end|end_turn|eos|eos_token|completed?|finished|tool_(calls?|use)|function_call)$/i],
  ["broken", /error|abort|cancel|insufficient/i],
  ["length", /length|max_|context/i],
  ["filtered", /filter|safety|sensitive|refusal|recitation/i],
] as const;

export const classifyFinish = (reason: string): (typeof FINISH_REASONS)[number][0] | "unknown" =>
  FINISH_REASONS.find(([, pattern]) => pattern.test(reason))?.[0] ?? "unknown";

/** Why a text that came without a call is no answer, if it is none. Such a reply is asked for once more. */
function explainNonAnswer(text: string, agentName: string, offered: ToolDefinition[]): string | undefined {
  if (!text.trim())
    return "The model replied with no text and no tool call. Rephrase the prompt, or choose another model.";
  const written = findWrittenCalls(text).find((name) => offered.some((tool) => tool.name === name));
  if (!written) return undefined;
  return `The model wrote a call of ${written} as text instead of making it. Check that its server parses this model's tool calls, or set agents.${agentName}.tools to [].`;
}

/**
 * Turns a reply into the message to store, or into the reason why it is none. It throws if the reply broke off.
 * `offered` are the agent's tools.
 */
export function toStepOutcome(reply: Reply, request: ModelRequest, offered: ToolDefinition[]): StepOutcome {
  const { name, model, provider } = request.agent;
  const finish = reply.finish ? classifyFinish(reply.finish) : "broken";
  if (finish === "broken") throw new ProviderError("broken", "the stream ended unfinished");
  if (finish === "filtered")
    return createFailure("CONTENT_FILTER", `The provider ${provider.name} refused to answer. Rephrase the prompt.`);
  let parts = withDistinctIds(splitThinking(reply.parts));
  // vLLM reports a cut call as finished, and only the count tells.
  const isCut = finish === "length" || reply.usage?.output_tokens === request.maxOutputTokens;
  if (parts.some((part) => part.type === "call")) {
    if (isCut) parts = invalidateLastCall(parts);
  } else {
    const answer = joinBlockText(parts, "text");
    if (isCut && !answer.trim()) {
      const message = `The model used up its output limit of ${request.maxOutputTokens} tokens, or its context window, before it began to answer. Raise agents.${name}.max_output_tokens or context_window, or lower reasoning_effort.`;
      return createFailure("OUTPUT_LIMIT", message);
    }
    const message = explainNonAnswer(answer, name, offered);
    if (message) return { kind: "empty", code: "EMPTY_REPLY", message };
    const note =
      finish === "length"
        ? `cut off at the output limit: ask to go on, or raise agents.${name}.max_output_tokens`
        : `cut off by the provider, for the reason "${/^[\w-]{0,40}/.exec(reply.finish ?? "")}": ask to go on`;
    if (finish !== "natural") parts.push({ type: "text", text: `\n\n[${note}]` });
  }
  const text = joinBlockText(parts, "text").toWellFormed();
  const isPlain = parts.every((part) => part.type === "text" && !part.metadata);
  return { kind: "message", message: { role: "assistant", text, ...(isPlain ? {} : { model, parts }) } };
}
