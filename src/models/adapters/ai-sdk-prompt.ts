import type {
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4ToolResultOutput,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import type { Agent } from "../agents.ts";
import { getAnsweredCalls, type ModelMessage, type Result } from "../messages.ts";
import type { ModelRequest } from "../request.ts";

const CACHED = { anthropic: { cacheControl: { type: "ephemeral" } } };

/** Gemini's names must begin with a letter or "_". Ours cannot hold a dot, so this prefix never causes a collision. */
const NAME_PREFIX = "tool.";

export const toProviderToolName = ({ provider }: Agent, name: string): string =>
  provider.type === "google" && /^[\d-]/.test(name) ? NAME_PREFIX + name : name;

/** The models that refuse a thinking block once the history before it has changed: Claude 5.1 and later. */
const BINDS_THINKING = /claude-[a-z]+-(5[-.][1-9]|[6-9])(?!\d)/;

function toToolOutput({ text, isError, images }: Result): LanguageModelV4ToolResultOutput {
  if (images.length === 0) return { type: isError ? "error-text" : "text", value: text };
  const files = images.map(
    ({ data, mimeType }) => ({ type: "file", data: { type: "data", data }, mediaType: mimeType }) as const,
  );
  return { type: "content", value: [{ type: "text", text }, ...files] };
}

function toSdkMessages(entry: ModelMessage, agent: Agent): LanguageModelV4Message[] {
  if (entry.role === "user") return [{ role: "user", content: [{ type: "text", text: entry.text }] }];
  const content = entry.blocks.map((block) => {
    const providerOptions = block.metadata as SharedV4ProviderOptions | undefined;
    if (block.type !== "call") return { type: block.type, text: block.text, providerOptions };
    const { id, name, input } = block;
    return {
      type: "tool-call",
      toolCallId: id,
      toolName: toProviderToolName(agent, name),
      input,
      providerOptions,
    } as const;
  });
  const results = getAnsweredCalls(entry).map(
    ({ id, name, result }) =>
      ({
        type: "tool-result",
        toolCallId: id,
        toolName: toProviderToolName(agent, name),
        output: toToolOutput(result),
      }) as const,
  );
  const message = { role: "assistant", content } as const;
  return results.length > 0 ? [message, { role: "tool", content: results }] : [message];
}

export function buildPrompt({ agent, history }: ModelRequest): LanguageModelV4Prompt {
  const system: LanguageModelV4Prompt = agent.instructions.trim()
    ? [{ role: "system", content: agent.instructions }]
    : [];
  const messages = history.flatMap((entry) => toSdkMessages(entry, agent));
  // Anthropic caches up to a mark: the instructions, the end of the last request, and the end of this one.
  const ends = messages.filter(({ role }) => role !== "assistant").slice(-2);
  for (const message of [...system, ...ends]) message.providerOptions = CACHED;
  return [...system, ...messages];
}

export function buildProviderOptions({ agent, sessionId, history }: ModelRequest): SharedV4ProviderOptions {
  const hasThinking = history.some(
    (entry) => entry.role === "assistant" && entry.blocks.some(({ type }) => type === "reasoning"),
  );
  // Leaving out old turns changes the history. The setting cannot be combined with thinking that is turned off.
  const dropsStaleThinking = hasThinking && BINDS_THINKING.test(agent.modelId) && agent.reasoning_effort !== "none";
  const thinking = { type: "adaptive", blockBinding: { prefixMismatchBehavior: "drop_block" } };
  return {
    anthropic: dropsStaleThinking ? { thinking } : {},
    // OpenAI is to keep no history. It then hands its reasoning over encrypted, to be sent back.
    openai: { store: false, promptCacheKey: Bun.hash(sessionId).toString(36) },
  };
}
