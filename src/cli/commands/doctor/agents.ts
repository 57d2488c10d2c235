import { asObject } from "../../../base/json.ts";
import type { ServerConnection } from "../../../clients/launch.ts";
import { type Config, DEFAULT_CONTEXT_WINDOW } from "../../../config/schema.ts";
import { findLoadedWindow, findOllamaWindow } from "../../../models/adapters/ollama-window.ts";
import { type Agent, findAgent } from "../../../models/agents.ts";
import { asCount } from "../../../models/fields.ts";
import { queryServer } from "../../../models/http.ts";
import type { Store } from "../../../store/database.ts";
import type { Finding } from "../../output.ts";
import { tryAgent } from "../../trial.ts";

const PROBE_TIMEOUT_MS = 5000;

type Advice = { mark: "note" | "failed"; text: string };

const formatSetCommand = (section: string, name: string, setting: string): string =>
  `\`openprogram config set ${/^[\w-]+$/.test(name) ? `${section}.${name}` : `'${section}."${name}"'`}.${setting}\``;

async function checkOllamaWindow(agent: Agent, signal: AbortSignal): Promise<Advice | undefined> {
  const window = await findOllamaWindow(agent, signal);
  if (!window) return undefined;
  const fix = formatSetCommand("agents", agent.name, "context_window <tokens>");
  if (agent.context_window && window < agent.context_window)
    return {
      mark: "note",
      text: `Ollama gives it only ${window} tokens of its context_window. Lower that with ${fix}.`,
    };
  if (!agent.context_window && window <= 8192)
    return { mark: "note", text: `Ollama runs it with a window of only ${window} tokens. Ask for more with ${fix}.` };
  return undefined;
}

/** Through chat completions, Ollama cuts a request that exceeds its window and reports success. */
async function checkForOllama(agent: Agent, signal: AbortSignal): Promise<Advice | undefined> {
  const { version } = await queryServer(agent.provider, "/api/version", { signal });
  const { models } = version ? await queryServer(agent.provider, "/api/ps", { signal }) : {};
  if (!Array.isArray(models)) return undefined;
  const window = (await findLoadedWindow(agent, signal)) ?? Infinity;
  return {
    mark: window < (agent.context_window ?? DEFAULT_CONTEXT_WINDOW) ? "failed" : "note",
    text: `Its server is Ollama, which silently cuts long prompts that come as chat completions. Run ${formatSetCommand("providers", agent.provider.name, "type ollama")}.`,
  };
}

async function checkLlamaCppWindow(agent: Agent, signal: AbortSignal): Promise<Advice | undefined> {
  const props = await queryServer(agent.provider, "/props", { signal });
  const window = asCount(asObject(props.default_generation_settings).n_ctx);
  const assumed = agent.context_window ?? DEFAULT_CONTEXT_WINDOW;
  if (!window || window >= assumed) return undefined;
  const fix = formatSetCommand("agents", agent.name, `context_window ${window}`);
  return {
    mark: "note",
    text: `llama.cpp runs with a window of ${window} tokens, not ${assumed}. Run ${fix}, or start it with a larger -c.`,
  };
}

/** Looks for what one short prompt cannot show: a local server whose window is smaller than the config assumes. */
async function checkModelServer(agent: Agent): Promise<Advice | undefined> {
  const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
  if (agent.provider.type === "ollama") return checkOllamaWindow(agent, signal);
  if (agent.provider.type !== "openai-compatible") return undefined;
  return (await checkForOllama(agent, signal)) ?? checkLlamaCppWindow(agent, signal);
}

export async function checkAgent(
  config: Config,
  store: Store,
  server: ServerConnection,
  name: string,
): Promise<Finding> {
  const model = config.agents[name]?.model;
  // A server that only shares tools is a complete installation.
  if (!model && name === "main" && config.mcp_server.exposed_tools.length > 0)
    return ["note", "agent", "main has no model, so prompts fail. Run `openprogram init --model <provider>/<model>`."];
  const { failed, text } = await tryAgent(store, server, name);
  const agent = findAgent(config, name);
  const advice = "kind" in agent ? undefined : await checkModelServer(agent);
  const lines = [`${name}: ${failed ? text : `${model} answers.`}`, advice?.text];
  return [failed ? "failed" : (advice?.mark ?? "ok"), "agent", lines.filter(Boolean).join("\n")];
}
