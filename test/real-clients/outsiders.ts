import { join } from "node:path";
import { chatCompletions, generateContent, responses } from "./driver.ts";

const TASK = "Ask openprogram.";

/**
 * Each client's package, the name that `init --client` knows it by, and how to run it once against the model at `url`.
 * `settings` is what its file holds before the entry is installed.
 */
export const OUTSIDERS = {
  inspector: {
    package: "@modelcontextprotocol/inspector@2.12.0",
    // It has no file of its own, and reads any with `mcpServers`.
    client: "cursor",
    file: ".cursor/mcp.json",
    settings: () => "{}\n",
    argv: (modules, home, [tool, args]) => [
      ...[join(modules, ".bin/mcp-inspector"), "--cli", "--config", join(home, ".cursor/mcp.json")],
      ...["--server", "openprogram", "--method", "tools/call", "--tool-name", tool],
      ...Object.entries(args).flatMap(([key, value]) => ["--tool-arg", `${key}=${JSON.stringify(value)}`]),
    ],
  },
  codex: {
    package: "@openai/codex@0.177.3",
    client: "codex",
    model: responses,
    file: ".codex/config.toml",
    settings: (url) => `model = "driver"
model_provider = "loopback"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.loopback] # The model that drives the client.
name = "loopback"
base_url = "${url}"
wire_api = "responses"
`,
    argv: (modules) => [join(modules, ".bin/codex"), "exec", "--skip-git-repo-check", TASK],
  },
  gemini: {
    package: "@google/gemini-cli@0.72.0",
    client: "gemini",
    model: generateContent,
    file: ".gemini/settings.json",
    settings: () =>
      JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
      }),
    env: (url) => ({ GEMINI_API_KEY: "none", GOOGLE_GEMINI_BASE_URL: url }),
    argv: (modules) => [
      ...[join(modules, ".bin/gemini"), "--model", "gemini-2.5-flash"],
      ...["--allowed-tools", "mcp_openprogram_*", "--prompt", TASK],
    ],
  },
  opencode: {
    package: "opencode-ai@1.19.5",
    client: "opencode",
    model: chatCompletions,
    file: ".config/opencode/opencode.jsonc",
    settings: (url) =>
      JSON.stringify({
        autoupdate: false,
        model: "loopback/driver",
        provider: {
          loopback: { npm: "@ai-sdk/openai-compatible", options: { baseURL: url }, models: { driver: {} } },
        },
      }),
    env: () => ({ OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_DEFAULT_PLUGINS: "1" }),
    argv: (modules) => [join(modules, `opencode-linux-${process.arch}/bin/opencode`), "run", TASK],
  },
};
