import { readFileSync } from "node:fs";
import { getErrorCode, getErrorMessage } from "../base/errors.ts";
import { asObject, isObject, type JsonObject, parseJson } from "../base/json.ts";
import type { Provider } from "../config/providers.ts";
import { stringifyWellFormed } from "./fields.ts";
import { type ModelRequest, ProviderError } from "./request.ts";

/** The keys that `agents.<name>.options` cannot set. `input` and `contents` are OpenAI's and Google's `messages`. */
const RESERVED_KEYS = ["messages", "input", "contents", "tools", "stream"];

const LOOPBACK = /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/;

export const isLoopback = (url: string | URL): boolean => LOOPBACK.test(new URL(url).hostname);

const authoritiesByFile = new Map<string, string[]>();

/** Passing authorities to `fetch` replaces the usual ones, so those are passed along with the owner's. */
async function loadAuthorities(file: string): Promise<string[]> {
  const { getCACertificates } = await import("node:tls");
  try {
    return authoritiesByFile.getOrInsertComputed(file, () => {
      const pem = readFileSync(file, "utf8");
      if (!pem.includes("CERTIFICATE-----")) throw new Error(`${file} holds no PEM certificate`);
      return [...getCACertificates("default"), pem];
    });
  } catch (error) {
    throw new ProviderError("bad-ca-file", getErrorMessage(error));
  }
}

function toConnectionError(error: unknown): ProviderError {
  const message = getErrorMessage(error);
  // Bun throws a proxy's refusal to open a tunnel, and gives its status only in the message.
  if (/^Proxy refused.*: 407\b/.test(message)) return new ProviderError("refused", "", 407);
  return new ProviderError(/CERT|SIGNATURE/.test(getErrorCode(error)) ? "untrusted" : "unreachable", message);
}

type HttpOptions = {
  /** A request with a body is a POST. */
  body?: JsonObject;
  /** By default, the key as a bearer token. */
  headers?: RequestInit["headers"];
  signal: AbortSignal;
};

/** Sends a request with the provider's headers, proxy and authorities. It throws unless the response may be an API's answer. */
async function fetchProvider(
  provider: Provider,
  url: URL,
  { body, signal, ...options }: HttpOptions,
): Promise<Response> {
  const { key, network } = provider;
  const sent = new Headers(options.headers ?? (key ? { authorization: `Bearer ${key}` } : {}));
  if (body) sent.set("content-type", "application/json");
  for (const [name, value] of Object.entries(provider.headers ?? {})) sent.set(name, value);
  const init = {
    method: body ? "POST" : "GET",
    headers: sent,
    body: body && stringifyWellFormed(body),
    signal,
    // Unless it is told not to, Bun sends even loopback through a proxy that the environment names.
    proxy: isLoopback(url) ? false : network.proxy,
    tls: network.ca_file && url.protocol === "https:" ? { ca: await loadAuthorities(network.ca_file) } : undefined,
    // A redirect would take the key and the prompt to another address.
    redirect: "manual",
    // Bun's own timeout would override `model_idle_seconds`.
    timeout: false,
  } as const;
  const response = await fetch(url, init).catch((error: unknown) => {
    throw toConnectionError(error);
  });
  const { status, headers } = response;
  if (status >= 400) throw new ProviderError("refused", await response.text().catch(() => ""), status, headers);
  if (status >= 300) throw new ProviderError("redirected", `HTTP ${status} to ${headers.get("location")}`);
  if (headers.get("content-type")?.includes("html")) throw new ProviderError("wrong-format", "an HTML page");
  return response;
}

function mergeDeep(base: JsonObject, overrides: JsonObject): JsonObject {
  const merged = Object.entries(overrides).map(([key, value]) => [
    key,
    isObject(value) && isObject(base[key]) ? mergeDeep(base[key], value) : value,
  ]);
  return { ...base, ...Object.fromEntries(merged) };
}

/** Sends a request to a model, with the agent's `options` merged into `body`. */
export function postToModel(
  { agent, signal }: ModelRequest,
  url: URL,
  body: JsonObject,
  headers?: HttpOptions["headers"],
): Promise<Response> {
  const options = Object.entries(agent.options ?? {}).filter(([key]) => !RESERVED_KEYS.includes(key));
  return fetchProvider(agent.provider, url, { body: mergeDeep(body, Object.fromEntries(options)), headers, signal });
}

/** The address of a path that a local server has beside /v1, such as Ollama's /api/chat. The query of `baseUrl` stays. */
export function resolveServerPath(baseUrl: string, path: string): URL {
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(/(\/v1(\/chat\/completions)?|\/api(\/chat)?)?\/*$/, "") + path;
  return url;
}

/** Asks a local server about itself. If it has no such path, or cannot be reached, the answer is `{}`. */
export async function queryServer(
  provider: Provider & { baseUrl: string },
  path: string,
  options: HttpOptions,
): Promise<JsonObject> {
  try {
    const response = await fetchProvider(provider, resolveServerPath(provider.baseUrl, path), options);
    return asObject(parseJson(await response.text()));
  } catch {
    return {};
  }
}
