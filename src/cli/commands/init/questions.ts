import { confirm, isCancel, multiselect, password, select, text } from "@clack/prompts";
import { OwnerError } from "../../../base/errors.ts";
import { CLIENTS } from "../../../clients/catalogue.ts";
import { BUILT_IN_PROVIDERS, findProvider } from "../../../config/providers.ts";
import type { Config } from "../../../config/schema.ts";
import { TOOL_GROUPS } from "../../../tools/tool-groups.ts";
import { type Choices, getProviderName, validateUrl } from "./choices.ts";

const OTHER = "custom";

async function answer<Value>(question: Promise<Value>): Promise<Exclude<Value, symbol>> {
  const value = await question;
  if (isCancel(value)) throw new OwnerError("Cancelled. Nothing was changed.");
  return value as Exclude<Value, symbol>;
}

async function askModel(): Promise<string | undefined> {
  const provider = await answer(
    select({
      message: "Whose model should answer prompts?",
      options: [
        { value: "", label: "None for now", hint: "the shared memory works without one" },
        ...[...BUILT_IN_PROVIDERS.keys()].map((value) => ({ value })),
        { value: OTHER, label: "Another OpenAI-compatible server" },
      ],
    }),
  );
  if (!provider) return undefined;
  const id = await answer(
    text({
      message: "The model's id, as its provider spells it",
      validate: (id) => (id?.trim() ? undefined : "Type an id."),
    }),
  );
  return `${provider}/${id.trim()}`;
}

function askAddress(): Promise<string> {
  const validate = (url = ""): string | undefined => validateUrl(url) && `It ${validateUrl(url)}.`;
  return answer(text({ message: "The server's address", placeholder: "http://127.0.0.1:8080/v1", validate }));
}

async function askKey(config: Config, name: string): Promise<Choices["key"]> {
  const provider = findProvider(config, name);
  if (config.providers[name]?.api_key || (provider && !provider.keyVariable)) return undefined;
  if (provider?.key) {
    const message = `Clients do not pass ${provider.keyVariable} on. Store its value in config.json, which only you can read?`;
    return (await answer(confirm({ message }))) && provider.key;
  }
  const message = `The provider's key, to store in config.json (Enter for none)`;
  return (await answer(password({ message })))?.trim() || undefined;
}

/** Asks for what neither a flag nor the config settles. Enter alone picks no model, tool or client. */
export async function askChoices(config: Config, given: Choices): Promise<Choices> {
  const choices = { ...given };
  if (!config.agents.main?.model) choices.model ??= await askModel();
  const name = getProviderName(config, choices);
  if (name && !findProvider(config, name)) choices.baseUrl ??= (await askAddress()).trim();
  if (name) choices.key = await askKey(config, name);

  if (!TOOL_GROUPS.memory.some((tool) => config.mcp_server.exposed_tools.includes(tool))) {
    const message = "Let your clients add to and search one shared memory?";
    choices.memory ??= await answer(confirm({ message, initialValue: false }));
  }
  if (choices.clients.length === 0) {
    const options = CLIENTS.map(({ name, title }) => ({ value: name, label: title }));
    const message = "Install the entry in which clients? (Space marks one)";
    choices.clients = await answer(multiselect({ message, options, required: false }));
  }
  return choices;
}
