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

const toAddressNumber = (host: string): number => host.split(".").reduce((sum, byte) => sum * 256 + Number(byte), 0);

/** Whether an entry of `no_proxy` covers the address: `*`, an IPv4 range, or a host with its subdomains and maybe a port. */
function coversAddress(entry: string, { protocol, hostname, port }: URL): boolean {
  const [, network = "", bits] = /^([\d.]+)\/(\d+)$/.exec(entry) ?? [];
  const toNetwork = (host: string): number => Math.floor(toAddressNumber(host) / 2 ** (32 - Number(bits)));
  if (bits) return toNetwork(network) === toNetwork(hostname);
  // Parsing gives the entry the spelling that `hostname` has. A bare IPv6 address needs brackets for that.
  const host = entry.replace(/^\*?\./, "").replace(/^[^[]*:.*:.*/, "[$&]");
  const parsed = URL.parse(`${protocol}//${host}`);
  const isSamePort = parsed?.port === port || !/:\d+$/.test(host);
  return entry === "*" || (parsed !== null && isSamePort && `.${hostname}`.endsWith(`.${parsed.hostname}`));
}

/** Whether a request to the address goes past any proxy. */
export const isDirect = (url: URL, noProxy = ""): boolean =>
  isLoopback(url) || noProxy.split(/[\s,]+/).some((entry) => coversAddress(entry, url));

/** Passing authorities to `fetch` replaces the usual ones, so those are passed along with the owner's. */
async function loadAuthorities(file: string): Promise<string[]> {
  const { getCACertificates } = await import("node:tls");
  try {
    const pem = readFileSync(file, "utf8");
    if (!pem.includes("CERTIFICATE-----")) throw new Error(`${file} holds no PEM certificate`);
    return [...getCACertificates("default"), pem];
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

const MAX_BODY_BYTES = 1024 * 1024;

/** Reads as much of a body as arrives, up to 1 MiB, and then closes the connection. */
async function readStart({ body }: Response): Promise<string> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const piece of body ?? []) {
      pieces.push(piece);
      size += piece.length;
      if (size >= MAX_BODY_BYTES) break;
    }
  } catch {
    // The status alone still says what went wrong.
  }
  return Buffer.concat(pieces, Math.min(size, MAX_BODY_BYTES)).toString();
}

type HttpOptions = {
  /** A request with a body is a POST. */
  body?: JsonObject;
  /** By default, the key as a bearer token. */
  headers?: RequestInit["headers"];
  signal: AbortSignal;
};

/** Sends a request with the provider's headers, proxy and authorities. It throws unless the response may be an API's answer. */
async function fetchProvider(provider: Provider, url: URL, options: HttpOptions): Promise<Response> {
  const { body, signal } = options;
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
    proxy: isDirect(url, network.no_proxy) ? false : network.proxy,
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
  if (status >= 400) throw new ProviderError("refused", await readStart(response), status, headers);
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

/** The address of `path` under `baseUrl`, which may already end in it. The query of `baseUrl` stays. */
export function resolveApiPath(baseUrl: string, path: string, ending = path): URL {
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(new RegExp(`(${ending})?/*$`), path);
  return url;
}

/** The address of a path that a local server has beside /v1, such as Ollama's /api/chat. */
export const resolveServerPath = (baseUrl: string, path: string): URL =>
  resolveApiPath(baseUrl, path, "/v1|/v1/chat/completions|/v1/responses|/api|/api/chat");

/** Asks a local server about itself. The answer is `{}` if it has no such path, and none if it is down or failing. */
export async function queryServer(
  provider: Provider & { baseUrl: string },
  path: string,
  options: HttpOptions,
): Promise<JsonObject | undefined> {
  try {
    const response = await fetchProvider(provider, resolveServerPath(provider.baseUrl, path), options);
    return asObject(parseJson(await readStart(response)));
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    return error.problem === "unreachable" || error.status === 429 || error.status >= 500 ? undefined : {};
  }
}
