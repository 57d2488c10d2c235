// bun run soak [--servers N] [--turns N] [--kills N] [--interleavings N] [--seconds N]
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createToken } from "../../src/policy/tokens.ts";
import { call, say } from "../support/model.ts";
import { textOf } from "../support/peer.ts";
import { createSite, tool } from "../support/site.ts";
import { startServer } from "./server.ts";
import { findLost, verify } from "./verify.ts";

const DEFAULTS = { servers: 8, turns: 10_000, kills: 200, interleavings: 20_000, seconds: 900 };
/** These are never killed, so that their memory can be watched. */
const SURVIVORS = 2;
const MAX_GROWTH = 1.2;
const BACKUP_EVERY_MS = 10_000;
/** After waiting this long for the store's lock, a cancel is answered with its record still queued. */
const CANCEL_LOCK_WAIT_MS = 1000;

const options = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, { type: "string" }]));
const { values } = parseArgs({ options });
const goal = Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, Number(values[name] ?? value)]));
if (!Object.values(goal).every(Number.isSafeInteger)) throw new Error("Each flag takes a whole number.");
if (goal.servers <= SURVIVORS)
  throw new Error(`--servers takes more than ${SURVIVORS}, as that many are never killed.`);

const random = (below: number) => Math.floor(Math.random() * below);
const parsePayload = (frame) => frame?.result && JSON.parse(textOf(frame.result));
const ps = (...args: string[]) => Bun.$`ps ${args}`.nothrow().text();

/** Notes that it ran, and leaves a process behind that bears its server's id. */
const mark = tool(`
  require("node:fs").appendFileSync(args.file, args.prompt + "\\n");
  ctx.spawn(["sleep", "30." + process.pid]);
  await Bun.sleep(20);
  return "marked";`);

// The window is small, so that sessions outgrow it and are summarised.
const agent = (name: string) => ({
  model: `local/${name}`,
  context_window: 1500,
  max_output_tokens: 200,
  tools: ["mark", "memory_append", "memory_get"],
});
const site = createSite({
  tools: { mark },
  expose: ["memory_append", "memory_get", "agent_ask"],
  config: { agents: { main: agent("main"), second: agent("second") } },
});
const tokens = Array.from({ length: goal.servers }, (_, index) => createToken(site.home, `client-${index}`));
const marks = join(site.root, "marks");
const problems: string[] = [];
const told = { answers: new Map(), cancels: new Map(), notes: new Map(), clients: new Map() };
const count = {
  turns: 0,
  kills: 0,
  "cancels in time": 0,
  "cancels too late": 0,
  "busy sessions": 0,
  "agent_ask calls": 0,
  "pending turns": 0,
  backups: 0,
};
const report = (text: string) => void problems.push(text);
const servers = [];
const orphanChecks = [];
const current = Array(2 * goal.servers).fill(undefined);
/** By prompt: what the client does as the model is about to answer. */
const races = new Map();
const memory: number[][] = [];
let prompts = 0;

const isGoing = () => problems.length === 0 && (count.turns < goal.turns || count.kills < goal.kills);

site.model.otherwise = async (request) => {
  site.model.requests.length = 0;
  const { content } = request.messages.findLast(({ role }) => role === "user");
  const isSummary = !content.startsWith("prompt ");
  if (request.messages.at(-1).role === "user" && !isSummary && random(5) === 0)
    return call(
      ["mark", { file: marks, prompt: `${request.model} ${content}` }],
      ["memory_append", { text: content }],
    )(request);
  // A summary's request does not say whose it is, so it starts the race of every prompt that has not started its own.
  for (const [prompt, race] of races) if (prompt === content || (isSummary && race.hasSession())) race.start();
  await Bun.sleep(random(8));
  return say(isSummary ? "The gist." : `answer to ${content}`)(request);
};

/** Reads a pending turn's ending, as a client does. */
async function collect(server, prompt: string, session_id: string) {
  count["pending turns"]++;
  let rows = [{ id: "pending" }];
  while (rows?.[0].id === "pending") rows = parsePayload(await server.call("session_get", { session_id }).response);
  // If somebody else has prompted the session since, it comes whole.
  const closing = rows?.length === 2 && rows[0].role === "system" && rows[1];
  if (!closing || closing.content.endsWith("[cancelled]")) return;
  if (closing.content === `answer to ${prompt}`) told.answers.set(closing.id, closing.content);
  else report(`${prompt}: collected ${closing.content}`);
}

/**
 * One prompt, mostly in a session that the other processes want too, and now and then to two agents at once.
 * Two in three have a cancel race the answer.
 */
async function takeTurn(server) {
  const prompt = `prompt ${++prompts} ${"filler ".repeat(20)}`;
  const slot = random(current.length);
  const asksTwo = random(10) === 0;
  let session_id = asksTwo || random(40) === 0 ? undefined : current[slot];
  const kind = ["none", "notification", "prompt_cancel"][random(3)];
  let hasSession = false;
  const onProgress = (message) => {
    if (!message.startsWith("session ")) return;
    session_id = message.slice("session ".length);
    hasSession = true;
  };
  const listener = session_id === undefined || random(2) === 0 ? onProgress : undefined;
  const turn = asksTwo
    ? server.call("tool_call", { name: "agent_ask", arguments: { prompt, agents: ["main", "second"] } }, listener)
    : server.call("prompt_send", { prompt, session_id }, listener);
  let cancelling: Promise<{ session_id: string; cancelled: boolean; mayBeQueued: boolean }>;
  const start = () => {
    cancelling ??= Bun.sleep(random(30)).then(async () => {
      if (kind === "notification") server.cancel(turn.id);
      if (kind !== "prompt_cancel" || !session_id) return;
      const sentAt = performance.now();
      const verdict = parsePayload(await server.call("prompt_cancel", { session_id }).response);
      return verdict && { ...verdict, mayBeQueued: performance.now() - sentAt >= CANCEL_LOCK_WAIT_MS };
    });
  };
  races.set(prompt, { start, hasSession: () => hasSession });

  const frame = await turn.response;
  races.delete(prompt);
  const [payload, verdict] = [parsePayload(frame), await cancelling];
  if (payload?.reason_code === "SESSION_BUSY") return void count["busy sessions"]++;
  if (frame || cancelling) count.turns += asksTwo ? 2 : 1;
  if (asksTwo) count["agent_ask calls"]++;
  else current[slot] = session_id;

  const answers = payload?.answers ?? (payload ? [payload] : []);
  const wasStopped = frame?.error?.code === 0;
  if (verdict) {
    count[verdict.cancelled ? "cancels in time" : "cancels too late"]++;
    // A pending turn can be cancelled though its request has a result, and any other turn only if it has none.
    const isPending = answers.some((answer) => answer.pending && answer.session_id === verdict.session_id);
    if (verdict.cancelled !== wasStopped && !isPending) report(`${prompt}: prompt_cancel was wrong`);
    if (verdict.cancelled) told.cancels.set(`${verdict.session_id} ${prompt}`, { ...verdict, server });
  }
  if (frame?.error && !wasStopped) report(`${prompt}: ${JSON.stringify(frame)}`);
  for (const answer of answers) {
    if (answer.pending) await collect(server, prompt, answer.session_id);
    else if (answer.text === `answer to ${prompt}` && answer.failed === false)
      told.answers.set(answer.assistant_msg_id, answer.text);
    else report(`${prompt}: ${JSON.stringify(frame)}`);
  }
}

async function addNote(server, client: string) {
  const text = `note ${++prompts}`;
  const note = parsePayload(await server.call("tool_call", { name: "memory_append", arguments: { text } }).response);
  if (note) told.notes.set(note.id, text);
  if (note) told.clients.set(note.id, client);
}

/** Keeps one server busy, and starts another when it has been killed. */
async function work(index: number) {
  while (isGoing()) {
    // Every other server gives up waiting so soon that many of its turns are pending.
    const flags = index % 2 ? ["--wait-seconds", "0.03"] : [];
    const server = startServer(site, report, { token: tokens[index], flags });
    servers[index] = server;
    while (isGoing() && (await server.ping()))
      await Promise.all([takeTurn(server), random(4) === 0 && addNote(server, `client-${index}`)]);
    if (!server.doomed) server.child.stdin.end();
    const code = await server.exited;
    if (code !== 0 && !server.doomed) report(`a server exited with ${code}`);
    orphanChecks.push(checkOrphans(server));
  }
}

async function checkOrphans({ child }) {
  await Bun.sleep(2000);
  if ((await ps("-A", "-o", "args=")).includes(`sleep 30.${child.pid}\n`))
    report(`the server ${child.pid} left a process behind`);
}

/** Spreads the kills over the turns. A victim may be at any point of its life, its start-up included. */
async function kill() {
  while (isGoing()) {
    await Bun.sleep(random(200));
    const victim = servers[SURVIVORS + random(goal.servers - SURVIVORS)];
    if (victim.doomed || count.kills >= Math.min(1, count.turns / goal.turns) * goal.kills) continue;
    victim.doomed = true;
    victim.child.kill("SIGKILL");
    count.kills++;
  }
}

async function watch() {
  for (await Bun.sleep(1000); isGoing(); await Bun.sleep(1000)) {
    const sizes = await Promise.all(servers.slice(0, SURVIVORS).map(({ child }) => ps("-o", "rss=", "-p", child.pid)));
    memory.push(sizes.map((kib) => Math.round(kib / 1024)));
    if (memory.length % 15 === 0) console.log(`${count.turns} turns, ${count.kills} kills, ${memory.at(-1)} MiB`);
  }
}

/** Each backup must hold all that was acknowledged before it began. */
async function backUp() {
  for (await Bun.sleep(BACKUP_EVERY_MS); isGoing(); await Bun.sleep(BACKUP_EVERY_MS)) {
    const before = { answers: new Map(told.answers), notes: new Map(told.notes) };
    const file = join(site.root, `backup-${++count.backups}.db`);
    const { code, stderr } = await site.cli("backup", file);
    if (code !== 0) return report(`a backup failed: ${stderr}`);
    for (const lost of findLost(file, before)) report(`in ${file}, ${lost}`);
    if (problems.length === 0) rmSync(file);
  }
}

/** The median of each survivor's RSS in a quarter of the run. The first quarter is its warm-up. */
function measureMemory(quarter: number) {
  const samples = memory.slice(((quarter - 1) * memory.length) / 4, (quarter * memory.length) / 4);
  const median = (index: number) => samples.map((sizes) => sizes[index]).sort((a, b) => a - b)[samples.length >> 1];
  return Array.from({ length: SURVIVORS }, (_, index) => median(index));
}

setTimeout(() => {
  for (const { child } of servers) child.kill("SIGKILL");
  console.log(`FAILED: not done after ${goal.seconds} seconds. The state is in ${site.root}.`, count, problems);
  process.exit(1);
}, goal.seconds * 1000).unref();

const machine = Bun.spawn([process.execPath, "test", "--timeout", `${goal.seconds}000`, "interleavings"], {
  cwd: join(import.meta.dir, "../.."),
  env: { ...process.env, INTERLEAVINGS: String(goal.interleavings) },
  timeout: goal.seconds * 1000,
});
if ((await machine.exited) !== 0) report("an interleaving broke a promise");

writeFileSync(marks, "");
await Promise.all([...Array.from({ length: goal.servers }, (_, index) => work(index)), kill(), watch(), backUp()]);

// A dead process's turn is closed by whoever meets it.
const reader = startServer(site, report);
servers.push(reader);
for (const { id } of await site.withStore((store) => store.all("SELECT id FROM sessions")))
  await reader.call("session_get", { session_id: id }).response;
for (const [id, client] of [...told.clients].slice(-200)) {
  const note = parsePayload(await reader.call("tool_call", { name: "memory_get", arguments: { id } }).response);
  if (note.client !== client) report(`${id} is by ${note.client}, not ${client}`);
}
reader.child.stdin.end();
await Promise.all([reader.exited, ...orphanChecks]);

const stored = verify(site.home.database, told);
const ran = readFileSync(marks, "utf8").split("\n").slice(0, -1);
const [early, late] = [measureMemory(2), measureMemory(4)];
problems.push(...stored.problems);
if (new Set(ran).size < ran.length) report("a tool ran twice");
if (late.some((size, index) => size > early[index] * MAX_GROWTH)) report("memory grew");

console.log({
  ...count,
  interleavings: goal.interleavings,
  "stored turns": stored.turns,
  summaries: stored.summaries,
  "cancels killed while queued": stored.killedWhileQueued,
  "answers acknowledged": told.answers.size,
  "notes acknowledged": told.notes.size,
  "tools run": ran.length,
  "MiB, second quarter": early,
  "MiB, last quarter": late,
  seconds: Math.round(performance.now() / 1000),
});
if (problems.length === 0) await site[Symbol.asyncDispose]();
console.log(
  problems.length === 0 ? "PASSED" : `FAILED. The state is in ${site.root}.\n${problems.slice(0, 20).join("\n")}`,
);
process.exit(problems.length === 0 ? 0 : 1);
