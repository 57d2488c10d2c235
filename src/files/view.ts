import { isAbsolute, join } from "node:path";
import { createPacer, type Pacer, raceAbort } from "../base/async.ts";
import { expandTilde } from "../base/paths.ts";
import { findMainCheckout, findRepository, readBranchName } from "../git/repository.ts";
import type { BuiltInContext } from "../tools/built-in.ts";
import { ToolError } from "../tools/result.ts";
import {
  catchRefusal,
  createNotSharedError,
  type Entry,
  findEntry,
  readOrHoldBack,
  resolveShares,
  type Shares,
} from "./sharing.ts";
import { readText } from "./text.ts";

export type FileContext = Pick<BuiltInContext, "services" | "caller" | "signal">;

/** One call's view of the shared folders. `project` is the folder of the caller's project, which need not be shared. */
export type SharedView = Shares & { project?: string; pace: Pacer; signal: AbortSignal };

/** The shared folder that an absolute path leads to, if it leads to one. */
export function findFolderIfShared(shares: Shares, path: string | undefined): Entry | undefined {
  const entry = path === undefined ? undefined : catchRefusal(() => findEntry(shares, path));
  return entry instanceof ToolError || entry?.kind !== "folder" ? undefined : entry;
}

/** Shares the worktree that `folder` lies in as well, if git linked it to a repository whose top is shared. */
function addWorktree(shares: Shares, folder: string): Shares {
  const shared = catchRefusal(() =>
    readOrHoldBack(() => {
      const repository = findRepository(folder);
      return repository && findFolderIfShared(shares, findMainCheckout(repository)) && repository.top;
    }),
  );
  return typeof shared === "string" ? resolveShares([...shares.roots, shared], shares.stateDirectory) : shares;
}

export async function openSharedView({ services, caller, signal }: FileContext): Promise<SharedView> {
  const project = (await raceAbort(signal, caller.findProject()))?.folder;
  const shares = resolveShares(services.config.shared_dirs, services.home.directory);
  return { ...(project ? addWorktree(shares, project) : shares), project, pace: createPacer(signal), signal };
}

/** Makes a caller's path absolute. `join` would collapse `link/..` as text, which is not where the kernel goes. */
export function toAbsolute(view: SharedView, given: string): string {
  const path = expandTilde(given);
  if (isAbsolute(path)) return path;
  if (view.project) return `${view.project}/${path}`;
  throw createNotSharedError(view, "This connection has no project folder. Give an absolute path.");
}

/** Returns the shared file or folder that a caller's path leads to, or throws a `ToolError`. */
export function findPath(view: SharedView, given: string): Entry {
  const entry = findEntry(view, toAbsolute(view, given));
  if (entry.kind !== "missing") return entry;
  throw new ToolError("FILE_NOT_FOUND", "Nothing is at that path. Check its spelling.");
}

/** The real path of a folder that is to be the caller's project. A worktree of a shared repository is then shared. */
export async function findSharedFolder(given: string, context: FileContext): Promise<string> {
  const view = await openSharedView(context);
  const path = toAbsolute(view, given);
  const entry = findPath({ ...view, ...addWorktree(view, path) }, path);
  if (entry.kind === "folder") return entry.path;
  throw new ToolError("FILE_NOT_FOUND", "A project is a folder, and that is a file. Give the folder that it lies in.");
}

/** What a briefing may say of the caller's project if that is shared: its branch, and its file that instructs agents. */
export async function describeSharedProject(
  context: FileContext,
): Promise<{ branch?: string; agentsFile?: string } | undefined> {
  const view = await openSharedView(context);
  const project = findFolderIfShared(view, view.project);
  if (!project) return undefined;
  const paths = ["AGENTS.md", "CLAUDE.md"].map((name) => join(project.path, name));
  const agentsFile = paths.find((path) => !(catchRefusal(() => readText(findPath(view, path))) instanceof ToolError));
  return { branch: readBranchName(project.path), agentsFile };
}
