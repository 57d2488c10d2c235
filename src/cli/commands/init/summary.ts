import { findProvider } from "../../../config/providers.ts";
import type { Config } from "../../../config/schema.ts";
import { type Finding, GIT_DIFF_WARNING } from "../../output.ts";
import { type Choices, listProviderNames } from "./choices.ts";

const SHARE_WARNING =
  "Every client, and every model that it asks, can read these files. Dot files, keys and what git ignores are held back, and the usual kinds of secret are redacted.";

function describeKey(before: Config, config: Config, name: string): Finding[] {
  // The server will see no environment, so none is passed here.
  const { key, keyVariable, baseUrl = "" } = findProvider(config, name, {}) ?? {};
  const host = URL.parse(baseUrl)?.host ?? "its address";
  const ambient = keyVariable && process.env[keyVariable]?.trim();
  const store = `\`openprogram config set providers.${name}.api_key <key>\``;
  if (!key && keyVariable)
    return [["note", "key", `${name} has none. Run this again with ${keyVariable} set for ${host}, or run ${store}.`]];
  if (key && !before.providers[name]?.api_key)
    return [["ok", "key", `The key for ${name} at ${host} is stored in config.json, as clients pass on no variables.`]];
  if (key && ambient && ambient !== key)
    return [["note", "key", `The stored key stays, though ${keyVariable} differs. To replace it, run ${store}.`]];
  return [];
}

/** A proxy's address may hold a password, so it is not shown. */
function describeNetwork(before: Config, { network }: Config): Finding[] {
  const settings = [
    ["proxy", "HTTPS_PROXY", "an http:// or https:// address"],
    ["ca_file", "NODE_EXTRA_CA_CERTS", "a file"],
  ] as const;
  return settings.flatMap(([key, variable, expected]): Finding[] => {
    if (network[key] !== before.network[key]) return [["ok", "network", `${variable} is stored as network.${key}.`]];
    if (network[key] || !process.env[variable]) return [];
    return [["note", "network", `${variable} was not stored, as it is not ${expected}.`]];
  });
}

/** Describes the config that `init` leaves behind, and what it still lacks. */
export function summariseConfig(before: Config, config: Config, choices: Choices): Finding[] {
  const { exposed_tools: tools } = config.mcp_server;
  const agents = Object.entries(config.agents).filter(([, { model }]) => model);
  const hasUnreachable = agents.some(([name]) => name !== "main") && !tools.includes("agent_ask");
  const findings: (Finding | false)[] = [
    ...agents.map(([name, { model }]): Finding => ["ok", "model", `${name}: ${model}`]),
    !config.agents.main?.model && [
      "note",
      "model",
      "main has none. Run `openprogram init --model <provider>/<model>`.",
    ],
    ...listProviderNames(config, choices).flatMap((name) => describeKey(before, config, name)),
    ...describeNetwork(before, config),
    tools.length > 0 && ["ok", "tools", tools.join(", ")],
    tools.length === 0 && ["note", "tools", "None. Add some with `openprogram init --expose all --share <folder>`."],
    hasUnreachable && ["note", "tools", "Clients can ask only main until you run `openprogram init --expose agents`."],
    choices.groups.includes("all") && ["note", "tools", GIT_DIFF_WARNING],
    config.shared_dirs.length > 0 && ["ok", "shared", config.shared_dirs.join(", ")],
    choices.shares.length > 0 && ["note", "shared", SHARE_WARNING],
  ];
  return findings.filter((finding) => finding !== false);
}
