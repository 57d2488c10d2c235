// Which project a folder belongs to. The table `project_names` holds the names that each repository has used.
import { existsSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { resolveLinks } from "../base/paths.ts";
import { readGitConfig } from "../git/config.ts";
import { findRepository } from "../git/repository.ts";
import type { Project } from "../policy/authority.ts";
import type { Store } from "../store/database.ts";
import { ALL_SCOPES, GLOBAL_SCOPE, toScopeKey } from "./scopes.ts";

const MAX_NAME_LENGTH = 200;

/** What a repository's own files say about it. */
type Checkout = {
  folder: string;
  /** Where its main checkout lies, which is the same for all its worktrees. */
  path: string;
  /** It stays the same when the repository is moved, and differs for another that is cloned to the same path. */
  id: string;
  name: string;
  hasOrigin: boolean;
};

/** Returns the path in `scheme://host/path`, `user@host:path` or a plain path, without `.git`. */
function parseOriginPath(url: string): string {
  const path = url.replace(/^[\w+.:-]+:\/\/[^/]*|^[^/]*:/, "").replace(/[?#].*/, "");
  const names = path.split("/").filter((name) => !["", ".", "..", "~", ".git", "_git"].includes(name));
  // Azure DevOps has `_git` in a repository's HTTPS address, and `v3` in its SSH address.
  const isAzure = names[0] === "v3" && /ssh\.(dev\.azure|visualstudio)\.com/.test(url);
  return names
    .slice(isAzure ? 1 : 0)
    .join("/")
    .replace(/\.git$/i, "");
}

/** Names the main checkout after its git folder, which is `shop/.git`, `shop/.bare` or `shop.git`. */
function nameMainCheckout(gitFolder: string): string {
  const name = basename(gitFolder);
  return name.startsWith(".") ? basename(dirname(gitFolder)) : name.replace(/\.git$/, "");
}

/** A name that nothing else has, such as `app-3f2a9c1e`. */
const lengthen = (name: string, unique: string): string =>
  `${name.slice(0, MAX_NAME_LENGTH - 9)}-${Bun.SHA256.hash(unique, "hex").slice(0, 8)}`;

function readCheckout(start: string, orFolder: boolean): Checkout | undefined {
  try {
    if (!existsSync(start)) return undefined;
    const repository = findRepository(start);
    if (!repository && !orFolder) return undefined;
    const folder = repository?.top ?? resolveLinks(start);
    const gitFolder = repository?.commonFolder ?? folder;
    const path = gitFolder.replace(/\/\.git$/, "");
    const origin = repository && parseOriginPath(readGitConfig(repository).originUrl ?? "");
    const isWorktree = repository?.gitFolder !== repository?.commonFolder;
    const name = toScopeKey(origin || (isWorktree ? nameMainCheckout(gitFolder) : basename(folder)));
    // A folder that is called "global" must never write to the scope that every project reads.
    const isUsable = name.length <= MAX_NAME_LENGTH && !["", GLOBAL_SCOPE, ALL_SCOPES].includes(name);
    const { ino, birthtimeMs } = statSync(gitFolder);
    const id = `${ino} ${birthtimeMs}`;
    return { folder, path, id, name: isUsable ? name : lengthen(name, name), hasOrigin: Boolean(origin) };
  } catch {
    // A root may name a folder that cannot be read. The connection then has no project.
  }
}

const listUsers = (store: Store, name: string): { repository: string; path: string }[] =>
  store.all("SELECT repository, path FROM project_names WHERE name = ?", name);

/** A repository with no origin has its folder's name, unless another had that first. */
function chooseName(store: Store, { id, path, name, hasOrigin }: Checkout): string {
  const users = hasOrigin ? [] : listUsers(store, name).filter(({ repository }) => repository);
  // A repository that is restored from a backup has a new id, but its old path.
  const isFree = users.length === 0 || users.some((user) => user.repository === id || user.path === path);
  return isFree ? name : lengthen(name, path);
}

function listUsedNames(store: Store, { id, path, name, hasOrigin }: Checkout): string[] {
  // A fresh clone of the same origin at the same path carries on for the one before it.
  const predecessors = hasOrigin ? listUsers(store, name).filter((user) => user.path === path) : [];
  const used = store.all<{ name: string }>(
    "SELECT name FROM project_names WHERE repository IN (SELECT value FROM json_each(?))",
    JSON.stringify([id, ...predecessors.map(({ repository }) => repository)]),
  );
  // Before format 3 a name had only the last two parts of the origin. It counts until a repository uses it as its own.
  const short = name.split("/").slice(-2).join("/");
  const users = hasOrigin ? listUsers(store, short) : [];
  return [...used.map((row) => row.name), ...(users.length === 1 && !users[0]?.repository ? [short] : [])];
}

function recordName(store: Store, { id, path }: Checkout, name: string): void {
  store.run("INSERT OR IGNORE INTO project_names VALUES (?, ?, ?)", id, name, path);
}

/**
 * The project of the repository that contains `path`. With `orFolder`, a folder outside any repository is one too.
 * It never waits for the store or fails with it, and writes only when a repository with no origin first needs a name.
 */
export async function findProject(store: Store, path: string, { orFolder = false } = {}): Promise<Project | undefined> {
  const checkout = readCheckout(path, orFolder);
  if (!checkout) return undefined;
  const project: Project = { name: checkout.name, folder: checkout.folder };
  const claimName = (): void => {
    project.name = chooseName(store, checkout);
    recordName(store, checkout, project.name);
  };
  try {
    project.name = chooseName(store, checkout);
    const used = new Set(listUsedNames(store, checkout));
    const isRecorded = used.delete(project.name);
    if (used.size > 0) project.earlierNames = [...used];
    if (!isRecorded && !checkout.hasOrigin) store.writeNow(claimName);
  } catch {
    // A deferred write goes ahead of any other, so the name is settled before a note can be stored under it.
    if (!checkout.hasOrigin) store.deferWrite(claimName);
  }
  return project;
}

/** Goes with a write to `scope`. If that is the project's, its repository still reads it after its origin has changed. */
export function rememberProjectName(store: Store, { name, folder }: Project, scope = name): void {
  const checkout = folder && toScopeKey(scope) === name ? readCheckout(folder, false) : undefined;
  if (checkout?.hasOrigin && checkout.name === name) recordName(store, checkout, name);
}

/** The project that the owner means by `--scope`: the scope of that name, for `auto` the working directory's, or `none`. */
export async function findNamedProject(store: Store, scope = "auto"): Promise<Project> {
  const name = scope.trim();
  if (name === "auto") return (await findProject(store, process.cwd())) ?? { name: GLOBAL_SCOPE };
  return { name: name === "none" ? GLOBAL_SCOPE : name };
}

/** Whether the store had notes before format 3, whose scopes the migration recorded. */
export const hasOlderNotes = (store: Store): boolean =>
  store.get("SELECT 1 FROM project_names WHERE repository = ''") !== undefined;
