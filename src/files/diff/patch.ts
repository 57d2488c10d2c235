import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ToolError } from "../../tools/result.ts";
import { streamGit } from "./git.ts";

const MAX_BYTES = 4 * 1024 * 1024;

export const createDiffTooLargeError = (): ToolError =>
  new ToolError(
    "FILES_TOO_LARGE",
    "The diff has over 500 files or 4 MiB. Narrow it with a path, or give a later base.",
  );

/** No repository and no config, so that nothing names a program to run. */
const NO_CONFIG = { GIT_DIR: "/dev/null", GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** No line of a hunk can match this, as each starts with a sign or a space. */
const FILE_HEADER = /(?:^|(?<=\n))diff --git a\/old\/(\d+) .*\n(?:[^@].*\n)*/;

/** Compares pairs of redacted texts, in one run of git on a private temporary folder. */
export function createPatcher(signal: AbortSignal): AsyncDisposable & {
  add(id: number, before: string, after: string): void;
  /** Gives the hunks of each pair that differs, by its id. */
  run(): Promise<Map<number, string>>;
} {
  const folder = mkdtempSync(join(tmpdir(), "openprogram-diff-"));
  for (const side of ["old", "new"]) mkdirSync(join(folder, side));
  let leastBytes = 0;
  return {
    add(id, ...texts) {
      // Git may convert line ends on checkout, and every line would then differ.
      const [before = "", after = ""] = texts.map((text) => text.replaceAll("\r\n", "\n"));
      leastBytes += Math.abs(after.length - before.length);
      if (leastBytes > MAX_BYTES) throw createDiffTooLargeError();
      writeFileSync(`${folder}/old/${id}`, before);
      writeFileSync(`${folder}/new/${id}`, after);
    },
    async run() {
      const chunks: Buffer[] = [];
      let bytes = 0;
      const args = ["diff", "--no-index", "--text", "--no-renames", "old", "new"];
      for await (const chunk of streamGit({ cwd: folder, env: NO_CONFIG, signal }, args, "", [0, 1])) {
        chunks.push(chunk);
        bytes += chunk.length;
        if (bytes > MAX_BYTES) throw createDiffTooLargeError();
      }
      const [, ...parts] = Buffer.concat(chunks).toString().split(FILE_HEADER);
      return new Map(parts.flatMap((id, index) => (index % 2 ? [] : [[Number(id), parts[index + 1] ?? ""]])));
    },
    [Symbol.asyncDispose]: () => rm(folder, { recursive: true, force: true }),
  };
}
