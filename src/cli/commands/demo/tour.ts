import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { getErrorMessage } from "../../../base/errors.ts";
import { writePrivateFile } from "../../../base/files.ts";
import type { JsonObject } from "../../../base/json.ts";
import { toPrintable } from "../../../base/log.ts";
import { buildLaunch } from "../../../clients/entry.ts";
import { type Launch, launchServer, type ServerConnection } from "../../../clients/launch.ts";
import { describeHome, type Home } from "../../../config/home.ts";
import { writePage } from "../../../inspect/page.ts";
import type { Answer } from "../../../mcp/tools/prompt-send.ts";
import { createToken } from "../../../policy/tokens.ts";
import { readAudit } from "../../../store/audit.ts";
import { openStore, type Store } from "../../../store/database.ts";
import { TOOL_GROUPS } from "../../../tools/tool-groups.ts";
import { formatTable, paint, print } from "../../output.ts";
import { SCRIPTED_MODEL } from "./model.ts";

const CONFIG = {
  // Nothing can listen on port 0, so without the script this config reaches no model at all.
  providers: { scripted: { type: "openai-compatible", base_url: "http://127.0.0.1:0/v1" } },
  agents: { main: { model: "scripted/demo" } },
  mcp_server: { exposed_tools: [...TOOL_GROUPS.memory, "deploy"] },
};

const DEPLOY_TOOL = `export default { name: "deploy", capability: "reply", readOnly: false, execute: () => "Deployed." };`;

const heading = (text: string): Promise<void> => print(`\n${paint("bold", text)}`);
const sent = (tool: string, text = ""): Promise<void> =>
  print(`  → ${paint("cyan", tool.padEnd(13))}  ${toPrintable(text)}`.trimEnd());
const received = (text: string): Promise<void> => print(`  ← ${toPrintable(text)}`);

function prepare(home: Home): Launch {
  writePrivateFile(home.config, JSON.stringify(CONFIG));
  writePrivateFile(join(home.tools, "deploy.js"), DEPLOY_TOOL);
  writePrivateFile(join(home.tools, "scripted-model.js"), SCRIPTED_MODEL);
  return buildLaunch(home, createToken(home) as string);
}

async function ask(server: ServerConnection, prompt: string, session_id?: string): Promise<string> {
  await sent("prompt_send", prompt);
  const answer = await server.call<Answer>("prompt_send", { prompt, session_id });
  if (answer.failed) throw new Error(`a turn of the demo failed: ${answer.text}`);
  await received(answer.text);
  return answer.session_id;
}

async function show(server: ServerConnection, tool: string, args: JsonObject, gist: string): Promise<void> {
  await sent(tool, gist);
  await received(JSON.stringify(await server.call(tool, args)));
}

async function cancelMidway(server: ServerConnection, session_id: string): Promise<void> {
  const prompt = "Tell me a long story.";
  await sent("prompt_send", prompt);
  const streamed = Promise.withResolvers<string>();
  const onprogress = ({ message = "" }): void => {
    if (!message.startsWith("session ")) streamed.resolve(message);
  };
  const ending = server
    .call("prompt_send", { prompt, session_id }, { onprogress })
    .then(JSON.stringify, getErrorMessage);
  await received(`${await Promise.race([streamed.promise, ending])}… (progress)`);
  await sent("prompt_cancel");
  const { cancelled } = await server.call<{ cancelled: boolean }>("prompt_cancel", { session_id });
  await received(`cancelled: ${cancelled}, and the prompt ends with "${await ending}"`);
}

async function converse(launch: Launch): Promise<void> {
  await using first = await launchServer(launch);
  await heading("1. A prompt starts a session");
  const session = await ask(first, "Hello, I work on the billing service.");

  await using second = await launchServer(launch);
  await heading("2. A second client, with a server process of its own, continues it");
  await ask(second, "What did I tell you?", session);

  await heading("3. A turn stops the moment it is cancelled");
  await cancelMidway(second, session);

  await heading("4. One client stores a note, and the other's agent finds it");
  const note = { text: "Billing releases go out on Tuesdays." };
  await show(first, "tool_call", { name: "memory_append", arguments: note }, `memory_append: ${note.text}`);
  await ask(second, "When do we release?");

  await heading("5. A tool that needs the owner's approval is refused at once");
  await ask(second, "Deploy it now.");
}

async function showAudit(store: Store): Promise<void> {
  await heading("6. The audit log has all of it, and no prompt or answer");
  const { records } = await store.read(() => readAudit(store));
  const rows = records
    .filter(({ event }) => event !== "turn.started")
    .map(({ event, tool, outcome, reason }) => [event, [tool, outcome, reason].filter(Boolean).join(" ")]);
  await print(formatTable(["EVENT", "DETAIL"], rows).replace(/^/gm, "  "));
}

export async function tour(): Promise<void> {
  const folder = mkdtempSync(resolve(tmpdir(), "openprogram-demo-"));
  const home = describeHome(join(folder, "state"));
  const page = join(folder, "turns.html");
  await print(paint("bold", "A tour of the real server, in a throwaway state directory"));
  await print("The model is scripted: it is no real one, and opens no socket. Everything else is real.");
  try {
    await converse(prepare(home));
    const store = await openStore(home);
    await showAudit(store).finally(store.close);
    await writePage(home, page);
  } finally {
    rmSync(existsSync(page) ? home.directory : folder, { recursive: true, force: true });
  }
  await heading("7. This page replays these turns on the statechart");
  await print(`  ${toPrintable(page)}`);
}
