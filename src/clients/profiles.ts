/** What `serve --client` applies for one client, besides `--lenient` and `--scope auto`. */
export type ClientProfile = {
  /** A little under the size at which the client would cut a result, and so break its JSON. */
  resultBytes?: number;
  /** A little under the client's timeout, where no entry can raise that. */
  waitSeconds?: number;
  /** Whether every result needs an empty `structuredContent`. */
  emptyStructuredContent?: true;
};

/** The server reads this at start-up, so this file imports nothing. */
export const CLIENT_PROFILES = {
  "claude-code": { resultBytes: 48_000 },
  "claude-desktop": { waitSeconds: 45 },
  cursor: { waitSeconds: 45 },
  vscode: {},
  // Codex cuts at 12,000 bytes, a header of its own included, unless its catalogue gives the model 48,000.
  codex: { resultBytes: 11_900 },
  // Gemini CLI copies a result's JSON text into a missing `structuredContent`, and then refuses it if it is an array.
  gemini: { resultBytes: 36_000, emptyStructuredContent: true },
  opencode: { resultBytes: 48_000 },
} satisfies Record<string, ClientProfile>;

export type ClientName = keyof typeof CLIENT_PROFILES;

export const isClientName = (name: string): name is ClientName => Object.hasOwn(CLIENT_PROFILES, name);
