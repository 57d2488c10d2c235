import type { Failure, FailureCode, Usage } from "../../machines/types.ts";
import type { Part } from "../store/messages.ts";
import type { Agent } from "./agents.ts";
import type { CompatFlags } from "./compat.ts";
import type { ModelMessage } from "./messages.ts";
import type { ToolDefinition } from "./tool-definitions.ts";

export type ModelRequest = {
  agent: Agent;
  sessionId: string;
  history: ModelMessage[];
  /** The id of the newest stored message in `history`. */
  lastMessageId: number;
  tools: ToolDefinition[];
  /** Absent if it is only assumed. */
  contextWindow?: number;
  maxOutputTokens: number;
  compat: CompatFlags;
  signal: AbortSignal;
  /** The provider sent something, if only a ping. */
  onActivity(): void;
  /** The model wrote a piece of its reply. This throws once the reply is too large. */
  onDelta(type: Part["type"], text: string): void;
};

/** Vendors charge more for the input that they write to their cache. */
export type ReplyUsage = Usage & { cache_write_tokens?: number };

export type Reply = {
  parts: Part[];
  /** Why the model stopped, in the provider's own word. It is absent unless the provider gave a reason. */
  finish?: string;
  usage?: ReplyUsage;
};

/** Sends one request in one wire format. It throws a `ProviderError` for whatever the provider or the network did. */
export type Adapter = (request: ModelRequest) => Promise<Reply>;

type Problem =
  | "unreachable"
  | "untrusted"
  | "bad-ca-file"
  | "redirected"
  /** The response is not in the provider type's format. */
  | "wrong-format"
  /** The stream ended early. */
  | "broken"
  | "oversized"
  /** The provider sent an error of its own, which `message` holds whole. */
  | "refused";

/** `message` is the provider's or an exception's own text, so it may hold a secret or a prompt. */
export class ProviderError extends Error {
  constructor(
    readonly problem: Problem,
    message: string,
    /** The HTTP status of a refusal, or the one that an error inside a stream stands for. It is 0 if there is none. */
    readonly status = 0,
    readonly headers = new Headers(),
  ) {
    super(message);
  }
}

export const createFailure = (code: FailureCode, message: string): Failure => ({ kind: "failure", code, message });
