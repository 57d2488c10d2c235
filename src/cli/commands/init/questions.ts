import { confirm, isCancel, multiselect, password, select, text } from "@clack/prompts";
import { getErrorMessage, OwnerError } from "../../../base/errors.ts";
import { CLIENTS, findClient } from "../../../clients/catalogue.ts";
import { findInstalledEntry } from "../../../clients/entry.ts";
import { findHome } from "../../../config/home.ts";
import { BUILT_IN_PROVIDERS, findProvider, splitModel } from "../../../config/providers.ts";
import type { Config } from "../../../config/schema.ts";
import { TOOL_GROUPS, type ToolGroup } from "../../../tools/tool.ts";
import { findAmbientKey } from "./changes.ts";
import { type Choices, isAgentName, listProviderNames, parseShare, validateUrl } from "./choices.ts";

async function answer<Value>(question: Promise<Value>): Promise<Exclude<Value, symbol>> {
  const value = await question;
  if (isCancel(value)) throw new OwnerError("Cancelled. Nothing was changed.");
  return value as Exclude<Value, symbol>;
}

/** Returns `name`, or `name-2` and so on if it is taken. */
function findFreeName(name: string, taken: string[]): string {
  let free = name;
  for (let count = 2; taken.includes(free); count++) free = `${name}-${count}`;
  return free;
}

async function askModel(config: Config, choices: Choices, message: string): Promise<string | undefined> {
  const known = [...BUILT_IN_PROVIDERS.keys(), ...Object.keys(config.providers), ...listProviderNames(config, choices)];
  const provider = await answer(
    select({
      message,
      options: [
        { value: "", label: "None for now" },
        ...[...new Set(known)].map((value) => ({ value })),
        { value: findFreeName("custom", known), label: "Another OpenAI-compatible server" },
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

async function askKey(config: Config, choices: Choices, name: string): Promise<string | false> {
  const provider = findProvider(config, name);
  if (config.providers[name]?.api_key || (provider && !provider.keyVariable)) return false;
  const ambient = findAmbientKey(config, choices, name);
  const host = URL.parse(ambient?.address ?? choices.baseUrls.get(name) ?? provider?.baseUrl ?? "")?.host ?? name;
  if (!ambient) {
    const message = `The key for ${host}, to store in config.json (Enter for none)`;
    return (await answer(password({ message })))?.trim() || false;
  }
  if (ambient.address) choices.baseUrls.set(name, ambient.address);
  const message = `Clients do not pass ${provider?.keyVariable} on. Store it for ${host} in config.json, which only you can read?`;
  return (await answer(confirm({ message }))) && ambient.key;
}

/** Asks for the address and key of each provider that has not been asked about yet. */
async function askProviders(config: Config, choices: Choices): Promise<void> {
  for (const name of listProviderNames(config, choices).filter((name) => !choices.keys.has(name))) {
    if (!findProvider(config, name) && !choices.baseUrls.has(name)) {
      const validate = (url = ""): string | undefined => validateUrl(url) && `It ${validateUrl(url)}.`;
      const question = text({ message: `The address of ${name}`, placeholder: "http://127.0.0.1:8080/v1", validate });
      choices.baseUrls.set(name, (await answer(question)).trim());
    }
    choices.keys.set(name, await askKey(config, choices, name));
  }
}

async function askSecondAgent(config: Config, choices: Choices): Promise<void> {
  const model = await askModel(config, choices, "Add a second model, to ask for a second opinion?");
  if (!model) return;
  const suggestion = findFreeName(splitModel(model).provider, ["main"]);
  const validate = (name = ""): string | undefined =>
    name === "" || (isAgentName(name) && name !== "main") ? undefined : "Use letters, digits, _ and -, and not main.";
  const message = "The name that your clients ask it by";
  choices.models.set(
    await answer(text({ message, placeholder: suggestion, defaultValue: suggestion, validate })),
    model,
  );
  await askProviders(config, choices);
}

async function askShares(): Promise<string[]> {
  const parse = (typed = ""): string[] => (typed.trim() ? [parseShare(findHome(), typed.trim())] : []);
  function validate(typed?: string): string | undefined {
    try {
      parse(typed);
    } catch (error) {
      return getErrorMessage(error);
    }
  }
  const message = "Share a folder, such as ~/src, so that all clients and their models can read it? (Enter for none)";
  return parse(await answer(text({ message, validate })));
}

async function askGroups({ models, shares }: Choices): Promise<ToolGroup[]> {
  const options: { value: ToolGroup[]; label: string; hint?: string }[] = [
    { value: ["all"], label: "All", hint: "agents, memory, shared files, and git_diff, which shows removed lines" },
    { value: ["agents"], label: "The agents", hint: "ask each model by name, and search earlier sessions" },
    { value: ["memory"], label: "The memory", hint: "add to and search the notes that all clients share" },
    { value: [], label: "No further ones" },
  ];
  // Enter alone must not widen an installation that this run has not changed.
  const initialValue = options.at(models.size + shares.length > 0 ? 0 : -1)?.value;
  return answer(select({ message: "Which tools should your clients get?", options, initialValue }));
}

/** It is easy to press Enter on a client without marking it, so "none" is an option that must be marked too. */
async function askClients(): Promise<string[]> {
  const options = [
    ...CLIENTS.map(({ name, title }) => ({ value: name, label: title })),
    { value: "", label: "None of these", hint: "print an entry instead" },
  ];
  const message = "Install the entry in which clients? (Space marks one, Enter goes on)";
  const initialValues = CLIENTS.filter(findInstalledEntry).map(({ name }) => name);
  return (await answer(multiselect({ message, options, initialValues, required: true }))).filter(Boolean);
}

/** Asks for what neither a flag nor the config settles. */
export async function askChoices(config: Config, given: Choices): Promise<Choices> {
  const choices = structuredClone(given);
  const hasMain = (): boolean => choices.models.has("main") || config.agents.main?.model !== undefined;
  const hasOthers = (): boolean =>
    [...Object.keys(config.agents), ...choices.models.keys()].some((name) => name !== "main");

  const model = !hasMain() && (await askModel(config, choices, "Whose model should answer prompts?"));
  if (model) choices.models.set("main", model);
  await askProviders(config, choices);
  if (hasMain() && !hasOthers()) await askSecondAgent(config, choices);

  if (config.shared_dirs.length + choices.shares.length === 0) choices.shares = await askShares();
  const hasAll = TOOL_GROUPS.all.every((tool) => config.mcp_server.exposed_tools.includes(tool));
  if (!hasAll && choices.groups.length === 0) choices.groups = await askGroups(choices);
  if (choices.clients.length === 0) choices.clients = await askClients();
  if (choices.clients.some((name) => findClient(name)?.hook)) {
    const message = "Add a hook that starts each of a client's sessions with the project's notes?";
    choices.hook = await answer(confirm({ message, initialValue: false }));
  }
  return choices;
}
