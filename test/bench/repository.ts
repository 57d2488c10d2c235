import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { createRepository } from "../support/repository.ts";
import { time } from "./client.ts";
import { prose, word } from "./corpus.ts";
import { median } from "./report.ts";

const FILES = 4000;
const CHANGED = 50;
const FUNCTIONS = 44;
const REPEATS = 9;

/** As long as the lists that GitHub offers for a new repository. */
const GITIGNORE = Array.from(
  { length: 60 },
  (_, at) => [`*.${word(at + 30)}`, `${word(at + 30)}/`, `/${word(at + 30)}-*`][at % 3],
);

/** About 10 KB of code, with the names and the few characters beyond ASCII that slow a scanner and a decoder. */
function writeSource(file: number): string {
  const functions = Array.from({ length: FUNCTIONS }, (_, at) => {
    const [name, argument, field, ...rest] = prose(file * FUNCTIONS + at, 22).split(" ");
    const local = ["key", "token", "value", "result", "item", "count", "options", "entry"][at % 8];
    const body = `  const ${local} = ${argument}.${field} ?? "${rest[0]}";\n  return ${local}.trim();`;
    return `/** ${rest.join(" ")}. */\nexport function ${name}(${argument}: Options): string {\n${body}\n}\n`;
  });
  const remark = file % 200 === 0 ? "// See reconcileLedger.\n" : "";
  return `// ${file % 10 === 0 ? "©" : "Copyright"} The shop\n${remark}${functions.join("\n")}`;
}

/**
 * Makes a repository of 4,000 files and 40 MB in the shared folder, with 50 of them changed. Returns what to measure of
 * a server that exposes `file_search` and `git_diff`. Each call is timed in turn with the program that it is held against.
 */
export function repositoryTrial(shared: string) {
  if (!Bun.which("rg")) throw new Error("The benchmark compares file_search with ripgrep. Install it.");
  const names = Array.from({ length: FILES }, (_, at) => `packages/p${at % 20}/src/m${at % 400}/file${at}.ts`);
  const path = join(shared, "repository");
  const sources = Object.fromEntries(names.map((name, at) => [name, writeSource(at)]));
  createRepository(path, { ...sources, ".gitignore": GITIGNORE.join("\n") });
  for (let at = 0; at < CHANGED; at++) appendFileSync(join(path, names[at * 79]), `// ${prose(at, 10)}\n`);

  const env = { PATH: process.env.PATH, HOME: shared };
  const run = (...argv: string[]) => Bun.spawnSync(argv, { cwd: path, env }).stdout.toString();
  const call = async (server, name, args) =>
    (await server.call("tool_call", { name, arguments: args })).content[0].text;
  const hits = [/reconcileLedger/g, FILES / 200];
  const patches = [/^diff --git /gm, CHANGED];
  const jobs = {
    search: [(server) => call(server, "file_search", { text: "RECONCILEledger", path }), ...hits],
    ripgrep: [() => run("rg", "-iF", "RECONCILEledger", "."), ...hits],
    diff: [(server) => call(server, "git_diff", { path }), ...patches],
    git: [() => run("git", "diff", "HEAD"), ...patches],
  };

  return async (server) => {
    const times = Object.fromEntries(Object.keys(jobs).map((name) => [name, []]));
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      for (const [name, [job, pattern, count]] of Object.entries(jobs)) {
        let output: string;
        times[name].push(await time(async () => (output = await job(server))));
        if (output.match(pattern)?.length !== count) throw new Error(`${name} gave ${output.slice(0, 500)}`);
      }
    }
    return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, median(values)]));
  };
}
