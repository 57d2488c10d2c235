// This file runs from source before every start of the server, so it is small and imports nothing of ours.
// An `import` of node:fs would read each of its lazy exports, and so load node:stream: 6 ms.
const { readFileSync, statSync } = process.getBuiltinModule("node:fs");

/** The inputs and outputs of a bundle. Paths are relative to the package's root. */
export type Stamp = {
  entry: string;
  inputs: string[];
  fingerprint: string;
  /** Each file of the bundle, with its size. */
  outputs: Record<string, number>;
};

export const ROOT = `${import.meta.dir}/../..`;
export const STAMP = "dist/stamp.json";

/** Hashes contents, not times: a tarball sets one time for all files, and a checkout touches unchanged ones. */
export function computeFingerprint(contents: Uint8Array[]): string {
  const runtime = Bun.hash.wyhash(`${process.revision} ${process.platform} ${process.arch}`);
  return contents.reduce((hash, bytes) => Bun.hash.wyhash(bytes, hash), runtime).toString(36);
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
      computeFingerprint(stamp.inputs.map((path) => readFileSync(`${root}/${path}`))) === stamp.fingerprint &&
      Object.entries(stamp.outputs).every(([path, size]) => statSync(`${root}/${path}`).size === size);
    return fresh ? `${root}/${stamp.entry}` : undefined;
  } catch {
    return undefined;
  }
}
