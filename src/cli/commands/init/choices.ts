import { resolve } from "node:path";
import * as v from "valibot";
import { OwnerError, UsageError } from "../../../base/errors.ts";
import { expandTilde } from "../../../base/paths.ts";
import { findClient } from "../../../clients/catalogue.ts";
import type { Home } from "../../../config/home.ts";
import { findProvider, splitModel } from "../../../config/providers.ts";
import { type Config, configSchema } from "../../../config/schema.ts";
import { isToolGroup, TOOL_GROUPS, type ToolGroup } from "../../../tools/tool.ts";
import { findShareProblem } from "../doctor/shared-folders.ts";

/** What the owner has asked `init` for, by flag or by answer. */
export type Choices = {
  /** The model of each agent, `main` included. */
  models: Map<string, string>;
  /** The address of each provider. */
  baseUrls: Map<string, string>;
  /** For each provider, a key that was typed in, or `false` if the one in the environment must not be stored. */
  keys: Map<string, string | false>;
  groups: ToolGroup[];
  /** Absolute paths of folders to share. */
  shares: string[];
  clients: string[];
  /** Whether those of the clients that have hooks get ours. */
  hook?: boolean;
};

type InitFlags = {
  model?: string;
  agent?: string[];
  "base-url"?: string;
  expose?: string[];
  share?: string[];
  client?: string[];
};

export const GROUP_NAMES = Object.keys(TOOL_GROUPS).join("|");

/** Returns what the config's schema has against this part of a config, in words that follow the value's name. */
const validatePart = (part: object): string | undefined => v.safeParse(configSchema, part).issues?.[0].message;

const validateModel = (model: string): string | undefined => validatePart({ agents: { main: { model } } });

export const validateUrl = (base_url: string): string | undefined => validatePart({ providers: { any: { base_url } } });

export const isAgentName = (name: string): boolean => /^\w[\w.-]{0,63}$/.test(name);

/** The providers of the chosen models and of `main`, whose addresses and keys `init` looks after. */
export function listProviderNames(config: Config, { models }: Pick<Choices, "models">): string[] {
  const all = [models.get("main") ?? config.agents.main?.model, ...models.values()];
  return [...new Set(all.flatMap((model) => (model ? splitModel(model).provider : [])))];
}

function parseModels({ model, agent = [] }: InitFlags): Choices["models"] {
  const models = new Map<string, string>();
  if (model !== undefined) {
    if (validateModel(model)) throw new UsageError(`--model ${validateModel(model)}.`);
    models.set("main", model);
  }
  for (const flag of agent) {
    const [, name = "", model = ""] = /^(.*?)=(.*)$/.exec(flag) ?? [];
    if (!isAgentName(name) || validateModel(model))
      throw new UsageError("--agent takes <name>=<provider>/<model>, such as critic=ollama/qwen3.");
    if ((models.get(name) ?? model) !== model) throw new UsageError(`The agent ${name} is given two models.`);
    models.set(name, model);
  }
  return models;
}

export const isSameAddress = (a: string, b = ""): boolean => a.replace(/\/+$/, "") === b.replace(/\/+$/, "");

/** A key must never follow its provider to another address, and nor must the prompts of an agent that was not named. */
function assertMayMove(config: Config, models: Choices["models"], name: string, url: string): void {
  const current = findProvider(config, name, {})?.baseUrl;
  if (!current || isSameAddress(current, url)) return;
  const { api_key, api_key_env, headers } = config.providers[name] ?? {};
  const [user] = Object.entries(config.agents).filter(
    ([agent, { model }]) => model && splitModel(model).provider === name && !models.has(agent),
  );
  const reason = api_key || api_key_env || headers ? "has a stored key" : user && `serves the agent ${user[0]}`;
  if (!reason) return;
  throw new OwnerError(
    `The provider ${name} ${reason}, so nothing was changed. Give the new address another provider's name, or move this one with \`openprogram config set providers.${name}.base_url <url>\`.`,
  );
}

/** The address belongs to the provider of `--model`, else to that of `--agent`, else to that of the configured `main`. */
function parseBaseUrls(config: Config, models: Choices["models"], url: string | undefined): Choices["baseUrls"] {
  if (url === undefined) return new Map();
  if (validateUrl(url)) throw new UsageError(`--base-url ${validateUrl(url)}.`);
  const main = models.size > 0 ? models.get("main") : config.agents.main?.model;
  const [provider, another] = new Set((main ? [main] : [...models.values()]).map((each) => splitModel(each).provider));
  if (!provider || another)
    throw new UsageError("--base-url needs --model <provider>/<model>, or --agent flags that name one provider.");
  assertMayMove(config, models, provider, url);
  return new Map([[provider, url]]);
}

export function parseShare(home: Home, flag: string): string {
  // An unset shell variable must not come to mean the working directory.
  if (flag.trim() === "") throw new UsageError("--share needs a folder. Use . for this one.");
  const folder = resolve(expandTilde(flag));
  const problem = findShareProblem(home, folder);
  if (problem) throw new OwnerError(`${problem} Name another folder.`);
  return folder;
}

export function parseChoices(home: Home, config: Config, flags: InitFlags): Choices {
  const { expose = [], share = [], client = [] } = flags;
  const models = parseModels(flags);
  client.forEach(findClient);
  if (!expose.every(isToolGroup))
    throw new UsageError(`--expose takes ${GROUP_NAMES}. For one tool, run \`openprogram tools expose <name>\`.`);
  return {
    models,
    baseUrls: parseBaseUrls(config, models, flags["base-url"]),
    keys: new Map(),
    groups: expose,
    shares: share.map((flag) => parseShare(home, flag)),
    clients: [...new Set(client)],
  };
}
