import { readdir } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { createPacer, type Pacer, raceAbort } from "../base/async.ts";
import { expandTilde } from "../base/paths.ts";
import type { BuiltInContext } from "../tools/built-in.ts";
import { createNotSharedError, expectFileError, FileError } from "./errors.ts";
import { type Entry, findChild, findEntry, resolveShares, type Shares } from "./sharing.ts";

/** One call's view of the shared folders. Nothing is cached between calls, so a changed rule applies at once. */
export type SharedView = { shares: Shares; pace: Pacer; find(path: string): Promise<Entry> };

export type FileContext = Pick<BuiltInContext, "services" | "caller" | "signal">;

export function openSharedView({ services: { config, home }, caller, signal }: FileContext): SharedView {
  const shares = resolveShares(config.shared_dirs, home.directory);
  const pace = createPacer(signal);

  async function find(given: string): Promise<Entry> {
    await pace();
    const path = expandTilde(given);
    if (isAbsolute(path)) return findEntry(shares, path);
    const folder = (await raceAbort(signal, caller.findProject()))?.folder;
    // `join` would collapse `link/..` as text, which is not where the kernel goes.
    if (folder) return findEntry(shares, `${folder}/${path}`);
    throw new FileError("FILE_NOT_SHARED", "This connection has no project folder. Give an absolute path.");
  }

  return { shares, pace, find };
}

/** Returns nothing where `work` is refused, for the entries of a folder, which are skipped in silence. */
export async function skipRefused<Result>(work: () => Result | Promise<Result>): Promise<Result | undefined> {
  try {
    return await work();
  } catch (error) {
    expectFileError(error);
    return undefined;
  }
}

/** The names in a folder that the rules allow, in order. Open an entry before showing anything of it, even its name. */
export async function* listFolder(view: SharedView, folder: Entry): AsyncGenerator<{ name: string; entry: Entry }> {
  const names = await readdir(folder.path).catch(() => Promise.reject(createNotSharedError()));
  for (const name of names.sort()) {
    await view.pace();
    const entry = await skipRefused(() => findChild(view.shares, folder, name));
    if (entry) yield { name, entry };
  }
}

/** The files below a folder that are not in `seen`, which gains them. Like git, it enters no link to a folder. */
export async function* walkFolder(view: SharedView, folder: Entry, seen: Set<string>): AsyncGenerator<Entry> {
  try {
    for await (const { name, entry } of listFolder(view, folder)) {
      if (seen.has(entry.path) || (entry.kind === "folder" && entry.path !== join(folder.path, name))) continue;
      seen.add(entry.path);
      if (entry.kind === "folder") yield* walkFolder(view, entry, seen);
      else yield entry;
    }
  } catch (error) {
    expectFileError(error);
  }
}
