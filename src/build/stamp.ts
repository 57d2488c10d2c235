// This file runs from source before every start of the server, so it is small and imports nothing of ours.
// An `import` of node:fs would read each of its lazy exports, and so load node:stream: 6 ms.
const { readFileSync, statSync } = process.getBuiltinModule("node:fs");

/** A file that went into a bundle. While it has the change time `ctimeMs`, it need not be read to know its hash. */
export type Input = { hash: string; ctimeMs?: number };

/** The inputs and outputs of a bundle. Paths are relative to the package's root. */
export type Stamp = {
  entry: string;
  runtime: string;
  inputs: Record<string, Input>;
  fingerprint: string;
  /** Each file of the bundle, with its size. */
  outputs: Record<string, number>;
};

export const ROOT = `${import.meta.dir}/../..`;
export const STAMP = "dist/stamp.json";
export const RUNTIME = `${process.revision} ${process.platform} ${process.arch}`;

export const hashContents = (contents: Uint8Array | string): string => Bun.hash.wyhash(contents).toString(36);

/** The contents decide, since a checkout or a copy gives an unchanged file a new time. No tool can keep an old `ctime`. */
function isUnchanged(path: string, { hash, ctimeMs }: Input): boolean {
  return statSync(path).ctimeMs === ctimeMs || hashContents(readFileSync(path)) === hash;
}

export function readStamp(root: string): Stamp | undefined {
  try {
    return JSON.parse(readFileSync(`${root}/${STAMP}`, "utf8"));
  } catch {
    return undefined;
  }
}

/** The bundle's entry, provided that the bundle is whole and was made by this Bun from these very files. */
export function findFreshBundle(root = ROOT): string | undefined {
  const stamp = !Bun.isStandaloneExecutable && readStamp(root);
  try {
    const fresh =
      stamp &&
      stamp.runtime === RUNTIME &&
      Object.entries(stamp.inputs).every(([path, input]) => isUnchanged(`${root}/${path}`, input)) &&
      Object.entries(stamp.outputs).every(([path, size]) => statSync(`${root}/${path}`).size === size);
    return fresh ? `${root}/${stamp.entry}` : undefined;
  } catch {
    return undefined;
  }
}
