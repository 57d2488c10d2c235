import type { Failure } from "../../machines/turn.ts";
import { findProvider, type Provider, splitModel } from "../config/providers.ts";
import type { AgentConfig, Config } from "../config/schema.ts";

/** An agent with a model that can be asked. */
export type Agent = AgentConfig & {
  name: string;
  model: string;
  modelId: string;
  provider: Provider & { baseUrl: string };
};

const misconfigured = (message: string): Failure => ({ kind: "failure", code: "NO_MODEL", message });

/** The agent of that name, or what the owner has yet to set. */
export function findAgent(config: Config, name: string): Agent | Failure {
  const agent = Object.hasOwn(config.agents, name) ? config.agents[name] : undefined;
  if (!agent?.model) {
    const fix = name === "main" ? "init --model" : `config set agents.${name}.model`;
    return misconfigured(
      `The agent ${name} has no model. Run \`openprogram ${fix} <provider>/<model>\`, then restart the server.`,
    );
  }
  const { provider: providerName, id } = splitModel(agent.model);
  const provider = findProvider(config, providerName);
  const set = `openprogram config set providers.${providerName}`;
  if (!provider?.baseUrl) {
    return misconfigured(
      `The model's provider ${providerName} has no address. Run \`${set}.base_url <url>\`, then restart the server.`,
    );
  }
  if (provider.keyVariable && !provider.key) {
    return misconfigured(
      `The model's provider ${providerName} has no key: ${provider.keyVariable} does not reach the server. Run \`${set}.api_key <key>\`, then restart the server.`,
    );
  }
  if (/[^ -~]/.test(provider.key ?? "")) {
    return misconfigured(
      `The key of the provider ${providerName} holds a character that no key has. Run \`${set}.api_key <key>\`, then restart the server.`,
    );
  }
  return { ...agent, name, model: agent.model, modelId: id, provider: { ...provider, baseUrl: provider.baseUrl } };
}
