import * as v from "valibot";
import { UsageError } from "../../../base/errors.ts";
import type { Change } from "../../../config/jsonc-edit.ts";
import { BUILT_IN_PROVIDERS, findProvider, splitModel } from "../../../config/providers.ts";
import { type Config, configSchema } from "../../../config/schema.ts";
import { TOOL_GROUPS } from "../../../tools/tool-groups.ts";

/** What the owner has asked `init` for, by flag or by answer. */
export type Choices = {
  model?: string;
  baseUrl?: string;
  /** A key that was typed in, or `false` if the one in the environment is not to be stored. */
  key?: string | false;
  memory?: boolean;
  clients: string[];
};

/** What the config file's schema has against this part of one, in words that follow the value's name. */
const validatePart = (part: object): string | undefined => v.safeParse(configSchema, part).issues?.[0].message;

export const validateModel = (model?: string): string | undefined => validatePart({ agents: { main: { model } } });
export const validateUrl = (base_url?: string): string | undefined =>
  validatePart({ providers: { any: { base_url } } });

/** The name of the provider that the agent `main` will have. */
export function getProviderName(config: Config, choices: Choices): string | undefined {
  const model = choices.model ?? config.agents.main?.model;
  return model && splitModel(model).provider;
}

/** The changes to `config.json` that these choices need. A repeat needs none. */
export function computeChanges(config: Config, choices: Choices): Change[] {
  const { model, baseUrl, key, memory } = choices;
  const changes: Change[] = [];
  const set = (path: string[], value: unknown, old?: unknown): void => {
    if (value && !Bun.deepEquals(value, old)) changes.push({ path, value });
  };

  const name = getProviderName(config, choices);
  if (!name && baseUrl) throw new UsageError("--base-url needs --model <provider>/<model>.");
  if (name) {
    const provider = findProvider(config, name);
    if (!provider && model && !baseUrl) {
      throw new UsageError(
        `There is no provider "${name}". Give its address with --base-url, or name one of ${[...BUILT_IN_PROVIDERS.keys()].join(", ")}.`,
      );
    }
    const entry = config.providers[name];
    if (!provider && baseUrl) set(["providers", name, "type"], "openai-compatible");
    set(["providers", name, "base_url"], baseUrl, entry?.base_url);
    // Clients strip the environment, so a key that lives only there would never reach the server.
    set(["providers", name, "api_key"], key ?? provider?.key, entry?.api_key?.trim());
    set(["agents", "main", "model"], model, config.agents.main?.model);
  }

  const exposed = config.mcp_server.exposed_tools;
  if (memory) set(["mcp_server", "exposed_tools"], [...new Set([...exposed, ...TOOL_GROUPS.memory])], exposed);
  return changes;
}
