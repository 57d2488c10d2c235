// What each real client is made to do. A scenario's `calls` yields each call, and is resumed with the result's text.
import assert from "node:assert/strict";
import { join } from "node:path";
import { findClient } from "../../src/clients/catalogue.ts";
import { say } from "../support/model.ts";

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
    name: "collects an answer that takes twice as long as its timeout",
    only: "codex",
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
    only: "codex",
    init: ["--expose", "memory"],
    *calls() {
      assert.equal(parse(yield runTool("memory_append", { text: NOTE })).duplicate, false);
      assert.match(yield ["prompt_send", { prompt: QUESTION }], /approval/);
    },
  },
  {
    name: "needs approval for tool_call once agent_ask is exposed",
    only: "codex",
    init: ["--expose", "memory", "--expose", "agents"],
    *calls() {
      assert.match(yield runTool("memory_search", { query: "invoices" }), /approval/);
    },
  },
];
