import type { Config } from "../config/schema.ts";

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

const books = new WeakMap<Config, Map<string, { compat: CompatFlags; until: number }>>();

/** The lessons that hold for one session's next request, and the way to add to them. */
export function openCompatFlags(config: Config, agent: string, sessionId: string) {
  const book = books.get(config) ?? new Map<string, { compat: CompatFlags; until: number }>();
  books.set(config, book);
  for (const [key, { until }] of book) if (until <= Date.now()) book.delete(key);
  const [agentKey, sessionKey] = [`agent ${agent}`, `session ${sessionId}`];
  return {
    compat: { ...book.get(agentKey)?.compat, ...book.get(sessionKey)?.compat } as CompatFlags,
    remember(lesson: CompatFlags): void {
      const key = Object.keys(lesson).some((name) => name in QUIRKS) ? agentKey : sessionKey;
      book.set(key, { compat: { ...book.get(key)?.compat, ...lesson }, until: Date.now() + LIFETIME_MS });
    },
  };
}
