import { isCredentialName } from "../base/credential-names.ts";
import { registerPrivateValue, registerSecret } from "../base/log.ts";
import type { Config, ProviderType } from "./schema.ts";

export type Provider = {
  name: string;
  type: ProviderType;
  baseUrl?: string;
  key?: string;
  keyVariable?: string;
  headers?: Record<string, string>;
  network: Config["network"];
};

/** Names that work without an entry. An entry of the same name overrides them key by key. */
export const BUILT_IN_PROVIDERS: ReadonlyMap<string, Pick<Provider, "type" | "baseUrl" | "keyVariable">> = new Map([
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
  ["ollama", { type: "ollama", baseUrl: "http://127.0.0.1:11434/v1" }],
]);

export function splitModel(model: string): { provider: string; id: string } {
  const slash = model.indexOf("/");
  return { provider: model.slice(0, slash), id: model.slice(slash + 1) };
}

/** Only a built-in name reads its usual key variable, so that a vendor's key is not sent to another provider's address. */
export function findProvider(config: Config, name: string, env: NodeJS.ProcessEnv = process.env): Provider | undefined {
  const entry = Object.hasOwn(config.providers, name) ? config.providers[name] : undefined;
  const builtIn = BUILT_IN_PROVIDERS.get(name);
  if (!entry && !builtIn) return undefined;
  const type = entry?.type ?? builtIn?.type ?? "openai-compatible";
  const keyVariable = entry?.api_key_env ?? builtIn?.keyVariable;
  const key = (entry?.api_key || (keyVariable && env[keyVariable]))?.trim() || undefined;
  const baseUrl = entry?.base_url ?? builtIn?.baseUrl ?? BUILT_IN_PROVIDERS.get(type)?.baseUrl;
  return { name, type, baseUrl, key, keyVariable, headers: entry?.headers, network: config.network };
}

type NamedValue = [name: string, value: string];

/** The password and the query's values, both as they are written and as a server decodes them. */
function listUrlValues(address: string | undefined): NamedValue[] {
  const url = URL.parse(address ?? "");
  if (!url) return [];
  const decode = (text: string): string =>
    new URLSearchParams(`=${text.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? text;
  const basicAuth = url.password && Buffer.from(decode(`${url.username}:${url.password}`)).toString("base64");
  const passwords = [url.password, decode(url.password), basicAuth].map((value): NamedValue => ["password", value]);
  const pairs = url.search.split("&");
  const written = pairs.map((pair): NamedValue => [pair.split("=")[0] ?? "", pair.slice(pair.indexOf("=") + 1)]);
  return [...passwords, ...written, ...url.searchParams];
}

/** Everything in a provider's settings that must not be shown. Apart from the key, a short value is no secret. */
function listPrivateValues({ key, baseUrl, headers = {}, network }: Provider): NamedValue[] {
  const headerValues = Object.entries(headers).flatMap(([name, value]): NamedValue[] => [
    [name, value.trim()],
    [name, value.trim().replace(/^(Bearer|Basic|Token) +/i, "")],
  ]);
  const values = [...listUrlValues(baseUrl), ...listUrlValues(network.proxy), ...headerValues];
  return [...(key ? [["api_key", key] as NamedValue] : []), ...values.filter(([, value]) => value.length >= 8)];
}

export const listSecrets = (provider: Provider): string[] => listPrivateValues(provider).map(([, value]) => value);

/** Moves every provider's key from the environment into `config`, so that no child inherits it, and registers all secrets. */
export function moveKeysToConfig(config: Config): void {
  const names = [...BUILT_IN_PROVIDERS.keys(), ...Object.keys(config.providers)];
  for (const provider of names.flatMap((name) => findProvider(config, name) ?? [])) {
    for (const [name, value] of listPrivateValues(provider))
      (isCredentialName(name) ? registerSecret : registerPrivateValue)(value);
    const { name, key, keyVariable } = provider;
    if (!key) continue;
    config.providers[name] = { ...config.providers[name], api_key: key };
    if (keyVariable) delete process.env[keyVariable];
  }
}
