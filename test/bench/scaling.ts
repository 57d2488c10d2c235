import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { addNote } from "../../src/memory/notes.ts";
import { time } from "./client.ts";
import { prose } from "./corpus.ts";
import { median } from "./report.ts";

const MAIN = join(import.meta.dir, "../../src/main.ts");
const REPEATS = 5;

/** In characters. At ten times this, a note and a query are close to their limit of 64 KiB. */
const USUAL = { note: 6000, query: 6000, document: 100_000 };

let lastSeed = 0;

/** A text that no earlier one repeats. Half of it is prose, and half is one camelCase name, which is the costliest shape. */
function createText(length: number): string {
  const words = () => prose(++lastSeed, length / 8);
  const name = words().replace(/ (.)/g, (_, letter) => letter.toUpperCase());
  return `${name.slice(0, length / 2)} ${words()}`.slice(0, length);
}

function createDocument(length: number): string {
  const words = (count: number) => prose(++lastSeed, count);
  let document = "";
  while (document.length < length)
    document += `## ${words(3)}\n\n${words(60)}:\n\n- ${words(12)}\n- ${words(12)}\n\n| a | b |\n|---|---|\n| ${words(4)} | ${words(4)} |\n\n`;
  return document;
}

/** A fresh server takes `call` several times. The figures are the median time and the server's peak memory. */
const measureCalls = (length: number, call) => async (server) => {
  const times = [];
  for (const text of Array.from({ length: REPEATS }, () => createText(length)))
    times.push(await time(() => call(server, text)));
  return { time: median(times), peak: server.resident("VmHWM") };
};

const append = (server, text: string) => server.json("tool_call", { name: "memory_append", arguments: { text } });

async function search(server, query: string) {
  if ((await server.search(query)).length === 0) throw new Error("A long query found no note.");
}

/** Each import goes into a new installation. Embedding is left out, as it costs the same for every note. */
function createImportTrial(folder: string, length: number) {
  const file = join(folder, `document-${length}.md`);
  writeFileSync(file, createDocument(length));
  // The system's count of a child's peak includes this large process, from which it was forked, so the child says its own.
  const reporter = join(folder, "report-peak.js");
  writeFileSync(
    reporter,
    `process.on("exit", () => console.warn(require("node:fs").readFileSync("/proc/self/status", "utf8")));`,
  );
  function start() {
    const HOME = mkdtempSync(join(folder, "home-"));
    return { HOME, [Symbol.dispose]: () => rmSync(HOME, { recursive: true }) };
  }
  function measure({ HOME }) {
    const began = performance.now();
    const command = [process.execPath, "--preload", reporter, MAIN, "memory", "import", "--no-index", file];
    const { success, stderr } = Bun.spawnSync(command, { env: { HOME }, cwd: HOME });
    if (!success) throw new Error(`The import failed: ${stderr}`);
    return { time: performance.now() - began, peak: Number(/VmHWM:\s+(\d+)/.exec(`${stderr}`)[1]) / 1024 };
  }
  return [start, measure];
}

/** The trials of a note, a query and a document, at their usual size and at ten times that. Search is by words. */
export async function createScalingTrials(openprogram, folder: string) {
  const seed = (store) =>
    Array.from({ length: 2000 }, (_, at) => addNote(store, { text: prose(-at, 20), author: "owner" }));
  const install = () => openprogram({ seed, settings: { "memory.semantic": false } });
  const trials = {};
  for (const times of [1, 10]) {
    trials[`note${times}`] = [await install(), measureCalls(times * USUAL.note, append)];
    trials[`query${times}`] = [await install(), measureCalls(times * USUAL.query, search)];
    trials[`document${times}`] = createImportTrial(folder, times * USUAL.document);
  }
  return trials;
}
