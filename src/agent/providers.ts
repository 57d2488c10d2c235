import type { LanguageModelV4 } from "@ai-sdk/provider";
import type { Failure } from "../../machines/turn.ts";
import { findProvider, type Provider, splitModel } from "../config/providers.ts";
import type { AgentConfig, Config } from "../config/schema.ts";

/** An agent with a model that can be asked. */
export type Agent = AgentConfig & { name: string; model: string; modelId: string; provider: Provider };

const misconfigured = (cause: string): Failure => ({ kind: "failure", reason: "NO_MODEL", cause });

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
  return { ...agent, name, model: agent.model, modelId: id, provider };
}

/** Bun's own limit of five minutes' silence would override `limits.model_idle_seconds`. */
const patientFetch = ((url, init) => fetch(url, Object.assign({ timeout: false }, init))) as typeof fetch;

/** Each provider's package loads on first use. An empty key keeps it from looking for one in the environment. */
export async function openModel({ provider, modelId }: Agent): Promise<LanguageModelV4> {
  const settings = { baseURL: provider.baseUrl as string, apiKey: provider.key ?? "", fetch: patientFetch };
  switch (provider.type) {
    case "anthropic":
      return (await import("@ai-sdk/anthropic")).createAnthropic(settings)(modelId);
    case "openai":
      return (await import("@ai-sdk/openai")).createOpenAI(settings).responses(modelId);
    case "google":
      return (await import("@ai-sdk/google")).createGoogleGenerativeAI(settings)(modelId);
    case "openai-compatible":
      return (await import("@ai-sdk/openai-compatible")).createOpenAICompatible({
        ...settings,
        name: "compatible",
        includeUsage: true,
      })(modelId);
  }
}
