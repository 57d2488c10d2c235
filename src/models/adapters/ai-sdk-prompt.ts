import type {
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4ToolResultOutput,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import { type Content, getAnsweredCalls, type ModelMessage, type Result } from "../messages.ts";
import type { ModelRequest } from "../request.ts";

const CACHED = { anthropic: { cacheControl: { type: "ephemeral" } } };

const toSdkContent = (part: Content) =>
  part.type === "text"
    ? part
    : ({ type: "file", data: { type: "data", data: part.data }, mediaType: part.mimeType } as const);

function toToolOutput({ text, isError, images }: Result): LanguageModelV4ToolResultOutput {
  if (images.length === 0) return { type: isError ? "error-text" : "text", value: text };
  return { type: "content", value: [{ type: "text", text }, ...images.map(toSdkContent)] };
}

function toSdkMessages(entry: ModelMessage, toToolName: (name: string) => string): LanguageModelV4Message[] {
  if (entry.role === "user") return [{ role: "user", content: entry.content.map(toSdkContent) }];
  const content = entry.blocks.map((block) => {
    const providerOptions = block.metadata as SharedV4ProviderOptions | undefined;
    if (block.type !== "call") return { type: block.type, text: block.text, providerOptions };
    const { id, name, input } = block;
    return { type: "tool-call", toolCallId: id, toolName: toToolName(name), input, providerOptions } as const;
  });
  const results = getAnsweredCalls(entry).map(
    ({ id, name, result }) =>
      ({ type: "tool-result", toolCallId: id, toolName: toToolName(name), output: toToolOutput(result) }) as const,
  );
  const message = { role: "assistant", content } as const;
  return results.length > 0 ? [message, { role: "tool", content: results }] : [message];
}

export function buildPrompt(
  { agent, history }: ModelRequest,
  toToolName: (name: string) => string,
): LanguageModelV4Prompt {
  const system: LanguageModelV4Prompt = agent.instructions.trim()
    ? [{ role: "system", content: agent.instructions }]
    : [];
  const messages = history.flatMap((entry) => toSdkMessages(entry, toToolName));
  // Anthropic caches up to a mark: the instructions, the end of the last request, and the end of this one.
  const ends = messages.filter(({ role }) => role !== "assistant").slice(-2);
  for (const message of [...system, ...ends]) message.providerOptions = CACHED;
  return [...system, ...messages];
}
