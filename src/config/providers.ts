import { registerSecret } from "../base/log.ts";
import type { Config, ProviderType } from "./schema.ts";

export type Provider = { name: string; type: ProviderType; baseUrl?: string; key?: string; keyVariable?: string };

/** Names that work without an entry. An entry of the same name overrides them key by key. */
export const BUILT_IN_PROVIDERS: ReadonlyMap<string, Omit<Provider, "name" | "key">> = new Map([
  ["anthropic", { type: "anthropic", baseUrl: "https://api.anthropic.com/v1", keyVariable: "ANTHROPIC_API_KEY" }],
  ["openai", { type: "openai", baseUrl: "https://api.openai.com/v1", keyVariable: "OPENAI_API_KEY" }],
  [
    "google",
    { type: "google", baseUrl: "https://generativelanguage.googleapis.com/v1beta", keyVariable: "GEMINI_API_KEY" },
  ],
  [
    "openrouter",
    { type: "openai-compatible", baseUrl: "https://openrouter.ai/api/v1", keyVariable: "OPENROUTER_API_KEY" },
  ],
  ["ollama", { type: "openai-compatible", baseUrl: "http://127.0.0.1:11434/v1" }],
]);

export function splitModel(model: string): { provider: string; id: string } {
  const slash = model.indexOf("/");
  return { provider: model.slice(0, slash), id: model.slice(slash + 1) };
}

/** A provider under a name of the owner's own gets no ambient key: it would go to an address it was not made for. */
export function findProvider(config: Config, name: string, env: NodeJS.ProcessEnv = process.env): Provider | undefined {
  const entry = Object.hasOwn(config.providers, name) ? config.providers[name] : undefined;
  const builtIn = BUILT_IN_PROVIDERS.get(name);
  if (!entry && !builtIn) return undefined;
  const type = entry?.type ?? builtIn?.type ?? "openai-compatible";
  const keyVariable = entry?.api_key_env ?? builtIn?.keyVariable;
  const key = (entry?.api_key || (keyVariable && env[keyVariable]))?.trim() || undefined;
  const baseUrl = entry?.base_url ?? builtIn?.baseUrl ?? BUILT_IN_PROVIDERS.get(type)?.baseUrl;
  return { name, type, baseUrl, key, keyVariable };
}

/** Moves every provider's key from the environment into `config`, where no child inherits it and the log hides it. */
export function moveKeysToConfig(config: Config): void {
  const names = [...BUILT_IN_PROVIDERS.keys(), ...Object.keys(config.providers)];
  for (const { name, key, keyVariable } of names.flatMap((name) => findProvider(config, name) ?? [])) {
    if (!key) continue;
    registerSecret(key);
    config.providers[name] = { ...config.providers[name], api_key: key };
    if (keyVariable) delete process.env[keyVariable];
  }
}
