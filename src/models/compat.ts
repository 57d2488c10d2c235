import type { AgentConfig, ProviderType } from "../config/schema.ts";

/** How an agent's server or model differs from what its wire format allows. These hold for all of its sessions. */
type AgentFlags = {
  /** The API that the server is asked through, which may differ from its provider's `type`. */
  api?: ProviderType;
  /** The catalogue's name for the model's vendor, and its window there, if the model is listed. */
  vendor?: string;
  listedWindow?: number;
  /** The output limit goes by the name `max_completion_tokens`. */
  maxCompletionTokens?: true;
  noStreamOptions?: true;
  /** Every assistant message needs `reasoning_content`. */
  alwaysReasoning?: true;
  /** No message may carry reasoning. */
  noReasoning?: true;
  /** Sent in place of the agent's `reasoning_effort`, which was refused. Null sends none. */
  effort?: AgentConfig["reasoning_effort"] | null;
  noTools?: true;
  plainSchemas?: true;
  /** The window that the server has stated. */
  contextWindow?: number;
  maxOutputTokens?: number;
};

/** What a provider refused because of one session's content. Other sessions are not affected. */
type SessionFlags = {
  /** The size that the messages must fit for older turns to be sent. */
  historyBytes?: number;
  /** The size that one turn's requests must fit, even at the cost of the latest turn and of tools' results. */
  turnBytes?: { turnId: number; bytes: number };
  /** The output tokens that a rate limit or the account's credit leaves beside this history. */
  outputRoom?: number;
  /** The id of the last message whose images, or whose reasoning, the provider refused. */
  noImagesUpTo?: number;
  noReasoningUpTo?: number;
};

export type CompatFlags = AgentFlags & SessionFlags;

const SESSION_FLAGS: Record<keyof SessionFlags, true> = {
  historyBytes: true,
  turnBytes: true,
  outputRoom: true,
  noImagesUpTo: true,
  noReasoningUpTo: true,
};

/** Flags expire because the server or the content behind them may change. Finding one again costs one request. */
const LIFETIME_MS = 15 * 60_000;

/** What one process has found out about its providers. */
export type CompatCache = {
  /** The flags that hold for one session's next request. */
  read(agent: string, sessionId: string): CompatFlags;
  /** `flags` are either all the agent's or all the session's. */
  remember(agent: string, sessionId: string, flags: CompatFlags): void;
};

export function createCompatCache(): CompatCache {
  const entries = new Map<string, { flags: CompatFlags; until: number }>();
  return {
    read(agent, sessionId) {
      for (const [key, { until }] of entries) if (until <= performance.now()) entries.delete(key);
      return { ...entries.get(`agent ${agent}`)?.flags, ...entries.get(`session ${sessionId}`)?.flags };
    },
    remember(agent, sessionId, flags) {
      const key = Object.keys(flags).some((name) => name in SESSION_FLAGS) ? `session ${sessionId}` : `agent ${agent}`;
      entries.set(key, { flags: { ...entries.get(key)?.flags, ...flags }, until: performance.now() + LIFETIME_MS });
    },
  };
}
