import { resolve } from "node:path";
import { UsageError } from "../../../base/errors.ts";
import { getAtPath } from "../../../base/json.ts";
import { resolveLinks, statQuietly } from "../../../base/paths.ts";
import type { Home } from "../../../config/home.ts";
import { parseJsonc } from "../../../config/jsonc.ts";
import type { Change } from "../../../config/jsonc-edit.ts";
import { readConfigText } from "../../../config/load.ts";
import { BUILT_IN_PROVIDERS, findProvider, splitModel } from "../../../config/providers.ts";
import type { Config } from "../../../config/schema.ts";
import { expandToolGroups } from "../../../tools/tool.ts";
import { type Choices, isSameAddress, listProviderNames, validateUrl } from "./choices.ts";

// Clients strip the environment, so a key, proxy or certificate that lives only there would never reach the server.
// Each is copied into the config, but never over a value that is already stored.

/** For a key's variable, the one that its vendor's SDK takes an address from, and the path that the SDK adds to that. */
const ADDRESS_VARIABLES: Record<string, [variable: string, path: string]> = {
  OPENAI_API_KEY: ["OPENAI_BASE_URL", ""],
  ANTHROPIC_API_KEY: ["ANTHROPIC_BASE_URL", "/v1"],
};

/** The provider's key in the environment, with the address beside it. A key that is for another address is not found. */
export function findAmbientKey(
  config: Config,
  { baseUrls }: Choices,
  name: string,
  env = process.env,
): { key: string; address?: string } | undefined {
  const { key, keyVariable = "", baseUrl } = findProvider(config, name, env) ?? {};
  if (!key || config.providers[name]?.api_key) return undefined;
  const [variable = "", path = ""] = ADDRESS_VARIABLES[keyVariable] ?? [];
  const given = env[variable]?.trim().replace(/\/+$/, "");
  if (!given) return { key };
  const address = given.endsWith(path) ? given : given + path;
  // A stored header may be a key too, so an address in the environment does not move a provider that has one.
  const { base_url, headers } = config.providers[name] ?? {};
  const chosen = baseUrls.get(name) ?? base_url ?? ((headers && baseUrl) || address);
  return !validateUrl(address) && isSameAddress(chosen, address) ? { key, address: chosen } : undefined;
}

function listProviderChanges(config: Config, choices: Choices, name: string, env: NodeJS.ProcessEnv): Change[] {
  const provider = findProvider(config, name, env);
  const baseUrl = choices.baseUrls.get(name);
  const isChosen = [...choices.models.values()].some((model) => splitModel(model).provider === name);
  if (!provider && !baseUrl && isChosen) {
    const known = [...new Set([...BUILT_IN_PROVIDERS.keys(), ...Object.keys(config.providers)])].join(", ");
    throw new UsageError(
      `There is no provider "${name}". Name one of ${known}, or give its address with --base-url, one provider at a time.`,
    );
  }
  const ambient = choices.keys.has(name) ? undefined : findAmbientKey(config, choices, name, env);
  return [
    { path: ["providers", name, "type"], value: !provider && baseUrl && "openai-compatible" },
    { path: ["providers", name, "base_url"], value: baseUrl ?? ambient?.address },
    { path: ["providers", name, "api_key"], value: choices.keys.get(name) ?? ambient?.key },
  ];
}

/** The `network` settings that the owner's shell implies. One that the server could not use is left out. */
function listNetworkChanges({ network }: Config, env: NodeJS.ProcessEnv): Change[] {
  const address = (env.HTTPS_PROXY || env.https_proxy)?.trim();
  // Like curl, take a proxy without a scheme to speak HTTP.
  const proxy = address && (address.includes("://") ? address : `http://${address}`);
  const usesProxy = proxy && !validateUrl(proxy) && (network.proxy ?? proxy) === proxy;
  const caFile = env.NODE_EXTRA_CA_CERTS && resolve(env.NODE_EXTRA_CA_CERTS);
  const ambient = {
    ...(usesProxy && { proxy, no_proxy: (env.NO_PROXY || env.no_proxy)?.trim() }),
    ca_file: caFile && statQuietly(resolveLinks(caFile))?.isFile() && caFile,
  };
  return Object.entries({ ...ambient, ...network }).map(([key, value]) => ({ path: ["network", key], value }));
}

function listSharedFolders(home: Home, config: Config, shares: string[]): unknown[] | undefined {
  const known = new Set(config.shared_dirs.map(resolveLinks));
  const added = new Map(shares.map((folder) => [resolveLinks(folder), folder]));
  for (const folder of known) added.delete(folder);
  if (added.size === 0) return undefined;
  // The entries come from the file, because the parsed config has already expanded `~`.
  const written = getAtPath(parseJsonc(readConfigText(home), home.config), ["shared_dirs"]);
  return [written ?? [], ...added.values()].flat();
}

/** Returns the changes to `config.json` that these choices need. A repeat needs none. */
export function computeChanges(home: Home, config: Config, choices: Choices, env = process.env): Change[] {
  const groups = choices.shares.length > 0 ? [...choices.groups, "files"] : choices.groups;
  const tools = new Set([...config.mcp_server.exposed_tools, ...expandToolGroups(groups)]);
  const changes: Change[] = [
    ...listProviderNames(config, choices).flatMap((name) => listProviderChanges(config, choices, name, env)),
    ...[...choices.models].map(([name, model]) => ({ path: ["agents", name, "model"], value: model })),
    { path: ["mcp_server", "exposed_tools"], value: [...tools] },
    { path: ["shared_dirs"], value: listSharedFolders(home, config, choices.shares) },
    ...listNetworkChanges(config, env),
  ];
  return changes.filter(({ path, value }) => value && !Bun.deepEquals(value, getAtPath(config, path)));
}
