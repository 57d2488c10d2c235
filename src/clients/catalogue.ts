import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { UsageError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { findUserHome } from "../base/paths.ts";

/** All that a client is told about starting the server. */
export type Launch = { command: string; args: string[]; env: Record<string, string> };

export type ClientApp = {
  name: string;
  title: string;
  /** The user-level file. A project's file is never used: it would carry the token into a repository. */
  file(): string;
  /** The key under which that file lists its servers. */
  section: string;
  /** Puts a launch into this client's format. `seconds` is how long the client should wait for a call. */
  toEntry(launch: Launch, seconds: number): JsonObject;
  /** Where it looks for hooks, ten seconds in the unit of their timeout, and what the owner must still do. */
  hook?: { file(): string; timeout: number; notice?: string };
  /** What `serve --client` applies: sizes and a wait a little under those at which the client cuts or gives up. */
  profile: { resultBytes?: number; frameBytes?: number; waitSeconds?: number; emptyStructuredContent?: true };
};

/** The folder that a variable names, else the usual one. A relative path could lie in a repository, and is ignored. */
export function resolveFolder(variable: string, usual = ""): string {
  const named = process.env[variable];
  return named && isAbsolute(named) ? named : join(findUserHome(), usual);
}

const getDesktopSettingsFolder = (): string =>
  process.platform === "darwin"
    ? join(findUserHome(), "Library/Application Support")
    : resolveFolder("XDG_CONFIG_HOME", ".config");

export const CLIENTS: ClientApp[] = [
  {
    name: "claude-code",
    title: "Claude Code",
    file: () => join(resolveFolder("CLAUDE_CONFIG_DIR"), ".claude.json"),
    section: "mcpServers",
    toEntry: (launch) => ({ type: "stdio", ...launch }),
    hook: { file: () => join(resolveFolder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"), timeout: 10 },
    profile: { resultBytes: 48_000 },
  },
  {
    name: "claude-desktop",
    title: "Claude Desktop",
    file: () => join(getDesktopSettingsFolder(), "Claude/claude_desktop_config.json"),
    section: "mcpServers",
    toEntry: (launch) => launch,
    // Its limit is on the frame, where escaping can double a result's JSON.
    profile: { resultBytes: 500_000, frameBytes: 1024 * 1024, waitSeconds: 45 },
  },
  {
    name: "cursor",
    title: "Cursor",
    file: () => join(findUserHome(), ".cursor/mcp.json"),
    section: "mcpServers",
    toEntry: (launch) => ({ type: "stdio", ...launch }),
    profile: { waitSeconds: 45 },
  },
  {
    name: "vscode",
    title: "VS Code",
    file: () => join(getDesktopSettingsFolder(), "Code/User/mcp.json"),
    section: "servers",
    toEntry: (launch) => ({ type: "stdio", ...launch }),
    // A result of over 8 KiB becomes a file, of whose lines its model reads only 2,000 characters.
    profile: { resultBytes: 7_900 },
  },
  {
    name: "codex",
    title: "Codex",
    file: () => join(resolveFolder("CODEX_HOME", ".codex"), "config.toml"),
    section: "mcp_servers",
    toEntry: ({ command, args, env }, seconds) => ({ command, args, tool_timeout_sec: seconds, env }),
    hook: {
      file: () => join(resolveFolder("CODEX_HOME", ".codex"), "hooks.json"),
      timeout: 10,
      notice: "Codex runs it only once you have trusted it in /hooks.",
    },
    // Codex cuts at 12,000 bytes, a header of its own included, unless its catalogue gives the model 48,000.
    profile: { resultBytes: 11_900 },
  },
  {
    name: "gemini",
    title: "Gemini CLI",
    file: () => join(resolveFolder("GEMINI_CLI_HOME"), ".gemini/settings.json"),
    section: "mcpServers",
    toEntry: (launch, seconds) => ({ ...launch, timeout: seconds * 1000 }),
    hook: { file: () => join(resolveFolder("GEMINI_CLI_HOME"), ".gemini/settings.json"), timeout: 10_000 },
    // Gemini CLI copies a result's JSON text into a missing `structuredContent`, and then refuses it if it is an array.
    profile: { resultBytes: 36_000, emptyStructuredContent: true },
  },
  {
    name: "opencode",
    title: "opencode",
    file() {
      const plain = join(resolveFolder("XDG_CONFIG_HOME", ".config"), "opencode/opencode.json");
      return existsSync(`${plain}c`) ? `${plain}c` : plain;
    },
    section: "mcp",
    toEntry: ({ command, args, env }, seconds) => ({
      type: "local",
      command: [command, ...args],
      environment: env,
      timeout: seconds * 1000,
    }),
    profile: { resultBytes: 48_000 },
  },
];

export const CLIENT_NAMES = [...CLIENTS.map(({ name }) => name), "generic"].join(", ");

/** Returns undefined for `generic`, which has no settings file and no profile. */
export function findClient(name: string): ClientApp | undefined {
  const client = CLIENTS.find((client) => client.name === name);
  if (client || name === "generic") return client;
  throw new UsageError(`There is no client "${name}". Name one of ${CLIENT_NAMES}.`);
}
