import { constants, copyFileSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { getErrorMessage, OwnerError } from "../base/errors.ts";
import { resolveFolder } from "./catalogue.ts";

/** `npx` and `bunx` run packages from folders that get cleaned up, and an entry that points there would stop working. */
export const isCached = (path: string): boolean => /\/(_npx|bunx-\d+-[^/]+)\//.test(path);

/** A path to this Bun that outlives a cache or an upgrade, if there is one. With `copy`, one is made for a cached Bun. */
export function findStableBun(bun: string, copy: boolean): string {
  const homebrew = bun.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/");
  if (!isCached(bun)) return existsSync(homebrew) ? homebrew : bun;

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
    throw new OwnerError(
      `Cannot copy Bun out of its cache (${getErrorMessage(error)}). Install Bun, and run this again.`,
    );
  }
}
