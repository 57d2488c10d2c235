/** How a server differs from the format it speaks, and how it says so when it refuses a request. */
export const QUIRKS = {
  maxCompletionTokens: /use .?max_completion_tokens|unsupported parameter: .?max_tokens/i,
  noStreamOptions: /stream_options/,
  alwaysReasoning: /reasoning_content.{0,40}(passed back|is missing)|missing .?reasoning_content/i,
  noReasoning: /reasoning(_content|_details)?\W.{0,60}(unsupported|not permitted)|extra_forbidden.{0,80}reasoning/i,
  plainSchemas:
    /schema conversion|pattern must start|parse grammar|invalid schema|schema is invalid|function_?declarations/i,
};

export type Quirk = keyof typeof QUIRKS;

/** What refusals have taught. A quirk holds for an agent; the rest is about content, and holds for one session. */
export type CompatFlags = { [Name in Quirk]?: true } & {
  historyBytes?: number;
  /** The id of the last message whose images, or whose reasoning, the provider refused. */
  noImagesUpTo?: number;
  noReasoningUpTo?: number;
};

/** A lesson lapses, as the server or the content that taught it may be gone. To learn it again costs one refusal. */
const LIFETIME_MS = 15 * 60_000;

/** What one process has learnt from its providers' refusals. */
export type CompatCache = {
  /** The flags that hold for one session's next request. */
  read(agent: string, sessionId: string): CompatFlags;
  remember(agent: string, sessionId: string, flags: CompatFlags): void;
};

export function createCompatCache(): CompatCache {
  const entries = new Map<string, { flags: CompatFlags; until: number }>();
  return {
    read(agent, sessionId) {
      for (const [key, { until }] of entries) if (until <= Date.now()) entries.delete(key);
      return { ...entries.get(`agent ${agent}`)?.flags, ...entries.get(`session ${sessionId}`)?.flags };
    },
    remember(agent, sessionId, flags) {
      const key = Object.keys(flags).some((name) => name in QUIRKS) ? `agent ${agent}` : `session ${sessionId}`;
      entries.set(key, { flags: { ...entries.get(key)?.flags, ...flags }, until: Date.now() + LIFETIME_MS });
    },
  };
}
