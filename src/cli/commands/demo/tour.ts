import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { getErrorMessage } from "../../../base/errors.ts";
import { writePrivateFile } from "../../../base/files.ts";
import { toPrintable } from "../../../base/log.ts";
import type { Launch } from "../../../clients/catalogue.ts";
import { buildLaunch } from "../../../clients/entry.ts";
import { launchServer, type ServerConnection } from "../../../clients/launch.ts";
import { describeHome, type Home } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import { writePage } from "../../../inspect/page.ts";
import type { Answer } from "../../../mcp/tools/prompt-send.ts";
import { explainWordsOnly } from "../../../memory/search-process.ts";
import { createToken } from "../../../policy/tokens.ts";
import { readAudit } from "../../../store/audit.ts";
import { openStore, type Store } from "../../../store/database.ts";
import { TOOL_GROUPS } from "../../../tools/tool-groups.ts";
import { type Command, defineCommand } from "../../command.ts";
import { formatTable, paint, print } from "../../output.ts";
import { SCRIPTED_MODEL } from "./model.ts";

const CONFIG = {
  // Nothing can listen on port 0, so without the script this config reaches no model at all.
  providers: { scripted: { type: "openai-compatible", base_url: "http://127.0.0.1:0/v1" } },
  agents: {
    main: { model: "scripted/demo" },
    logic: { model: "scripted/logic" },
    security: { model: "scripted/security" },
  },
  mcp_server: { exposed_tools: [...TOOL_GROUPS.memory, "agent_ask", "git_diff", "deploy"] },
};

const COMMITTED_SOURCE = `export function listItems(db, customer) {
  if (!customer) throw new Error("Sign in first.");
  return db.query("SELECT * FROM items WHERE customer = ?").all(customer);
}\n`;

const CHANGED_SOURCE = `export function listItems(db, customer) {
  return db.query(\`SELECT * FROM items WHERE customer = '\${customer}'\`).all();
}\n`;

const DEPLOY_TOOL = `export default { name: "deploy", capability: "reply", readOnly: false, execute: () => "Deployed." };`;

const heading = (text: string): Promise<void> => print(`\n${paint("bold", text)}`);
const sent = (tool: string, text = ""): Promise<void> =>
  print(`  → ${paint("cyan", tool.padEnd(13))}  ${toPrintable(text)}`.trimEnd());
const received = (text: string): Promise<void> => print(`  ← ${toPrintable(text)}`);

function prepare(home: Home, project: string): Launch {
  writePrivateFile(home.config, JSON.stringify({ ...CONFIG, shared_dirs: [project] }));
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

/** Commits a file and then changes it. Returns the diff, or nothing if git does not work here. */
async function makeChange(project: string): Promise<string | undefined> {
  // None of the owner's git settings or variables may apply, as they could sign, run hooks or name another repository.
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]): Promise<string | undefined> =>
    Bun.$`git -c user.name=demo -c user.email=demo@example.com ${args}`
      .cwd(project)
      .env(env)
      .text()
      .catch(() => undefined);
  writePrivateFile(join(project, "invoice.js"), COMMITTED_SOURCE);
  for (const args of [["init"], ["add", "."], ["commit", "--message=List a customer's items"]]) await git(...args);
  writePrivateFile(join(project, "invoice.js"), CHANGED_SOURCE);
  return git("diff", "HEAD");
}

async function reviewChange(server: ServerConnection, project: string, diff: string | undefined): Promise<void> {
  const shown = diff?.slice(diff.indexOf("--- ")) ?? `Without git they get the file alone:\n${CHANGED_SOURCE}`;
  await print(paint("dim", shown.trimEnd().replace(/^/gm, "  ")));
  const subject = diff ? { diff: "HEAD" } : { files: ["invoice.js"] };
  const args = { prompt: "Review this.", agents: ["logic", "security"], ...subject };
  await sent("agent_ask", JSON.stringify(args));
  const call = { name: "agent_ask", arguments: { ...args, project } };
  const { answers } = await server.call<{ answers: (Answer & { agent: string })[] }>("tool_call", call);
  for (const { agent, text } of answers) await received(`${agent}: ${text}`);
}

async function appendNote(server: ServerConnection, text: string, replaces?: string): Promise<string> {
  await sent("memory_append", replaces ? `${text} (replaces ${replaces})` : text);
  const args = { text, replaces: replaces && [replaces] };
  const { id } = await server.call<{ id: string }>("tool_call", { name: "memory_append", arguments: args });
  await received(`stored as ${id}`);
  return id;
}

/** Returns a question that shares no word with the note, unless this installation searches by words alone. */
async function chooseQuestion(home: Home): Promise<string> {
  const reason = explainWordsOnly(loadConfig(home));
  if (!reason) return "When do we ship invoicing updates?";
  await print(paint("dim", `  Search is by words here, because ${reason}`));
  return "When do we release?";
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

async function converse(home: Home, project: string): Promise<void> {
  const diff = await makeChange(project);
  const launch = prepare(home, project);
  await using first = await launchServer(launch);
  await heading("1. Two agents review a change at once");
  await reviewChange(first, project, diff);

  await heading("2. One client starts a session, and a second one, with a server of its own, continues it");
  const session = await ask(first, "Hello, I work on the billing service.");
  await using second = await launchServer(launch);
  await ask(second, "What did I tell you?", session);

  await heading("3. A turn stops the moment it is cancelled");
  await cancelMidway(second, session);

  await heading("4. One client stores and corrects a note, and the other's agent finds it");
  const outdated = await appendNote(first, "Billing releases go out on Tuesdays.");
  await appendNote(first, "Billing releases go out on Thursdays.", outdated);
  await ask(second, await chooseQuestion(home));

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
  const work = join(folder, "work");
  const home = describeHome(join(work, "state"));
  const page = join(folder, "turns.html");
  await print(paint("bold", "A tour of the real server, in a throwaway state directory"));
  await print("The models are scripted, and open no socket. Everything else is real.");
  try {
    await converse(home, join(work, "billing"));
    const store = await openStore(home);
    await showAudit(store).finally(store.close);
    await writePage(home, page);
  } finally {
    rmSync(existsSync(page) ? work : folder, { recursive: true, force: true });
  }
  await heading("7. This page replays these turns on the statechart");
  await print(`  ${toPrintable(page)}`);
}

export const commands: Command[] = [
  defineCommand({
    name: "demo",
    summary: "Tour the real server with a scripted model, in a throwaway state directory.",
    run: tour,
  }),
];
