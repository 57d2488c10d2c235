import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describeHome } from "../../src/config/home.ts";
import { addNote } from "../../src/memory/notes.ts";
import { openStore } from "../../src/store/database.ts";
import { connect } from "./client.ts";
import { ANSWER } from "./model.ts";

export const PEERS = { "@openai/codex": "0.153.4", "@modelcontextprotocol/server-memory": "2026.8.31" };

const MAIN = join(import.meta.dir, "../../src/main.ts");
export const AGENTS = ["main", "a", "b", "c", "d", "e", "f", "g"];
const PINNED = Array.from({ length: 5 }, (_, at) => `Rule ${at + 1} of the house is to keep each commit small.`);
/** Enough to find git. */
const PATH = "/usr/bin:/bin";
const PROMPT = "What is the answer?";

function checked(text: string, session: string): string {
  if (text !== ANSWER) throw new Error(`A turn answered "${text}".`);
  return session;
}

/**
 * The servers to compare, each with a HOME of its own and no other variable that it does not need.
 * Each is a function that starts it. A started server's `turn` takes a session, or none, and returns the session.
 */
export function createServers(folder: string, node: string, modelUrl: string) {
  const modules = join(folder, "node_modules");
  const shared = mkdtempSync(join(folder, "shared-"));
  const freshHome = () => mkdtempSync(join(folder, "home-"));

  /** Set up by the commands that a user would run, and started by the entry that they print. `seed` fills the store. */
  async function openprogram({ settings = {}, seed = (_store) => {}, commands = [], cwd = undefined } = {}) {
    const HOME = freshHome();
    const cli = (...words) => Bun.$`${process.execPath} ${MAIN} ${words}`.env({ HOME }).cwd(HOME).quiet();
    const agents = AGENTS.slice(1).flatMap((name) => ["--agent", `${name}=local/instant`]);
    await cli(
      "init",
      "--model",
      "local/instant",
      "--base-url",
      modelUrl,
      "--share",
      shared,
      "--expose",
      "all",
      ...agents,
    );
    for (const [key, value] of Object.entries(settings)) await cli("config", "set", key, String(value));
    const entry = await cli("mcp", "config", "generic", "--show-token").json();
    const store = await openStore(describeHome(join(HOME, ".openprogram-mcp")));
    await store
      .write(() => [seed(store), PINNED.map((text) => addNote(store, { text, author: "owner", trusted: true }))])
      .finally(store.close);
    for (const words of commands) await cli(...words);

    return async () => {
      const server = await connect({ ...entry, env: { HOME, PATH, ...entry.env }, cwd: cwd ?? HOME });
      const json = async (name, args) => JSON.parse((await server.call(name, args)).content[0].text);
      const run = (name, args) => json("tool_call", { name, arguments: args });
      return {
        ...server,
        json,
        database: join(HOME, ".openprogram-mcp/openprogram.db"),
        async brief() {
          const words = [...entry.args.slice(0, entry.args.indexOf("mcp")), "memory", "brief"];
          const text = await Bun.spawn([entry.command, ...words], { env: { HOME }, cwd: HOME }).stdout.text();
          if (!text.includes(PINNED[0])) throw new Error(`The brief was "${text}".`);
        },
        async turn(session_id?: string) {
          const answer = await json("prompt_send", { prompt: PROMPT, session_id });
          return checked(answer.text, answer.session_id);
        },
        search: (query: string) => run("memory_search", { query }),
        searchSessions: async (query: string) => (await run("session_search", { query })).hits,
        async ask(agentCount: number, files?: string[]) {
          const { answers } = await run("agent_ask", { prompt: PROMPT, agents: AGENTS.slice(0, agentCount), files });
          for (const answer of answers) checked(answer.text, answer.session_id);
        },
      };
    };
  }

  function codex(cwd?: string) {
    const HOME = freshHome();
    mkdirSync(join(HOME, ".codex"));
    writeFileSync(
      join(HOME, ".codex/config.toml"),
      `model = "instant"
      model_provider = "local"
      check_for_update_on_startup = false
      analytics.enabled = false
      feedback.enabled = false
      model_providers.local = { name = "local", base_url = "${modelUrl}", wire_api = "responses" }`,
    );
    const [native] = new Bun.Glob("@openai/codex-*/vendor/*/bin/codex").scanSync({ cwd: modules, absolute: true });

    return async () => {
      const server = await connect({ command: native, args: ["mcp-server"], env: { HOME, PATH }, cwd: cwd ?? HOME });
      return {
        ...server,
        async turn(threadId?: string) {
          const result = await server.call(threadId ? "codex-reply" : "codex", { prompt: PROMPT, threadId });
          return checked(result.structuredContent.content, result.structuredContent.threadId);
        },
      };
    };
  }

  function serverMemory(notes: string[]) {
    const HOME = freshHome();
    const env = { HOME, MEMORY_FILE_PATH: join(HOME, "memory.jsonl") };
    const entity = (text, at) => ({ type: "entity", name: `note_${at}`, entityType: "note", observations: [text] });
    writeFileSync(env.MEMORY_FILE_PATH, notes.map((text, at) => JSON.stringify(entity(text, at))).join("\n"));
    const args = [join(modules, "@modelcontextprotocol/server-memory/dist/index.js")];

    return async () => {
      const server = await connect({ command: node, args, env, cwd: HOME });
      const search = async (query) => (await server.call("search_nodes", { query })).structuredContent.entities;
      return { ...server, search };
    };
  }

  return { shared, openprogram, codex, serverMemory };
}
