import { isatty } from "node:tty";
import { getErrorMessage, OwnerError } from "../../../base/errors.ts";
import { toPrintable } from "../../../base/log.ts";
import { findFreshBundle, ROOT } from "../../../build/stamp.ts";
import { CLIENT_NAMES, CLIENTS, findClient } from "../../../clients/catalogue.ts";
import {
  buildLaunch,
  findClientTokenName,
  findInstalledEntry,
  formatEntry,
  installEntry,
  MASKED_TOKEN,
} from "../../../clients/entry.ts";
import { launchServer, type ServerConnection } from "../../../clients/launch.ts";
import { getOwnCommand, quoteForShell } from "../../../clients/own-command.ts";
import { editConfig } from "../../../config/edit.ts";
import { findHome, type Home } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import { createToken, readToken } from "../../../policy/tokens.ts";
import { type Command, defineCommand } from "../../command.ts";
import { paint, print, RESTART, report, withProgress } from "../../output.ts";
import { TRIAL_PROMPT, tryAgent } from "../../trial.ts";
import { withStore } from "../../with-store.ts";
import { computeChanges } from "./changes.ts";
import { type Choices, GROUP_NAMES, parseChoices } from "./choices.ts";
import { summariseConfig } from "./summary.ts";

/** Returns whether every client took its entry. One file that cannot be edited does not stop the others. */
async function installEntries(home: Home, { clients, hook }: Choices): Promise<boolean> {
  let all = true;
  for (const name of clients) {
    try {
      // A client that is new to this installation gets a token of its own. An installed entry keeps the one that it has.
      const tokenName = findClientTokenName(home, name) ?? name;
      const client = findClient(name);
      if (client) await report("ok", name, installEntry(home, client, { tokenName, hook: hook && !!client.hook }));
      else createToken(home, name);
    } catch (error) {
      if (!(error instanceof OwnerError)) throw error;
      await report("failed", name, error.message);
      all = false;
    }
  }
  return all;
}

/** `bun start` builds a checkout. An installed package is built here, as package managers skip install scripts. */
async function buildIfInstalled(): Promise<void> {
  if (!ROOT.includes("/node_modules/") || findFreshBundle()) return;
  try {
    await withProgress("Building the server…", (await import("../../../build/bundle.ts")).buildBundle);
  } catch (error) {
    await report("note", "build", `The server runs from source, and starts more slowly (${getErrorMessage(error)}).`);
  }
}

/** Returns whether the model answered. */
async function showTrial(server: ServerConnection): Promise<boolean> {
  const { text, failed } = await withProgress("Asking the model…", () =>
    withStore((store) => tryAgent(store, server, "main")),
  );
  const advice = "The set-up stands. `openprogram doctor` tries the model again.";
  await report(failed ? "failed" : "ok", "prompt", failed ? `${text}\n${advice}` : `${TRIAL_PROMPT}\n← ${text.trim()}`);
  return !failed;
}

async function showGenericEntry(home: Home): Promise<void> {
  await print(`\n${paint("bold", "The entry for a client")}\n${formatEntry(home, undefined, MASKED_TOKEN)}`);
  await print("Print it with its token:  openprogram mcp config generic --show-token");
  await print("Or have it installed:     openprogram mcp config <client> --install");
  await print(paint("dim", `The clients: ${CLIENT_NAMES}.`));
}

/** Our messages name the command `openprogram`, which a checkout does not put on the PATH. */
const formatAlias = (): string => `alias openprogram=${quoteForShell(getOwnCommand().map(quoteForShell).join(" "))}`;

export const commands: Command[] = [
  defineCommand({
    name: "init",
    summary: "Set up the tokens, the models, the tools and your clients. It is safe to repeat.",
    flags: {
      model: { value: "M", help: "The model that answers prompts, as <provider>/<model>." },
      agent: { value: "NAME=M", repeats: true, help: "A further agent and its model. Repeatable." },
      "base-url": { value: "U", help: "The provider's address. A new provider is taken to be OpenAI-compatible." },
      expose: { value: GROUP_NAMES, repeats: true, help: "Give clients a group of tools. Repeatable." },
      share: { value: "DIR", repeats: true, help: "Let all clients and models read a folder. Repeatable." },
      client: { value: "C", repeats: true, help: `Install the entry in one of ${CLIENT_NAMES}. Repeatable.` },
      try: { help: "Also send the model one prompt, or run the demo if there is no model." },
    },
    async run(_, flags) {
      const home = findHome();
      const before = loadConfig(home);
      let choices = parseChoices(home, before, flags);
      if (isatty(0) && isatty(1)) choices = await (await import("./questions.ts")).askChoices(before, choices);

      const config = editConfig(home, (current) => computeChanges(home, current, choices));
      const made = createToken(home);
      const token = readToken(home);
      const hasModel = config.agents.main?.model !== undefined;
      if (flags.try && !hasModel) await (await import("../demo/tour.ts")).tour();

      await print(`\n${paint("bold", "Your installation")}`);
      await report("ok", "state", `${home.directory}, with ${made ? "a new token" : "the token that it had"}`);
      for (const finding of summariseConfig(before, config, choices)) await report(...finding);

      await buildIfInstalled();
      await using server = await launchServer(buildLaunch(home, token));
      await report("ok", "server", `It starts, and serves ${server.tools.length} tools.`);
      const installed = await installEntries(home, choices);
      const answered = !flags.try || !hasModel || (await showTrial(server));
      if (!Bun.deepEquals(before, config)) await report("note", "config", `It has changed. ${RESTART}`);

      if (choices.clients.length === 0 && !CLIENTS.some(findInstalledEntry))
        await report("note", "client", "None has an entry yet. Run `openprogram init --client <client>`.");
      if (choices.clients.length === 0 || choices.clients.includes("generic")) await showGenericEntry(home);
      if (!Bun.which("openprogram"))
        await print(toPrintable(`\nopenprogram is not on your PATH. To have it in this shell:\n${formatAlias()}`));
      return installed && answered ? 0 : 1;
    },
  }),
];
