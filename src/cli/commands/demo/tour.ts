import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { getErrorMessage } from "../../../base/errors.ts";
import { writePrivateFile } from "../../../base/files.ts";
import { toPrintable } from "../../../base/log.ts";
import { buildLaunch } from "../../../clients/entry.ts";
import { launchServer, type ServerConnection } from "../../../clients/launch.ts";
import { describeHome, type Home } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import { writePage } from "../../../inspect/page.ts";
import type { Answer } from "../../../mcp/tools/prompts.ts";
import { explainWordsOnly } from "../../../memory/search-process.ts";
import { createToken } from "../../../policy/tokens.ts";
import { readAudit } from "../../../store/audit.ts";
import { openStore, type Store } from "../../../store/database.ts";
import { TOOL_GROUPS } from "../../../tools/tool.ts";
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
const showRequest = (tool: string, text = ""): Promise<void> =>
  print(`  → ${paint("cyan", tool.padEnd(13))}  ${toPrintable(text)}`.trimEnd());
const showResponse = (text: string): Promise<void> => print(`  ← ${toPrintable(text)}`);

async function ask(server: ServerConnection, prompt: string, session_id?: string): Promise<string> {
  await showRequest("prompt_send", prompt);
  const answer = await server.call<Answer>("prompt_send", { prompt, session_id });
  if (answer.failed) throw new Error(`a turn of the demo failed: ${answer.text}`);
  await showResponse(answer.text);
  return answer.session_id;
}

async function runTool<Result>(server: ServerConnection, name: string, args: object): Promise<Result> {
  await showRequest(name, JSON.stringify(args));
  return server.call("tool_call", { name, arguments: args });
}

/** Commits a file and then changes it. Returns the diff, which is empty where git does not work. */
async function makeChange(project: string): Promise<string> {
  // None of the owner's git settings or variables may apply, as they could sign, run hooks or name another repository.
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]): Promise<string> =>
    Bun.$`git -c user.name=demo -c user.email=demo@example.com ${args}`.cwd(project).env(env).nothrow().text();
  writePrivateFile(join(project, "invoice.js"), COMMITTED_SOURCE);
  for (const args of [["init"], ["add", "."], ["commit", "--message=List a customer's items"]]) await git(...args);
  writePrivateFile(join(project, "invoice.js"), CHANGED_SOURCE);
  return (await git("diff", "HEAD")).replace(/^.*?(?=^---)/ms, "");
}

async function reviewChange(server: ServerConnection, project: string, diff: string): Promise<void> {
  const shown = diff || `Without git they get the file alone:\n${CHANGED_SOURCE}`;
  await print(paint("dim", shown.trimEnd().replace(/^/gm, "  ")));
  const subject = diff ? { diff: "HEAD" } : { files: [join(project, "invoice.js")] };
  const args = { prompt: "Review this.", agents: ["logic", "security"], ...subject };
  const { answers } = await runTool<{ answers: (Answer & { agent: string })[] }>(server, "agent_ask", args);
  for (const { agent, text } of answers) await showResponse(`${agent}: ${text}`);
}

async function appendNote(server: ServerConnection, text: string, replaces?: string[]): Promise<string> {
  const { id } = await runTool<{ id: string }>(server, "memory_append", { text, replaces });
  await showResponse(`stored as ${id}`);
  return id;
}

async function cancelMidway(server: ServerConnection, session_id: string): Promise<void> {
  const prompt = "Tell me a long story.";
  await showRequest("prompt_send", prompt);
  const streamed = Promise.withResolvers<string>();
  const onprogress = ({ message = "" }): unknown => message.startsWith("session ") || streamed.resolve(message);
  const call = server.call("prompt_send", { prompt, session_id }, { onprogress });
  const ending = call.then(JSON.stringify, getErrorMessage);
  await showResponse(`${await Promise.race([streamed.promise, ending])}… (progress)`);
  await showRequest("prompt_cancel");
  const { cancelled } = await server.call<{ cancelled: boolean }>("prompt_cancel", { session_id });
  await showResponse(`cancelled: ${cancelled}, and the prompt ends with "${await ending}"`);
}

async function converse(home: Home, project: string): Promise<void> {
  const diff = await makeChange(project);
  writePrivateFile(home.config, JSON.stringify({ ...CONFIG, shared_dirs: [project] }));
  writePrivateFile(join(home.tools, "deploy.js"), DEPLOY_TOOL);
  writePrivateFile(join(home.tools, "scripted-model.js"), SCRIPTED_MODEL);
  const launch = buildLaunch(home, createToken(home) as string);
  await using first = await launchServer(launch, project);
  await heading("1. Two agents review a change at once");
  await reviewChange(first, project, diff);

  await heading("2. One client starts a session, and a second one, with a server of its own, continues it");
  const session = await ask(first, "Hello, I work on the billing service.");
  await using second = await launchServer(launch, project);
  await ask(second, "What did I tell you?", session);

  await heading("3. A turn stops the moment it is cancelled");
  await cancelMidway(second, session);

  await heading("4. One client stores and corrects a note, and the other's agent finds it");
  const outdated = await appendNote(first, "Billing releases go out on Tuesdays.");
  await appendNote(first, "Billing releases go out on Thursdays.", [outdated]);
  // The question shares no word with the note, unless this installation searches by words alone.
  await ask(second, explainWordsOnly(loadConfig(home)) ? "When do we release?" : "When do we ship invoicing updates?");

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
