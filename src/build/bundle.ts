import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { BuildArtifact, BunPlugin } from "bun";
import { hashContents, type Input, ROOT, RUNTIME, readStamp, STAMP, type Stamp } from "./stamp.ts";
import { trimming } from "./trim.ts";

/** A running server loads chunks as it needs them, so a bundle outlives its replacement by this long. */
const KEEP_MS = 30 * 24 * 60 * 60 * 1000;

/** File systems round times, so a file that changed this recently could change again and keep its time. */
const TIME_PRECISION_MS = 2000;

const root = resolve(ROOT);

/** A chunk has no `import.meta`. It is always loaded by `main.ts`, so it finds the source from there. */
const childPathFromMain: BunPlugin = {
  name: "child path from main",
  setup(build) {
    build.onLoad({ filter: /\/src\/memory\/child-path\.ts$/ }, () => ({
      contents: 'export const CHILD_PATH = require("node:path").join(Bun.main, "../memory/meaning/child.ts");',
    }));
  },
};

/** The second pass converts each chunk by itself, and must not merge them again. */
const keepChunksApart: BunPlugin = {
  name: "keep chunks apart",
  setup(build) {
    build.onResolve({ filter: /^\.\// }, ({ path }) => ({ path, external: true }));
  },
};

/**
 * Records each file of ours just as the bundler got it, so that an edit during the build leaves the bundle stale.
 * A dependency is known by its package.json.
 */
function recordInputs(): { inputs: Stamp["inputs"]; recording: BunPlugin } {
  const inputs: Record<string, Input> = {};

  function read(path: string): Buffer {
    const { ctimeMs } = statSync(path);
    const isSettled = Date.now() - ctimeMs > TIME_PRECISION_MS;
    const contents = readFileSync(path);
    inputs[relative(root, path)] ??= { hash: hashContents(contents), ctimeMs: isSettled ? ctimeMs : undefined };
    return contents;
  }

  const buildScripts = readdirSync(import.meta.dir).map((file) => join(import.meta.dir, file));
  const settings = ["package.json", "bun.lock", "tsconfig.json"].map((file) => join(root, file));
  for (const path of [...buildScripts, ...settings].filter(existsSync)) read(path);
  const recording: BunPlugin = {
    name: "record inputs",
    setup(build) {
      build.onLoad({ filter: /./ }, ({ path, loader }) => {
        const folder = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];
        if (!folder || folder === root) return { contents: read(path), loader };
        read(join(folder, "package.json"));
        return undefined;
      });
    },
  };
  return { inputs, recording };
}

/** The `@bun` pragma would stop Bun from converting the chunk, and `import()` would go through the ES loader. */
function prepareForCommonJs(chunk: string): string {
  const text = chunk
    .replace("// @bun\n", "")
    .replaceAll("import.meta.require", "require")
    .replace(/\bimport\(("\.\/chunk-\w+\.js")\)/g, "(async () => require($1))()");
  const [line] = /^.*\bimport\.meta\b.*$/m.exec(text) ?? [];
  if (line) throw new Error(`The server cannot use import.meta, which means nothing in its bundle: ${line.trim()}`);
  return text;
}

/** Bun splits only ES modules and keeps bytecode only for CommonJS, so we split first and then convert each chunk. */
async function compileChunks(recording: BunPlugin): Promise<BuildArtifact[]> {
  const split = await Bun.build({
    entrypoints: [join(root, "src/cli/commands/serve.ts")],
    target: "bun",
    splitting: true,
    plugins: [childPathFromMain, recording, trimming],
  });
  const files: Record<string, string> = {};
  for (const chunk of split.outputs) files[`/${basename(chunk.path)}`] = prepareForCommonJs(await chunk.text());
  const { outputs } = await Bun.build({
    entrypoints: Object.keys(files),
    files,
    plugins: [keepChunksApart],
    target: "bun",
    format: "cjs",
    // ES modules are strict, and CommonJS is not unless it says so.
    banner: '"use strict";',
    bytecode: true,
    minify: true,
  });
  return outputs;
}

/** Neither a server nor another build ever sees a partly written file. */
function writeAtomically(path: string, contents: Uint8Array | string): void {
  const temporary = `${path}.${crypto.randomUUID()}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(temporary, contents, { flush: true });
  renameSync(temporary, path);
}

/** A folder's modification time is set to the last moment at which a server could have started from it. */
function removeOldBundles(current: string): void {
  const replaced = readStamp(root)?.fingerprint;
  for (const entry of readdirSync(join(root, "dist"), { withFileTypes: true })) {
    const folder = join(entry.parentPath, entry.name);
    if (!entry.isDirectory() || entry.name === current) continue;
    if (entry.name === replaced) utimesSync(folder, new Date(), new Date());
    else if (statSync(folder).mtimeMs < Date.now() - KEEP_MS) rmSync(folder, { recursive: true, force: true });
  }
}

/** Builds the server into a folder of its own under dist/, and then points the stamp at it. */
export async function buildBundle(): Promise<void> {
  const { inputs, recording } = recordInputs();
  const chunks = await compileChunks(recording);
  const hashes = Object.entries(inputs).map(([path, { hash }]) => `${path} ${hash}`);
  const fingerprint = hashContents([RUNTIME, ...hashes.sort()].join("\n"));
  const folder = `dist/${fingerprint}`;
  const stamp: Stamp = { entry: `${folder}/serve.js`, runtime: RUNTIME, inputs, fingerprint, outputs: {} };
  for (const chunk of chunks) {
    const path = `${folder}/${basename(chunk.path)}`;
    writeAtomically(join(root, path), new Uint8Array(await chunk.arrayBuffer()));
    stamp.outputs[path] = chunk.size;
  }
  removeOldBundles(fingerprint);
  writeAtomically(join(root, STAMP), JSON.stringify(stamp));
}
