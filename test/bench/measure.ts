import { networkInterfaces } from "node:os";
import { findFreshBundle } from "../../src/build/stamp.ts";
import { addNote } from "../../src/memory/notes.ts";
import { time } from "./client.ts";
import { prose, seedSession, word } from "./corpus.ts";
import { startModel } from "./model.ts";
import { median, report } from "./report.ts";
import { createServers } from "./servers.ts";

const IDLE_MS = 1000;
const REPEATS = 9;
const STARTS = 5;
const CONCURRENT = 64;
const LOAD_MS = 2000;
const LONG_SESSIONS = 5;

const NOTES = Array.from({ length: 20_000 }, (_, at) => prose(at, 20));
/** By rank, these words are in about 10 notes, about 1,000, and from 20 to 1,000. */
const QUERIES = {
  rare: (at) => word(4000 + at),
  common: (at) => word(36 + at),
  question: (at) => `what is the ${word(40 + at)} for ${word(300 + at)} in ${word(2000 + at)}?`,
};

if (Object.keys(networkInterfaces()).join() !== "lo")
  throw new Error("The peers could reach a network from here. Run `bun run bench`, which isolates them.");

const [folder, node, rounds] = process.argv.slice(2);
using model = startModel();
const { openprogram, codex, serverMemory } = createServers(folder, node, model.url);

/** The median of what `measure` gives, over several runs. */
async function typical(measure: (at: number) => Promise<number>, runs = REPEATS): Promise<number> {
  const values = [];
  for (let at = 0; at < runs; at++) values.push(await measure(at));
  return median(values);
}

async function turns(server) {
  await Bun.sleep(IDLE_MS);
  const idle = server.resident();
  let session: string;
  const first = await time(async () => (session = await server.turn()));
  return { idle, first, later: await typical(() => time(() => server.turn(session))) };
}

async function cancel(server) {
  const stalled = model.stallNext();
  server.turn().catch(() => {});
  const { closed } = await stalled;
  await Bun.sleep(50);
  const sent = performance.now();
  server.cancelLast();
  return (await closed) - sent;
}

/** Each of many callers sends its next prompt as soon as it has an answer. */
async function load(server) {
  const deadline = performance.now() + LOAD_MS;
  let answered = 0;
  async function caller() {
    for (let session: string; performance.now() < deadline; answered++) session = await server.turn(session);
  }
  const elapsed = await time(() => Promise.all(Array.from({ length: CONCURRENT }, caller)));
  return { rate: (answered / elapsed) * 1000, peak: server.resident("VmHWM") };
}

async function manySessions(count: number) {
  const text = prose(0, 20);
  const start = await openprogram({
    seed: (store) => Array.from({ length: count }, () => seedSession(store, 1, text)),
  });
  async function measure(server) {
    const list = await typical(() => time(() => server.json("sessions_list", {})));
    const [{ id }] = await server.json("sessions_list", {});
    return { list, turn: await typical(() => time(() => server.turn(id))) };
  }
  return [start, measure];
}

/** How much of the window a request fills differs by session, so there are several, and we take their mean. */
async function longSessions(messages: number) {
  const text = prose(0, 80);
  const ids = [];
  const seed = (store) =>
    ids.push(...Array.from({ length: LONG_SESSIONS }, () => seedSession(store, messages / 2, text)));
  async function measure(server) {
    let sum = 0;
    for (const id of ids) {
      sum += await typical(() => time(() => server.turn(id)), 5);
      if (model.lastRequestBytes >= messages * text.length) throw new Error("The session is not past the window.");
    }
    return { turn: sum / ids.length };
  }
  return [await openprogram({ seed }), measure];
}

async function searches(server) {
  const figures = {};
  for (const [kind, query] of Object.entries(QUERIES)) {
    figures[kind] = await typical((at) =>
      time(async () => {
        // server-memory looks for the whole query as a substring, so a question finds nothing there.
        const mayMiss = kind === "question" && !server.json;
        if ((await server.search(query(at))).length === 0 && !mayMiss) throw new Error(`Nothing has ${query(at)}.`);
      }),
    );
  }
  return figures;
}

console.warn("Filling the stores…");
const seedNotes = (store) => NOTES.map((text) => addNote(store, { text, author: "owner" }));

/** By name, a server and what to measure of it. Each round starts each of them afresh, one at a time. */
const TRIALS = {
  ours: [
    await openprogram(),
    async (server) => ({ ...(await turns(server)), cancel: await typical(() => cancel(server)) }),
  ],
  codex: [codex("native"), turns],
  responses: [await openprogram({ type: "openai" }), turns],
  few: await manySessions(100),
  many: await manySessions(100_000),
  short: await longSessions(2000),
  long: await longSessions(20_000),
  notes: [await openprogram({ seed: seedNotes }), searches],
  graph: [serverMemory(NOTES), searches],
  oursLoaded: [await openprogram(), load],
  codexLoaded: [codex("native"), load],
};

/** A start is short and easily disturbed, so a round takes several of each, in turn. */
const STARTERS = {
  ours: TRIALS.ours[0],
  codex: TRIALS.codex[0],
  launcher: codex("npm"),
  few: TRIALS.few[0],
  many: TRIALS.many[0],
};
const starts = Object.entries(STARTERS).map(([name, start]) => [
  name,
  [start, (server) => ({ start: server.startMs })],
]);

const samples: Record<string, number[]> = {};
// Round 0 is not counted: it warms the file cache, and lets each server create its state.
for (let round = 0; round <= Number(rounds); round++) {
  console.warn(round === 0 ? "Warming up…" : `Round ${round} of ${rounds}…`);
  if (!findFreshBundle()) throw new Error("The source changed during the benchmark. Run it again.");
  const trials = [...Array(STARTS).fill(starts).flat(), ...Object.entries(TRIALS)];
  for (const [name, [start, measure]] of round % 2 ? trials : trials.reverse()) {
    await using server = await start();
    for (const [figure, value] of Object.entries(await measure(server))) {
      samples[`${name}.${figure}`] ??= [];
      if (round > 0) samples[`${name}.${figure}`].push(value);
    }
  }
}
console.log(report(samples, Number(rounds)));
