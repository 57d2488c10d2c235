import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { UsageError } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { findUserHome } from "../base/paths.ts";
import type { Launch } from "./launch.ts";
import type { ClientName } from "./profiles.ts";

export type ClientApp = {
  name: ClientName;
  title: string;
  /** The user-level file. A project's file is never used: it would carry the token into a repository. */
  file(): string;
  /** The key under which that file lists its servers. */
  section: string;
  /** Puts a launch into this client's format. `seconds` is how long the client should wait for a call. */
  toEntry(launch: Launch, seconds: number): JsonObject;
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
  },
  {
    name: "claude-desktop",
    title: "Claude Desktop",
    file: () => join(getDesktopSettingsFolder(), "Claude/claude_desktop_config.json"),
    section: "mcpServers",
    toEntry: (launch) => launch,
  },
  {
    name: "cursor",
    title: "Cursor",
    file: () => join(findUserHome(), ".cursor/mcp.json"),
    section: "mcpServers",
    toEntry: (launch) => ({ type: "stdio", ...launch }),
  },
  {
    name: "vscode",
    title: "VS Code",
    file: () => join(getDesktopSettingsFolder(), "Code/User/mcp.json"),
    section: "servers",
    toEntry: (launch) => ({ type: "stdio", ...launch }),
  },
  {
    name: "codex",
    title: "Codex",
    file: () => join(resolveFolder("CODEX_HOME", ".codex"), "config.toml"),
    section: "mcp_servers",
    toEntry: ({ command, args, env }, seconds) => ({ command, args, tool_timeout_sec: seconds, env }),
  },
  {
    name: "gemini",
    title: "Gemini CLI",
    file: () => join(resolveFolder("GEMINI_CLI_HOME"), ".gemini/settings.json"),
    section: "mcpServers",
    toEntry: (launch, seconds) => ({ ...launch, timeout: seconds * 1000 }),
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
  },
];

export const CLIENT_NAMES = [...CLIENTS.map(({ name }) => name), "generic"].join(", ");

/** Returns undefined for `generic`, which has no settings file and no profile. */
export function findClient(name: string): ClientApp | undefined {
  const client = CLIENTS.find((client) => client.name === name);
  if (client || name === "generic") return client;
  throw new UsageError(`There is no client "${name}". Name one of ${CLIENT_NAMES}.`);
}
