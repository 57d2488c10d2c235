import type { ClientName } from "./profiles.ts";

/** The `--result-bytes` that version 0.1 wrote into each client's entry, beside `--lenient`. */
const LEGACY_RESULT_BYTES: Partial<Record<ClientName, number>> = {
  "claude-code": 48_000,
  codex: 9_000,
  gemini: 36_000,
  opencode: 48_000,
};

export const hasClientFlag = (args: string[]): boolean => args.some((arg) => /^--client(=|$)/.test(arg));

/** Returns the `serve` flags for an entry: `--client`, and whatever the owner added to the installed `args`. */
export function upgradeFlags(client: ClientName, args: string[]): string[] {
  const serve = args.findIndex((arg, at) => arg === "serve" && args[at - 1] === "mcp");
  const installed = serve < 0 ? [] : args.slice(serve + 1);
  const legacy = `--result-bytes=${LEGACY_RESULT_BYTES[client]}`;
  const isLegacyPair = (at: number): boolean => `${installed[at]}=${installed[at + 1]}` === legacy;
  const kept = installed.filter(
    (word, at) => word !== "--lenient" && word !== legacy && !isLegacyPair(at) && !isLegacyPair(at - 1),
  );
  return hasClientFlag(kept) ? kept : ["--client", client, ...kept];
}
