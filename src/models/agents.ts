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

const misconfigured = (problem: string, command: string): Failure =>
  createFailure("NO_MODEL", `${problem} Run \`openprogram ${command}\`, then restart the server.`);

/** Returns the agent of that name, or a failure that says what the owner has yet to set. */
export function findAgent(config: Config, name: string): Agent | Failure {
  const agent = Object.hasOwn(config.agents, name) ? config.agents[name] : undefined;
  const setModel = `${name === "main" ? "init --model" : `config set agents.${name}.model`} <provider>/<model>`;
  const unknown = `This server does not know the agent ${name}. If it was added after the server started, restart the server. Otherwise it needs a model.`;
  if (!agent && name !== "main") return misconfigured(unknown, setModel);
  if (!agent?.model) return misconfigured(`The agent ${name} has no model.`, setModel);
  const { provider: providerName, id } = splitModel(agent.model);
  const provider = findProvider(config, providerName);
  const who = `The model's provider ${providerName}`;
  const setKey = `config set providers.${providerName}.api_key <key>`;
  if (!provider?.baseUrl)
    return misconfigured(`${who} has no address.`, `config set providers.${providerName}.base_url <url>`);
  if (provider.keyVariable && !provider.key)
    return misconfigured(`${who} has no key: ${provider.keyVariable} does not reach the server.`, setKey);
  if (/[^ -~]/.test(provider.key ?? ""))
    return misconfigured(`The key of the provider ${providerName} holds a character that no key has.`, setKey);
  return { ...agent, name, model: agent.model, modelId: id, provider: { ...provider, baseUrl: provider.baseUrl } };
}
