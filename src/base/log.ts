const secrets = new Set<string>();

/** From now on `redact`, and so the log, hides this value. Stand-in keys such as "ollama" are too short to be secret. */
export function registerSecret(value: string): void {
  if (value.length >= 8) secrets.add(value);
}

export function redact(text: string): string {
  return secrets.values().reduce((clean, secret) => clean.replaceAll(secret, "[redacted]"), text);
}

/** Replaces whatever a terminal would obey or reorder. Line feeds and tabs stay. */
export function toPrintable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** Diagnostics go to stderr, the one place where exception text may appear. */
export function log(message: string, error?: unknown): void {
  const detail = error === undefined ? "" : `: ${error instanceof Error ? (error.stack ?? error) : Bun.inspect(error)}`;
  console.warn(toPrintable(redact(`openprogram: ${message}${detail}`)));
}
