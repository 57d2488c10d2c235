import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { UsageError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import type { Launch } from "./launch.ts";

export type ClientApp = {
  name: string;
  title: string;
  /** The user-level file. A project's file is never used: it would carry the token into a repository. */
  file(): string;
  /** The key under which that file lists its servers. */
  section: string;
  /** A little under the size at which the client would cut a result, and with it the JSON. */
  resultBytes?: number;
  /** `seconds` is how long the client should wait for a call. */
  entry(launch: Launch, seconds: number): JsonObject;
};

/** The folder that a variable names, else the usual one. A relative path could lie in a repository, and is ignored. */
export function resolveFolder(variable: string, usual = ""): string {
  const named = process.env[variable];
  return named && isAbsolute(named) ? named : join(homedir(), usual);
}

const desktopSettings = (): string =>
  process.platform === "darwin"
    ? join(homedir(), "Library/Application Support")
    : resolveFolder("XDG_CONFIG_HOME", ".config");

export const CLIENTS: ClientApp[] = [
  {
    name: "claude-code",
    title: "Claude Code",
    file: () => join(resolveFolder("CLAUDE_CONFIG_DIR"), ".claude.json"),
    section: "mcpServers",
    resultBytes: 48_000,
    entry: (launch) => ({ type: "stdio", ...launch }),
  },
  {
    name: "claude-desktop",
    title: "Claude Desktop",
    file: () => join(desktopSettings(), "Claude/claude_desktop_config.json"),
    section: "mcpServers",
    entry: (launch) => launch,
  },
  {
    name: "cursor",
    title: "Cursor",
    file: () => join(homedir(), ".cursor/mcp.json"),
    section: "mcpServers",
    entry: (launch) => ({ type: "stdio", ...launch }),
  },
  {
    name: "vscode",
    title: "VS Code",
    file: () => join(desktopSettings(), "Code/User/mcp.json"),
    section: "servers",
    entry: (launch) => ({ type: "stdio", ...launch }),
  },
  {
    name: "codex",
    title: "Codex",
    file: () => join(resolveFolder("CODEX_HOME", ".codex"), "config.toml"),
    section: "mcp_servers",
    resultBytes: 9_000,
    entry: ({ command, args, env }, seconds) => ({ command, args, tool_timeout_sec: seconds, env }),
  },
  {
    name: "gemini",
    title: "Gemini CLI",
    file: () => join(resolveFolder("GEMINI_CLI_HOME"), ".gemini/settings.json"),
    section: "mcpServers",
    resultBytes: 36_000,
    entry: (launch, seconds) => ({ ...launch, timeout: seconds * 1000 }),
  },
  {
    name: "opencode",
    title: "opencode",
    file() {
      const plain = join(resolveFolder("XDG_CONFIG_HOME", ".config"), "opencode/opencode.json");
      return existsSync(`${plain}c`) ? `${plain}c` : plain;
    },
    section: "mcp",
    resultBytes: 48_000,
    entry: ({ command, args, env }, seconds) => ({
      type: "local",
      command: [command, ...args],
      environment: env,
      timeout: seconds * 1000,
    }),
  },
];

export const CLIENT_NAMES = [...CLIENTS.map(({ name }) => name), "generic"].join(", ");

/** Gives nothing for `generic`, which has no file and needs no flags. */
export function findClient(name: string): ClientApp | undefined {
  const client = CLIENTS.find((client) => client.name === name);
  if (client || name === "generic") return client;
  throw new UsageError(`There is no client "${name}". Name one of ${CLIENT_NAMES}.`);
}
