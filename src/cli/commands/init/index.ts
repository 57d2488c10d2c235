import { existsSync } from "node:fs";
import { isatty } from "node:tty";
import { getErrorMessage, OwnerError, UsageError } from "../../../base/errors.ts";
import { toPrintable } from "../../../base/log.ts";
import { findFreshBundle, ROOT } from "../../../build/stamp.ts";
import { CLIENT_NAMES, findClient } from "../../../clients/catalogue.ts";
import { buildLaunch, getOwnCommand, installEntry, MASKED_TOKEN, showEntry } from "../../../clients/entry.ts";
import { launchServer, type ServerConnection } from "../../../clients/launch.ts";
import { editConfig } from "../../../config/edit.ts";
import { findHome, type Home } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import { findProvider, splitModel } from "../../../config/providers.ts";
import type { Config } from "../../../config/schema.ts";
import { createToken, readToken } from "../../../policy/tokens.ts";
import { type Command, defineCommand } from "../../command.ts";
import { paint, print, withProgress } from "../../output.ts";
import { report } from "../../report.ts";
import { TRIAL_PROMPT, tryAgent } from "../../trial.ts";
import { withStore } from "../../with-store.ts";
import { type Choices, computeChanges, validateModel, validateUrl } from "./choices.ts";

type Flags = { model?: string; "base-url"?: string; expose?: string[]; client?: string[] };

function parseChoices({ model, "base-url": baseUrl, expose, client = [] }: Flags): Choices {
  if (validateModel(model)) throw new UsageError(`--model ${validateModel(model)}.`);
  if (validateUrl(baseUrl)) throw new UsageError(`--base-url ${validateUrl(baseUrl)}.`);
  if (expose?.some((name) => name !== "memory"))
    throw new UsageError("--expose takes only memory. For other tools, run `openprogram tools expose <name>`.");
  client.forEach(findClient);
  return { model, baseUrl, memory: expose && true, clients: [...new Set(client)] };
}

async function reportModel(before: Config, config: Config): Promise<void> {
  const model = config.agents.main?.model;
  if (!model) return report("note", "model", "None. Choose one: `openprogram init --model <provider>/<model>`.");
  await report("ok", "model", model);

  const name = splitModel(model).provider;
  // With no environment, as the server will see it.
  const { key, keyVariable } = findProvider(config, name, {}) ?? {};
  const ambient = keyVariable && process.env[keyVariable]?.trim();
  const store = `\`openprogram config set providers.${name}.api_key <key>\``;
  if (!key && keyVariable)
    await report("note", "key", `None. Run this again with ${keyVariable} set, or run ${store}.`);
  else if (key && !before.providers[name]?.api_key)
    await report("ok", "key", "Stored in config.json, as clients do not pass your environment on.");
  else if (key && ambient && ambient !== key)
    await report("note", "key", `The stored key stays, though ${keyVariable} differs. To replace it, run ${store}.`);
}

/** A file that cannot take the entry does not keep it from the other clients. Gives whether all took it. */
async function installEntries(home: Home, names: string[]): Promise<boolean> {
  let all = true;
  for (const client of names.flatMap((name) => findClient(name) ?? [])) {
    try {
      await report("ok", client.name, installEntry(home, client));
    } catch (error) {
      if (!(error instanceof OwnerError)) throw error;
      await report("failed", client.name, error.message);
      all = false;
    }
  }
  return all;
}

/** `bun start` builds a checkout. An installed package has nobody else to, as package managers skip install scripts. */
async function buildIfInstalled(): Promise<void> {
  if (!ROOT.includes("/node_modules/") || findFreshBundle()) return;
  try {
    await withProgress("Building the server…", (await import("../../../build/bundle.ts")).buildBundle);
  } catch (error) {
    await report("note", "build", `The server runs from source, and starts more slowly (${getErrorMessage(error)}).`);
  }
}

async function showTrial(server: ServerConnection): Promise<void> {
  const { text, failed } = await withProgress("Asking the model…", () =>
    withStore((store) => tryAgent(store, server, "main")),
  );
  if (!failed) return report("ok", "prompt", `${TRIAL_PROMPT}\n← ${text.trim()}`);
  await report("note", "prompt", `${text}\nThe set-up stands. \`openprogram doctor\` tries the model again.`);
}

async function showGenericEntry(home: Home): Promise<void> {
  await print(`\n${paint("bold", "The entry for a client")}\n${showEntry(home, undefined, MASKED_TOKEN)}`);
  await print("Print it with its token:  openprogram mcp config generic --show-token");
  await print("Or have it installed:     openprogram mcp config <client> --install");
  await print(paint("dim", `The clients: ${CLIENT_NAMES}.`));
}

/** A checkout is on nobody's PATH, yet every message names the command. */
function alias(): string {
  const quote = (word: string): string => (/^[\w./=@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return `alias openprogram=${quote(getOwnCommand().map(quote).join(" "))}`;
}

export const commands: Command[] = [
  defineCommand({
    name: "init",
    summary: "Set up the token, the model and your clients. It is safe to repeat.",
    flags: {
      model: { value: "M", help: "The model that answers prompts, as <provider>/<model>." },
      "base-url": { value: "U", help: "The provider's address. A new provider is taken to be OpenAI-compatible." },
      expose: { value: "memory", repeats: true, help: "Give clients the shared memory." },
      client: { value: "C", repeats: true, help: `Install the entry in one of ${CLIENT_NAMES}. It may be repeated.` },
      try: { help: "Also send the model one prompt, or run the demo if there is no model." },
    },
    async run(_, flags) {
      let choices = parseChoices(flags);
      const home = findHome();
      const before = loadConfig(home);
      if (isatty(0) && isatty(1)) choices = await (await import("./questions.ts")).askChoices(before, choices);
      const changes = computeChanges(before, choices);

      const made = !existsSync(home.token) && createToken(home);
      const token = readToken(home);
      const config = editConfig(home, () => changes);
      const hasModel = config.agents.main?.model !== undefined;
      if (flags.try && !hasModel) await (await import("../demo/tour.ts")).tour();

      await print(`\n${paint("bold", "Your installation")}`);
      await report("ok", "state", `${home.directory}, with ${made ? "a new token" : "the token that it had"}`);
      if (made && existsSync(home.database))
        await report(
          "note",
          "token",
          "Entries that hold an earlier one need `openprogram mcp config <client> --install`.",
        );
      await reportModel(before, config);
      const exposed = config.mcp_server.exposed_tools.join(", ");
      if (exposed) await report("ok", "tools", exposed);
      else await report("note", "tools", "None. Share a memory: `openprogram init --expose memory`.");

      await buildIfInstalled();
      await using server = await launchServer(buildLaunch(home, token));
      await report("ok", "server", `It starts, and serves ${server.tools.length} tools.`);
      const installed = await installEntries(home, choices.clients);
      if (flags.try && hasModel) await showTrial(server);

      if (choices.clients.length === 0 || choices.clients.includes("generic")) await showGenericEntry(home);
      if (!Bun.which("openprogram"))
        await print(toPrintable(`\nopenprogram is not on your PATH. To have it in this shell:\n${alias()}`));
      return installed ? 0 : 1;
    },
  }),
];
