import type {
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4ToolResultOutput,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import { isObject } from "../config/shape.ts";
import type { Message, Part } from "../store/messages.ts";
import { parseArguments } from "./calls.ts";
import type { Agent } from "./providers.ts";

type Of<Role> = Extract<Message, { role: Role }>;
type AssistantContent = Extract<LanguageModelV4Message, { role: "assistant" }>["content"];

/** Providers reject an empty text block, and some a prompt that follows a prompt. */
const NO_ANSWER: LanguageModelV4Message = { role: "assistant", content: [{ type: "text", text: "[no answer]" }] };

function outputOf({ text, images = [], isError }: Of<"tool">, { provider }: Agent): LanguageModelV4ToolResultOutput {
  if (images.length > 0 && !isError && provider.type !== "openai-compatible") {
    const files = images.map(
      ({ data, mimeType }) => ({ type: "file", data: { type: "data", data }, mediaType: mimeType }) as const,
    );
    return { type: "content", value: text.trim() ? [{ type: "text", text }, ...files] : files };
  }
  const value = images.length > 0 ? `${text}\n[image left out: this model cannot be sent one]`.trimStart() : text;
  return { type: isError ? "error-text" : "text", value: value.trim() ? value : "[no output]" };
}

/** Reasoning and its signatures go back to the model that made them, unchanged, and to no other. */
function contentOf(message: Of<"assistant">, answered: ReadonlySet<string>, agent: Agent): AssistantContent {
  const sameModel = message.model === agent.model;
  const parts: Part[] = message.parts ?? [{ type: "text", text: message.text }];
  return parts.flatMap((part): AssistantContent => {
    const providerOptions = sameModel ? (part.metadata as SharedV4ProviderOptions | undefined) : undefined;
    if (part.type !== "call") {
      const keep = part.type === "reasoning" ? sameModel : part.text.trim() !== "";
      return keep ? [{ type: part.type, text: part.text, providerOptions }] : [];
    }
    // A rewind can part a call from its result.
    if (!answered.has(part.id)) return [];
    const input = parseArguments(part.input);
    return [
      {
        type: "tool-call",
        toolCallId: part.id,
        toolName: part.name,
        input: isObject(input) ? input : {},
        providerOptions,
      },
    ];
  });
}

/** Stored messages as a provider takes them. However a turn ended, every call has its result and no block is empty. */
export function project(messages: Message[], agent: Agent): LanguageModelV4Prompt {
  const prompt: LanguageModelV4Prompt = agent.instructions.trim()
    ? [{ role: "system", content: agent.instructions }]
    : [];
  for (const [at, message] of messages.entries()) {
    if (message.role === "user") {
      if (at > 0 && prompt.at(-1)?.role !== "assistant") prompt.push(NO_ANSWER);
      prompt.push({ role: "user", content: [{ type: "text", text: message.text }] });
    } else if (message.role === "assistant") {
      const results: Of<"tool">[] = [];
      for (let next = at + 1; messages[next]?.role === "tool"; next++) results.push(messages[next] as Of<"tool">);
      const content = contentOf(message, new Set(results.map((result) => result.callId)), agent);
      if (content.some((part) => part.type !== "reasoning")) prompt.push({ role: "assistant", content });
      if (results.length === 0) continue;
      prompt.push({
        role: "tool",
        content: results.map((result) => ({
          type: "tool-result",
          toolCallId: result.callId,
          toolName: result.name,
          output: outputOf(result, agent),
        })),
      });
    }
  }
  return prompt;
}
