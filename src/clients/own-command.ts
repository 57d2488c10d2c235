import { constants, copyFileSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { getErrorMessage, OwnerError } from "../base/errors.ts";
import { findTrueSpelling } from "../base/paths.ts";
import { ISOLATION_FLAGS } from "../base/system.ts";
import { resolveFolder } from "./catalogue.ts";

const VERSIONED_FOLDER = /[^/]*\d+\.\d+\.\d+[^/]*/;

/** `npx`, `bunx`, `bun run` and fnm make folders that get cleaned up, and an entry that points there would stop working. */
export const isCached = (path: string): boolean => /\/(_npx|bunx-\d+-[^/]+|bun-node-\w+|fnm_multishells)\//.test(path);

/** A link to this Bun with no version in its path: Homebrew's, mise's, or one on the PATH, as Nix and pnpm make. */
function findUnversionedLink(bun: string): string | undefined {
  const links = [
    bun.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/"),
    bun.replace(/(?<=\/installs\/[^/]+\/)[^/]+/, "latest"),
    ...(process.env.PATH ?? "").split(":").map((folder) => join(folder, "bun")),
  ];
  const isStable = (link: string): boolean => isAbsolute(link) && !VERSIONED_FOLDER.test(link) && !isCached(link);
  return links.find((link) => isStable(link) && findTrueSpelling(link) === bun);
}

/** A path to this Bun that outlives a cache or an upgrade, if there is one. With `copy`, one is made for a cached Bun. */
export function findStableBun(bun: string, copy: boolean): string {
  if (!isCached(bun)) return (VERSIONED_FOLDER.test(bun) && findUnversionedLink(bun)) || bun;

  const kept = join(resolveFolder("XDG_DATA_HOME", ".local/share"), "openprogram-mcp", `bun-${Bun.version}`, "bun");
  if (existsSync(kept)) return kept;
  if (!copy) return bun;
  const temporary = `${kept}.${crypto.randomUUID()}.tmp`;
  try {
    mkdirSync(dirname(kept), { recursive: true });
    copyFileSync(bun, temporary, constants.COPYFILE_FICLONE);
    renameSync(temporary, kept);
    return kept;
  } catch (error) {
    if (existsSync(temporary)) rmSync(temporary);
    throw new OwnerError(`Cannot copy Bun out of its cache (${getErrorMessage(error)}). Install Bun, and try again.`);
  }
}

/**
 * The words that stand for `openprogram`, as absolute paths, so that neither PATH nor the working directory matters.
 * They name `main.ts` and never the bundle, because `main.ts` can tell at each start whether the bundle still matches.
 */
export function getOwnCommand(): [string, ...string[]] {
  const program = Bun.isStandaloneExecutable ? [] : [...ISOLATION_FLAGS, "run", join(import.meta.dir, "../main.ts")];
  return [findStableBun(process.execPath, false), ...program];
}

/** Quotes a word for a shell. The quotes also break after a `$`, because Gemini CLI expands `$NAME` in its settings. */
export const quoteForShell = (word: string): string =>
  /^[\w./=@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''").replaceAll("$", "$$''")}'`;
