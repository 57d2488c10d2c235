import type { LanguageModelV4FinishReason, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import type { Part } from "../store/messages.ts";

export type Listener = {
  onActivity(): void;
  onText(text: string): void;
  onUsage(inputTokens?: number, outputTokens?: number): void;
};

export type Reply = { parts: Part[]; finish: LanguageModelV4FinishReason["unified"] };

/** Gathers a stream into the parts of one message. Throws unless the provider said that it had finished. */
export async function readReply(stream: ReadableStream<LanguageModelV4StreamPart>, listener: Listener): Promise<Reply> {
  const parts: Part[] = [];
  const open = new Map<string, Extract<Part, { text: string }>>();
  let finish: LanguageModelV4FinishReason | undefined;

  function extend(type: "text" | "reasoning", id: string, text: string, metadata: Part["metadata"]): void {
    let part = open.get(type + id);
    if (!part) {
      part = { type, text: "" };
      open.set(type + id, part);
      parts.push(part);
    }
    part.text += text;
    for (const [provider, values] of Object.entries(metadata ?? {})) {
      part.metadata = { ...part.metadata, [provider]: { ...part.metadata?.[provider], ...values } };
    }
  }

  for await (const chunk of stream) {
    listener.onActivity();
    switch (chunk.type) {
      case "text-start":
      case "text-end":
        extend("text", chunk.id, "", chunk.providerMetadata);
        break;
      case "text-delta":
        extend("text", chunk.id, chunk.delta, chunk.providerMetadata);
        if (chunk.delta) listener.onText(chunk.delta);
        break;
      case "reasoning-start":
      case "reasoning-end":
        extend("reasoning", chunk.id, "", chunk.providerMetadata);
        break;
      case "reasoning-delta":
        extend("reasoning", chunk.id, chunk.delta, chunk.providerMetadata);
        break;
      case "tool-call": {
        const taken = !chunk.toolCallId || parts.some((part) => part.type === "call" && part.id === chunk.toolCallId);
        const id = taken ? `call_${crypto.randomUUID().slice(0, 8)}` : chunk.toolCallId;
        parts.push({ type: "call", id, name: chunk.toolName, input: chunk.input, metadata: chunk.providerMetadata });
        break;
      }
      case "finish":
        listener.onUsage(chunk.usage.inputTokens.total, chunk.usage.outputTokens.total);
        finish = chunk.finishReason;
        break;
      case "error":
        throw chunk.error;
    }
  }
  if (!finish || finish.unified === "error" || (finish.unified === "other" && !finish.raw))
    throw new Error("the stream ended with no finish reason");
  return { parts, finish: finish.unified };
}
