import { mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { findFreshBundle } from "../../src/build/stamp.ts";
import { addNote } from "../../src/memory/notes.ts";
import { createRepository } from "../support/repository.ts";
import { time } from "./client.ts";
import { prose, seedSession, word } from "./corpus.ts";
import { measureGrowth } from "./growth.ts";
import { startModel } from "./model.ts";
import { median, report } from "./report.ts";
import { repositoryTrial } from "./repository.ts";
import { createScalingTrials } from "./scaling.ts";
import { AGENTS, createServers } from "./servers.ts";

const IDLE_MS = 1000;
const REPEATS = 9;
const STARTS = 5;
const CONCURRENT = 64;
const LOAD_MS = 2000;
const LONG_SESSIONS = 5;
const FILE_BYTES = 8192;
const EMBEDDED_NOTES = 200;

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
const { shared, openprogram, codex, serverMemory } = createServers(folder, node, model.url);

/** The median of what `measure` returns, over several runs. */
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
    seed: (store) => Array.from({ length: count }, () => seedSession(store, 1, () => text)),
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
    ids.push(...Array.from({ length: LONG_SESSIONS }, () => seedSession(store, messages / 2, () => text)));
  async function measure(server) {
    let sum = 0;
    for (const id of ids) {
      sum += await typical(() => time(() => server.turn(id)), 5);
      if (model.lastRequestBytes >= messages * text.length) throw new Error("The session is not past the window.");
    }
    return { turn: sum / ids.length };
  }
  // A summary would shorten the later requests, and this measures a full window.
  return [await openprogram({ seed, settings: { "agents.main.summarise": false } }), measure];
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

async function panels(server) {
  await server.ask(8);
  return { one: await typical(() => time(() => server.ask(1))), eight: await typical(() => time(() => server.ask(8))) };
}

/** A folder of source-sized files that add up to `bytes`. */
function writeFiles(name: string, bytes: number): string {
  const folder = join(shared, name);
  mkdirSync(folder);
  for (let file = 0; file < bytes / FILE_BYTES; file++) {
    const lines = Array.from({ length: FILE_BYTES / 40 }, (_, line) => prose(file * 1000 + line, 12));
    writeFileSync(join(folder, `${file}.txt`), lines.join("\n").slice(0, FILE_BYTES));
  }
  return folder;
}

async function attachments() {
  const folders = { small: writeFiles("small", 200 * 1024), large: writeFiles("large", 2048 * 1024) };
  async function measure(server) {
    const figures = {};
    for (const [size, folder] of Object.entries(folders))
      figures[size] = await typical(() => time(() => server.ask(1, [folder])), 5);
    if (model.lastRequestBytes < 2048 * 1024) throw new Error("The files did not reach the model.");
    return figures;
  }
  return [await openprogram({ settings: { "agents.main.context_window": 1_000_000 } }), measure];
}

/** The owner's search builds the index, so that what is timed is a search of an indexed store. */
async function sessionSearches(messages: number) {
  const seed = (store) => {
    for (let session = 0; session < messages / 20; session++)
      seedSession(store, 10, (at) => prose(session * 20 + at, 20));
  };
  async function search(server, at: number) {
    if ((await server.searchSessions(QUERIES.question(at))).length === 0) throw new Error("No session was found.");
  }
  const measure = async (server) => ({ search: await typical((at) => time(() => search(server, at))) });
  return [await openprogram({ seed, commands: [["sessions", "search", "anything"]] }), measure];
}

/** Embedding every note would take a quarter of an hour, and a vector costs the same whatever it holds, so they repeat. */
async function seedVectors() {
  const { embed } = await import("../../src/memory/meaning/model.ts");
  const vectors = [];
  for (const text of NOTES.slice(0, EMBEDDED_NOTES)) vectors.push(new Uint8Array((await embed(text)).buffer));
  return (store) => {
    seedNotes(store);
    for (const { id } of store.all("SELECT id FROM notes"))
      store.run("INSERT INTO note_vectors (id, vector) VALUES (?, ?)", id, vectors[id % vectors.length]);
  };
}

async function searchesByMeaning(server) {
  const search = async (at: number) => {
    if ((await server.search(QUERIES.question(at))).length === 0) throw new Error("No note was found.");
  };
  const figures = { first: await time(() => search(REPEATS)), later: await typical((at) => time(() => search(at))) };
  if (server.resident() < 150) throw new Error("The search was not by meaning: no process holds the model.");
  return { ...figures, resident: server.resident() };
}

/** This server sits idle while the rounds run. */
async function measureAfterSearch(start) {
  await using server = await start();
  await Bun.sleep(IDLE_MS);
  const before = server.resident();
  await searchesByMeaning(server);
  await Bun.sleep(5 * 60_000);
  return { "afterSearch.before": [before], "afterSearch.after": [server.resident()] };
}

console.warn("Filling the stores…");
const seedNotes = (store) => NOTES.map((text) => addNote(store, { text, author: "owner" }));
const project = createRepository(join(shared, "project"), {
  "AGENTS.md": prose(0, 200),
  ".gitignore": "dist/\n*.log\n",
});
const WIDE_WINDOWS = Object.fromEntries(AGENTS.map((name) => [`agents.${name}.context_window`, 1_000_000]));

/** By name, a server and what to measure of it. Each round starts each of them afresh, one at a time. */
const TRIALS = {
  ours: [
    await openprogram(),
    async (server) => ({ ...(await turns(server)), cancel: await typical(() => cancel(server)) }),
  ],
  codex: [codex(), turns],
  responses: [await openprogram({ settings: { "providers.local.type": "openai" } }), turns],
  oursInRepository: [await openprogram({ cwd: project }), turns],
  codexInRepository: [codex(project), turns],
  few: await manySessions(100),
  many: await manySessions(100_000),
  short: await longSessions(2000),
  long: await longSessions(20_000),
  notes: [await openprogram({ seed: seedNotes, settings: { "memory.semantic": false } }), searches],
  meaning: [await openprogram({ seed: await seedVectors() }), searchesByMeaning],
  panel: [await openprogram(), panels],
  files: await attachments(),
  someMessages: await sessionSearches(20_000),
  manyMessages: await sessionSearches(200_000),
  growth: [await openprogram({ settings: WIDE_WINDOWS }), (server) => measureGrowth(server, shared)],
  repository: [await openprogram(), repositoryTrial(shared)],
  ...(await createScalingTrials(openprogram, folder)),
  brief: [
    await openprogram({ seed: seedNotes }),
    async (server) => ({ brief: await typical(() => time(server.brief), STARTS) }),
  ],
  graph: [serverMemory(NOTES), searches],
  oursLoaded: [await openprogram(), load],
  codexLoaded: [codex(), load],
};

/** A start is short and easily disturbed, so a round takes several of each, in turn. */
const STARTERS = {
  ours: TRIALS.ours[0],
  codex: TRIALS.codex[0],
  oursInRepository: TRIALS.oursInRepository[0],
  codexInRepository: TRIALS.codexInRepository[0],
  few: TRIALS.few[0],
  many: TRIALS.many[0],
};
const starts = Object.entries(STARTERS).map(([name, start]) => [
  name,
  [start, (server) => ({ start: server.startMs })],
]);

const samples: Record<string, number[]> = {};
const afterSearch = measureAfterSearch(TRIALS.meaning[0]);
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
console.log(report({ ...samples, ...(await afterSearch) }, Number(rounds)));
