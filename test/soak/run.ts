// bun run soak [--turns N] [--kills N] [--interleavings N] [--seconds N]
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { call, say } from "../support/model.ts";
import { textOf } from "../support/peer.ts";
import { createSite, tool } from "../support/site.ts";
import { startServer } from "./server.ts";
import { verify } from "./verify.ts";

const DEFAULTS = { turns: 10_000, kills: 200, interleavings: 20_000, seconds: 900 };
const PROCESSES = 8;
/** These are never killed, so that their memory can be watched. */
const SURVIVORS = 2;
const MAX_GROWTH = 1.2;

const options = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, { type: "string" }]));
const { values } = parseArgs({ options });
const goal = Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, Number(values[name] ?? value)]));
if (!Object.values(goal).every(Number.isSafeInteger)) throw new Error("Each flag takes a whole number.");

const random = (below: number) => Math.floor(Math.random() * below);
const payloadOf = (frame) => frame?.result && JSON.parse(textOf(frame.result));
const ps = (...args: string[]) => Bun.$`ps ${args}`.nothrow().text();

/** Notes that it ran, and leaves a process behind that bears its server's id. */
const mark = tool(`
  require("node:fs").appendFileSync(args.file, args.prompt + "\\n");
  ctx.spawn(["sleep", "30." + process.pid]);
  await Bun.sleep(20);
  return "marked";`);

const site = createSite({ tools: { mark }, expose: ["memory_append"] });
const marks = join(site.root, "marks");
const faults: string[] = [];
const told = { answers: new Map(), cancels: new Map(), notes: new Map() };
const count = { turns: 0, kills: 0, "cancels in time": 0, "cancels too late": 0, "busy sessions": 0 };
const fault = (text: string) => void faults.push(text);
const servers = [];
const orphanChecks = [];
const current = Array(2 * PROCESSES).fill(undefined);
/** By prompt: what the client does as the model is about to answer. */
const races = new Map();
const memory: number[][] = [];
let prompts = 0;

const going = () => faults.length === 0 && (count.turns < goal.turns || count.kills < goal.kills);

site.model.otherwise = async (request) => {
  site.model.requests.length = 0;
  const { content: prompt } = request.messages.findLast(({ role }) => role === "user");
  if (request.messages.at(-1).role === "user" && random(5) === 0)
    return call(["mark", { file: marks, prompt }], ["memory_append", { text: prompt }])(request);
  races.get(prompt)?.();
  await Bun.sleep(random(8));
  return say(`answer to ${prompt}`)(request);
};

/** One prompt, in a session that the other processes want too. Two in three have a cancel race the answer. */
async function takeTurn(server) {
  const prompt = `prompt ${++prompts}`;
  const slot = random(current.length);
  let session_id = random(20) === 0 ? undefined : current[slot];
  const race = ["none", "notification", "prompt_cancel"][random(3)];
  const onProgress = (message) => {
    if (message.startsWith("session ")) session_id = message.slice("session ".length);
  };
  const wantsProgress = session_id === undefined || random(2) === 0;
  const turn = server.call("prompt_send", { prompt, session_id }, wantsProgress ? onProgress : undefined);
  let cancelling: Promise<object>;
  races.set(prompt, () => {
    cancelling ??= Bun.sleep(random(30)).then(() => {
      if (race === "notification") server.cancel(turn.id);
      if (race === "prompt_cancel" && session_id) return server.call("prompt_cancel", { session_id }).response;
    });
  });

  const frame = await turn.response;
  const [answer, verdict] = [payloadOf(frame), payloadOf(await cancelling)];
  races.delete(prompt);
  if (answer?.reason_code === "SESSION_BUSY") return void count["busy sessions"]++;
  if (frame || cancelling) count.turns++;
  current[slot] = session_id;

  if (verdict) count[verdict.cancelled ? "cancels in time" : "cancels too late"]++;
  if (verdict && verdict.cancelled !== (frame?.error?.code === 0)) fault(`${prompt}: prompt_cancel was wrong`);
  if (frame?.error?.code === 0) told.cancels.set(prompt, "cancelled");
  else if (answer?.text === `answer to ${prompt}` && answer.failed === false)
    told.answers.set(answer.assistant_msg_id, answer.text);
  else if (frame) fault(`${prompt}: ${JSON.stringify(frame)}`);
}

async function addNote(server) {
  const text = `note ${++prompts}`;
  const note = payloadOf(await server.call("tool_call", { name: "memory_append", arguments: { text } }).response);
  if (note) told.notes.set(note.id, text);
}

/** Keeps one server busy, and starts another when it has been killed. */
async function work(index: number) {
  while (going()) {
    const server = startServer(site, fault);
    servers[index] = server;
    while (going() && (await server.ping())) await Promise.all([takeTurn(server), random(4) === 0 && addNote(server)]);
    if (!server.doomed) server.child.stdin.end();
    const code = await server.exited;
    if (code !== 0 && !server.doomed) fault(`a server exited with ${code}`);
    orphanChecks.push(checkOrphans(server));
  }
}

async function checkOrphans({ child }) {
  await Bun.sleep(2000);
  if ((await ps("-A", "-o", "args=")).includes(`sleep 30.${child.pid}\n`))
    fault(`the server ${child.pid} left a process behind`);
}

/** Spreads the kills over the turns. A victim may be at any point of its life, its start-up included. */
async function kill() {
  while (going()) {
    await Bun.sleep(random(200));
    const victim = servers[SURVIVORS + random(PROCESSES - SURVIVORS)];
    if (victim.doomed || count.kills >= Math.min(1, count.turns / goal.turns) * goal.kills) continue;
    victim.doomed = true;
    victim.child.kill("SIGKILL");
    count.kills++;
  }
}

async function watch() {
  for (await Bun.sleep(1000); going(); await Bun.sleep(1000)) {
    const sizes = await Promise.all(servers.slice(0, SURVIVORS).map(({ child }) => ps("-o", "rss=", "-p", child.pid)));
    memory.push(sizes.map((kib) => Math.round(kib / 1024)));
    if (memory.length % 15 === 0) console.log(`${count.turns} turns, ${count.kills} kills, ${memory.at(-1)} MiB`);
  }
}

/** The median of each survivor's RSS in a quarter of the run. The first quarter is its warm-up. */
function memoryIn(quarter: number) {
  const samples = memory.slice(((quarter - 1) * memory.length) / 4, (quarter * memory.length) / 4);
  const median = (index: number) => samples.map((sizes) => sizes[index]).sort((a, b) => a - b)[samples.length >> 1];
  return Array.from({ length: SURVIVORS }, (_, index) => median(index));
}

setTimeout(() => {
  for (const { child } of servers) child.kill("SIGKILL");
  console.log(`FAILED: not done after ${goal.seconds} seconds. The state is in ${site.root}.`, count, faults);
  process.exit(1);
}, goal.seconds * 1000).unref();

const machine = Bun.spawn([process.execPath, "test", "--timeout", `${goal.seconds}000`, "interleavings"], {
  cwd: join(import.meta.dir, "../.."),
  env: { ...process.env, INTERLEAVINGS: String(goal.interleavings) },
  timeout: goal.seconds * 1000,
});
if ((await machine.exited) !== 0) fault("an interleaving broke a promise");

writeFileSync(marks, "");
await Promise.all([...Array.from({ length: PROCESSES }, (_, index) => work(index)), kill(), watch()]);

// A dead process's turn is closed by whoever meets it.
const reader = startServer(site, fault);
servers.push(reader);
for (const { id } of await site.withStore((store) => store.all("SELECT id FROM sessions")))
  await reader.call("session_get", { session_id: id }).response;
reader.child.stdin.end();
await Promise.all([reader.exited, ...orphanChecks]);

const stored = verify(site.home.database, told);
const ran = readFileSync(marks, "utf8").split("\n").slice(0, -1);
const [early, late] = [memoryIn(2), memoryIn(4)];
faults.push(...stored.faults);
if (new Set(ran).size < ran.length) fault("a tool ran twice");
if (late.some((size, index) => size > early[index] * MAX_GROWTH)) fault("memory grew");

console.log({
  ...count,
  interleavings: goal.interleavings,
  "stored turns": stored.turns,
  "answers acknowledged": told.answers.size,
  "notes acknowledged": told.notes.size,
  "tools run": ran.length,
  "MiB, second quarter": early,
  "MiB, last quarter": late,
  seconds: Math.round(performance.now() / 1000),
});
if (faults.length === 0) await site[Symbol.asyncDispose]();
console.log(
  faults.length === 0 ? "PASSED" : `FAILED. The state is in ${site.root}.\n${faults.slice(0, 20).join("\n")}`,
);
process.exit(faults.length === 0 ? 0 : 1);
