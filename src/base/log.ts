/** A token is 43 characters of base64url. The lookbehind keeps the search linear. */
const TOKEN_SHAPE = /(?<![\w-])[\w-]{43}/;

export const MASK = "[redacted]";

const secrets = new Set<string>();
const privateValues = new Set<string>();
const tokens = new Set<string>();
let readTokens = (): Iterable<string> => [];
let tokensAreFresh = false;

/** From now on this value is hidden everywhere. Stand-in keys such as "ollama" are too short to be secret. */
export function registerSecret(value: string): void {
  if (value.length >= 8) secrets.add(value);
}

/** From now on this value is hidden from errors and logs. It may be an ordinary word, and so it stays in files. */
export function registerPrivateValue(value: string): void {
  privateValues.add(value);
}

/** From now on every token that `read` returns is redacted, including one that it returns only later. */
export function watchTokens(read: () => Iterable<string>): void {
  readTokens = read;
  for (const token of read()) tokens.add(token);
}

/** Reads the tokens at most once in each synchronous run of code, however many texts that run redacts. */
function refreshTokens(): void {
  watchTokens(readTokens);
  tokensAreFresh = true;
  queueMicrotask(() => {
    tokensAreFresh = false;
  });
}

function replaceEach(text: string, values: Set<string>): string {
  let clean = text;
  for (const value of values) clean = clean.replaceAll(value, MASK);
  return clean;
}

/** Replaces each token by `[redacted]`. Only a text that could hold a new token costs a look at the disk. */
export function redactTokens(text: string): string {
  if (!tokensAreFresh && TOKEN_SHAPE.test(text)) refreshTokens();
  return replaceEach(text, tokens);
}

/** Replaces each token and each registered secret, such as a provider's key, by `[redacted]`. */
export const redactKnownSecrets = (text: string): string => replaceEach(redactTokens(text), secrets);

/** The same for an error or a log, from which private values are hidden too. */
export const redact = (text: string): string => replaceEach(redactKnownSecrets(text), privateValues);

/** Replaces whatever a terminal would obey or reorder. Line feeds and tabs stay. */
export function toPrintable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** Diagnostics go to stderr, the one place where exception text may appear. */
export function log(message: string, error?: unknown): void {
  const detail = error === undefined ? "" : `: ${error instanceof Error ? (error.stack ?? error) : Bun.inspect(error)}`;
  console.warn(toPrintable(redact(`openprogram: ${message}${detail}`)));
}
