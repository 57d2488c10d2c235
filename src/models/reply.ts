import type { ModelProblem } from "../../machines/types.ts";
import { asObject, parseJson } from "../base/json.ts";
import type { AssistantDraft, Part } from "../store/messages.ts";
import { asString } from "./fields.ts";
import { joinBlockText } from "./messages.ts";
import { createFailure, type ModelRequest, ProviderError, type Reply } from "./request.ts";
import { splitThinking } from "./thinking.ts";
import { withDistinctIds } from "./tool-calls.ts";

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

const CODE_FENCE = /^```\w*\n|\n```$/g;
const CALL_BLOCK = /<tool_call>(.*?)(?:<\/tool_call>|$)/gs;
/** A block names its tool in JSON (Qwen), in a tag (Qwen Coder) or as its first word (GLM). */
const NAME_IN_BLOCK = /^\s*([\w-]+)|<function=([\w-]+)|"name"\s*:\s*"([\w-]+)"/;

/** The names of the tools that a text calls, if it consists of nothing but calls. */
function findWrittenCalls(reply: string): string[] {
  const text = reply.trim().replace(CODE_FENCE, "").trim();
  if (text.startsWith("<tool_call>") && !text.replace(CALL_BLOCK, "").trim())
    return [...text.matchAll(CALL_BLOCK)].map(([, block = ""]) => NAME_IN_BLOCK.exec(block)?.slice(1).join("") ?? "");
  if (!/^[[{]/.test(text)) return [];
  const calls = [parseJson(text)].flat().map(asObject);
  // Llama writes `parameters` where others write `arguments`.
  return calls.every((call) => "arguments" in call || isLlamaCall(call)) ? calls.map(({ name }) => asString(name)) : [];
}

/** A tool's definition has `parameters` too, and is a fair answer. */
const isLlamaCall = (call: object): boolean => "parameters" in call && !("description" in call);

/** Why a reply without a call is no answer, if it is none. */
function checkAnswer(
  text: string,
  isCut: boolean,
  { agent, maxOutputTokens }: ModelRequest,
  offered: string[],
): ModelProblem | undefined {
  const code = "EMPTY_REPLY";
  if (!text.trim() && isCut) {
    return createFailure(
      "OUTPUT_LIMIT",
      `The model used up its output limit of ${maxOutputTokens} tokens, or its context window, before it began to answer. Raise agents.${agent.name}.max_output_tokens or context_window, or lower reasoning_effort.`,
    );
  }
  if (!text.trim())
    return {
      kind: "empty",
      code,
      message: "The model replied with no text and no tool call. Rephrase the prompt, or choose another model.",
    };
  const written = findWrittenCalls(text).find((name) => offered.includes(name));
  if (!written) return undefined;
  const message = `The model wrote a call of ${written} as text instead of making it. Check that its server parses this model's tool calls, or set agents.${agent.name}.tools to [].`;
  return { kind: "empty", code, message };
}

/** A call that the output limit cut may have been closed or emptied on its way, so it is made invalid. */
function invalidateLastCall(parts: Part[]): Part[] {
  const last = parts.findLast((part) => part.type === "call");
  const note: Part = { type: "text", text: "\n\n[the last call was cut off at the output limit, so it cannot run]" };
  const firstCall = parts.findIndex((part) => part.type === "call");
  return parts
    .map((part) => (part === last ? { ...last, input: `${last.input}[cut off]` } : part))
    .toSpliced(firstCall, 0, note);
}

/**
 * Turns a reply into the message to store, or into the reason why it is none. It throws if the reply broke off.
 * `offered` names the agent's tools.
 */
export function toStepOutcome({ usage, ...reply }: Reply, request: ModelRequest, offered: string[]): StepOutcome {
  const { name, model, provider } = request.agent;
  const finish = reply.finish ? classifyFinish(reply.finish) : "broken";
  if (finish === "broken") throw new ProviderError("broken", "the stream ended unfinished");
  if (finish === "filtered")
    return createFailure("CONTENT_FILTER", `The provider ${provider.name} refused to answer. Rephrase the prompt.`);
  let parts = withDistinctIds(splitThinking(reply.parts));
  // vLLM reports a cut call as finished, and only the count tells.
  const isCut = finish === "length" || usage?.output_tokens === request.maxOutputTokens;
  if (parts.some((part) => part.type === "call")) {
    if (isCut) parts = invalidateLastCall(parts);
  } else {
    const problem = checkAnswer(joinBlockText(parts, "text"), isCut, request, offered);
    if (problem) return problem;
    const note =
      finish === "length"
        ? `cut off at the output limit: ask to go on, or raise agents.${name}.max_output_tokens`
        : `cut off by the provider, for the reason "${/^[\w-]{0,40}/.exec(reply.finish ?? "")}": ask to go on`;
    if (finish !== "natural") parts.push({ type: "text", text: `\n\n[${note}]` });
  }
  const text = joinBlockText(parts, "text").toWellFormed();
  const isPlain = parts.every((part) => part.type === "text" && !part.metadata);
  return {
    kind: "message",
    message: isPlain ? { role: "assistant", text } : { role: "assistant", text, model, parts },
  };
}
