import type { Failure } from "../../machines/types.ts";
import { findProvider, type Provider, splitModel } from "../config/providers.ts";
import type { AgentConfig, Config } from "../config/schema.ts";
import { createFailure } from "./request.ts";

/** An agent with a model that can be asked. */
export type Agent = AgentConfig & {
  name: string;
  model: string;
  modelId: string;
  provider: Provider & { baseUrl: string };
};

const misconfigured = (message: string): Failure => createFailure("NO_MODEL", message);

/** Returns the agent of that name, or a failure that says what the owner has yet to set. */
export function findAgent(config: Config, name: string): Agent | Failure {
  const agent = Object.hasOwn(config.agents, name) ? config.agents[name] : undefined;
  const command = name === "main" ? "init --model" : `config set agents.${name}.model`;
  const fix = `\`openprogram ${command} <provider>/<model>\`, then restart the server.`;
  if (!agent && name !== "main")
    return misconfigured(
      `This server does not know the agent ${name}. If it was added after the server started, restart the server. Otherwise run ${fix}`,
    );
  if (!agent?.model) return misconfigured(`The agent ${name} has no model. Run ${fix}`);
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
