// What each real client is made to do. A scenario's `calls` yields each call, and is resumed with the result's text.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { findClient } from "../../src/clients/catalogue.ts";
import { say } from "../support/model.ts";
import { createRepository, git, writeFiles } from "../support/repository.ts";

const QUESTION = "Which river is longest?";
const NOTE = "Invoices are rounded to whole cents.";
const CODE = "export const total = (prices) => prices.reduce(add);";

/** This is more than any client passes on, so the server must cut it first or the JSON would break. */
const LONG_ANSWER = `The Nile.${Array.from({ length: 12_000 }, (_, at) => ` "${at}"\n`).join("")} That is all.`;

/** Finds our one line of JSON in whatever the client has put around it. */
function parse(result: string) {
  const line = result.split("\n").find((line) => /^[[{]/.test(line));
  try {
    return JSON.parse(line);
  } catch {
    assert.fail(`The result is not whole JSON: ${result.slice(0, 500)} … ${result.slice(-300)}`);
  }
}

const runTool = (name: string, args: object) => ["tool_call", { name, arguments: args }];

async function editCodexEntry(site, edit: (text: string) => string) {
  const file = Bun.file(join(site.root, ".codex/config.toml"));
  await file.write(edit(await file.text()));
}

/** `codex exec` has nobody to ask, so it runs a tool that is destructive or open-world only with this. */
const approveInCodex = (site, ...tools: string[]) =>
  editCodexEntry(site, (text) =>
    tools.reduce((all, tool) => `${all}\n[mcp_servers.openprogram.tools.${tool}]\napproval_mode = "approve"\n`, text),
  );

/** Records the owner's trust in the one installed hook, as Codex's `/hooks` does. Codex itself names its key and hash. */
async function trustHookInCodex(site, modules: string) {
  const env = { HOME: site.root, PATH: `${dirname(Bun.which("node"))}:/usr/bin:/bin` };
  const codex = Bun.spawn([join(modules, ".bin/codex"), "app-server"], {
    cwd: site.root,
    env,
    stdin: "pipe",
    stderr: "ignore",
  });
  const send = (request) => codex.stdin.write(`${JSON.stringify(request)}\n`);
  send({ id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } });
  send({ id: 2, method: "hooks/list", params: {} });
  let output = "";
  for await (const text of codex.stdout.pipeThrough(new TextDecoderStream())) {
    output += text;
    if (output.includes('{"id":2')) codex.stdin.end();
  }
  const [hook] = JSON.parse(/^\{"id":2.*/m.exec(output)[0]).result.data[0].hooks;
  assert.equal(hook.trustStatus, "untrusted", "The installer must leave trusting the hook to the owner.");
  await editCodexEntry(site, (text) => `${text}\n[hooks.state."${hook.key}"]\ntrusted_hash = "${hook.currentHash}"\n`);
}

async function installHook(site, outsider: string, modules: string) {
  await site.cli("memory", "add", "--scope", "project", NOTE);
  await site.cli("memory", "add", "--scope", "elsewhere", "Invoices are sent by post.");
  assert.equal((await site.cli("mcp", "config", outsider, "--install", "--hook")).code, 0);
  if (outsider === "codex") await trustHookInCodex(site, modules);
}

export const SCENARIOS = [
  {
    name: "calls all six tools, searches the memory and asks two agents about a file",
    init: ["--agent", "critic=local/critic", "--expose", "memory", "--expose", "agents", "--share", "project"],
    async prepare(site, outsider: string) {
      await Bun.write(join(site.root, "project/total.ts"), CODE);
      await site.cli("memory", "add", "--scope", "project", NOTE);
      await site.cli("memory", "add", "--scope", "elsewhere", "Invoices are sent by post.");
      site.model.script(say(LONG_ANSWER));
      site.model.otherwise = (request) =>
        say(`${request.model} ${JSON.stringify(request.messages).includes(CODE) ? "read it" : "saw no file"}`)(request);
      if (outsider === "codex") await approveInCodex(site, "prompt_send", "tool_call");
    },
    *calls(client: string) {
      const answer = parse(yield ["prompt_send", { prompt: QUESTION }]);
      const { session_id } = answer;
      assert.match(answer.text, /^The Nile\..*That is all\.$/s);
      const limit = findClient(client).profile.resultBytes ?? LONG_ANSWER.length;
      assert.ok(JSON.stringify(answer).length > limit - 100, "The client cut the answer further.");

      assert.equal(parse(yield ["sessions_list", {}])[0].id, session_id);
      assert.equal(parse(yield ["session_get", { session_id }]).at(-1).id, answer.assistant_msg_id);
      assert.deepEqual(parse(yield ["prompt_cancel", { session_id }]), { session_id, cancelled: false });
      assert.ok(parse(yield ["tools_list", {}]).some(({ name }) => name === "agent_ask"));

      // The other project's note and the relative path show that the server found the client's repository.
      const notes = parse(yield runTool("memory_search", { query: "invoices" }));
      assert.deepEqual(
        notes.map(({ text }) => text),
        [NOTE],
      );
      const review = { prompt: "Review it.", agents: ["main", "critic"], files: ["total.ts"] };
      const { answers } = parse(yield runTool("agent_ask", review));
      assert.deepEqual(
        answers.map(({ text }) => text),
        ["test read it", "critic read it"],
      );
    },
  },
  {
    // No tool is exposed, so the note cannot have come with the server's instructions.
    name: "gets the project's pinned note from the hook, with no tool call",
    only: ["codex", "gemini"],
    prepare: installHook,
    *calls() {},
    verify(_, requests) {
      assert.ok(JSON.stringify(requests).includes(NOTE), "The client's model was not sent the note.");
      assert.ok(!JSON.stringify(requests).includes("sent by post"));
    },
  },
  {
    name: "starts its session though the hook fails",
    only: ["codex", "gemini"],
    async prepare(site, outsider: string, modules: string) {
      await installHook(site, outsider, modules);
      await Bun.write(site.home.database, "This is no database. ".repeat(100));
    },
    *calls() {},
    verify(site, requests, output) {
      assert.ok(output.includes("Done.") && !JSON.stringify(requests).includes(NOTE), output);
      for (const suffix of ["", "-wal", "-shm"]) rmSync(site.home.database + suffix, { force: true });
    },
  },
  {
    name: "has a change in a linked worktree reviewed",
    only: ["codex", "gemini"],
    init: ["--expose", "all", "--share", "project"],
    folder: "worktree",
    async prepare(site, outsider: string) {
      rmSync(join(site.root, "project/.git"), { recursive: true });
      const [project, worktree] = ["project", "worktree"].map((name) => join(site.root, name));
      createRepository(project, { "total.ts": `assertPositive(prices);\n${CODE}\n` });
      git(project, "worktree", "add", "-b", "fix", worktree);
      writeFiles(worktree, { "total.ts": `${CODE}\n` });
      writeFiles(project, { "other.ts": "The main checkout has a change of its own.\n" });
      site.model.script(say("It drops a guard."));
      if (outsider === "codex") await approveInCodex(site, "tool_call");
    },
    *calls() {
      const { answers } = parse(yield runTool("agent_ask", { prompt: "Review my branch.", diff: "trunk" }));
      assert.equal(answers[0].text, "It drops a guard.");
    },
    verify(site) {
      const sent = site.model.requests[0].messages.map(({ content }) => content).join("\n");
      assert.match(sent, /\/worktree.*\bfix\b.*^-assertPositive\(prices\);$.*Review my branch\.$/ms);
      assert.ok(!sent.includes("other.ts"));
    },
  },
  {
    name: "collects an answer that takes twice as long as its timeout",
    only: ["codex"],
    async prepare(site) {
      site.model.script((request) => Bun.sleep(8000).then(() => say("The Nile.")(request)));
      await approveInCodex(site, "prompt_send");
      await editCodexEntry(site, (text) =>
        text.replace(/tool_timeout_sec = \d+/, "tool_timeout_sec = 4").replace('"serve"', '$&, "--wait-seconds", "2"'),
      );
    },
    *calls() {
      const { pending, session_id } = parse(yield ["prompt_send", { prompt: QUESTION }]);
      assert.equal(pending, true);
      let last: { id: string; content: string };
      do last = parse(yield ["session_get", { session_id }]).at(-1);
      while (last.id === "pending");
      assert.equal(last.content, "The Nile.");
    },
  },
  {
    name: "runs tool_call without approval while only the memory is exposed",
    only: ["codex"],
    init: ["--expose", "memory"],
    *calls() {
      assert.equal(parse(yield runTool("memory_append", { text: NOTE })).duplicate, false);
      assert.match(yield ["prompt_send", { prompt: QUESTION }], /approval/);
    },
  },
  {
    name: "needs approval for tool_call once agent_ask is exposed",
    only: ["codex"],
    init: ["--expose", "memory", "--expose", "agents"],
    *calls() {
      assert.match(yield runTool("memory_search", { query: "invoices" }), /approval/);
    },
  },
];
