import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { reject, say, stall } from "../support/model.ts";
import { ownerOf } from "../support/owner.ts";
import { createRepository, writeFiles } from "../support/repository.ts";
import { createSite, OPENPROGRAM } from "../support/site.ts";

const AGENTS = { main: { model: "local/test" }, ada: { model: "local/ada" }, bo: { model: "local/bo" } };
const BOTH = ["--agent", "ada", "--agent", "bo"];

function createReviewSite() {
  const site = createSite({ expose: ["agent_ask", "git_diff"] });
  const project = join(site.root, "shop");
  createRepository(project, {
    "app/[id]/page.ts": "const marzipan = 1;\n",
    "app/[id]/deep/rules.md": "Keep it cold.\n",
  });
  site.configure({ agents: AGENTS, shared_dirs: [project] });
  function start(args: string[], options = {}) {
    const cwd = join(project, "app/[id]");
    return Bun.spawn([...OPENPROGRAM, "ask", ...args], { cwd, env: site.env, stderr: "pipe", ...options });
  }
  async function ask(args: string[], input = "") {
    const child = start(args, { stdin: Buffer.from(input) });
    const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    return { stdout, stderr, code };
  }
  return Object.assign(site, { project, start, ask });
}

test.concurrent("a failure of the server's own is shown as a sentence, with the log that it refers to", async () => {
  await using site = createReviewSite();
  await site.audit();
  using database = new Database(site.home.database);
  database.run("DROP TABLE audit");
  const { code, stderr } = await site.ask(["hello"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^Error: [^{]*details.*no such table/s)]);
});

test.concurrent("a session's diff can be asked for from outside its repository", async () => {
  await using site = createReviewSite();
  writeFiles(site.project, { "app/[id]/page.ts": "const praline = 2;\n" });
  const [{ session_id }] = JSON.parse((await site.ask(["--json", "hello"])).stdout).answers;
  expect((await site.cli("ask", "--session", session_id, "--diff", "HEAD", "And now?")).code).toBe(0);
  expect(site.model.requests[1].messages.at(-1).content).toContain("+const praline");
});

test.concurrent("a review gets the diff, stdin and files of the working directory, and says what was left out", async () => {
  await using site = createReviewSite();
  writeFiles(site.project, {
    "app/[id]/page.ts": "const praline = 2;\n",
    "app/[id]/deep/a.min.js": "x",
    "app/[id]/deep/.env": "",
  });
  site.model.script(say("Ship\x1b[2J it."));
  const flags = ["--diff", "HEAD", "--file", "*.md", "--file", "deep"];
  const { code, stdout, stderr } = await site.ask([...flags, "Explain", "-", "briefly"], "an error\n");
  expect([code, stderr]).toEqual([0, expect.stringMatching(/Skipped .*a\.min\.js.*Held back \d/s)]);
  expect(stdout).toMatch(/^main {2}local\/test {2}mcp_\w+\nShip\ufffd\[2J it\.\n11 tokens in, 5 out\n$/);
  expect(site.model.requests[0].messages.at(-1).content).toMatch(/\+const praline.*cold.*Explain an error briefly$/s);
});

test.concurrent("one failed answer makes it exit 1, and the other is printed", async () => {
  await using site = createReviewSite();
  site.model.otherwise = (request) => (request.model === "bo" ? reject(401) : say("Ship it."))(request);
  const { code, stdout } = await site.ask([...BOTH, "--json", "Well?"]);
  expect(code).toBe(1);
  expect(JSON.parse(stdout).answers).toMatchObject([{ text: "Ship it." }, { agent: "bo", failed: true }]);
});

test.concurrent("a terminal shows who is still working, and Ctrl-C cancels that turn", async () => {
  await using site = createReviewSite();
  site.model.otherwise = (request) => (request.model === "bo" ? stall("Hm") : say("Ship it."))(request);
  const waiting = Promise.withResolvers();
  let screen = "";
  function data(_, bytes) {
    screen += Buffer.from(bytes);
    if (screen.includes("Waiting for bo…")) waiting.resolve();
  }
  const child = site.start([...BOTH, "Well?"], { stderr: undefined, terminal: { cols: 120, rows: 40, data } });
  await Promise.all([waiting.promise, site.model.request(1)]);
  child.kill("SIGINT");
  expect(await child.exited).toBe(130);
  child.terminal.close();
  await site.model.requests.find(({ model }) => model === "bo").closed;
  expect(await site.audit("mcp.request.cancelled")).toHaveLength(1);
});

test.each(["", " ", "--compare --session a hi", "--agent ada --session a hi", "--file= hi"])(
  "`ask %s` is wrong usage",
  async (line) => {
    await using site = createSite();
    await ownerOf(site).fails(2, "ask", ...(line ? line.split(" ") : []));
  },
);

test("an unknown session or agent, a huge prompt, no repository and no set-up are each named with the fix", async () => {
  await using site = createSite({ expose: ["agent_ask"] });
  expect(await ownerOf(site).fails(1, "ask", "--session", "mcp_0", "hi")).toContain("sessions list");
  expect(await ownerOf(site).fails(1, "ask", "x".repeat(2 ** 24))).toContain("16 MiB");
  expect(await ownerOf(site).fails(1, "ask", "--agent", "ada", "hi")).toContain("have a model: main");
  expect(await ownerOf(site).fails(1, "ask", "--diff", "main", "hi")).toContain("git repository");
  rmSync(site.home.directory, { recursive: true });
  expect(await ownerOf(site).fails(1, "ask", "hi")).toContain("openprogram init");
});
