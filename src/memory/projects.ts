import { realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { findGitFolder, readGitFile } from "../git/repository.ts";
import type { Project } from "../policy/authority.ts";
import type { Store } from "../store/database.ts";

// Git is never run here, because a repository's own config can make git execute a program.

const MAX_NAME_LENGTH = 200;

/** Returns the first `url` of the remote `origin` in the text of a git config file. */
function findOriginUrl(config: string): string | undefined {
  let inOrigin = false;
  for (const line of config.split("\n")) {
    const [, header, setting = line] = /^\s*\[([^\]]*)\](.*)/.exec(line) ?? [];
    if (header !== undefined) inOrigin = /^remote(\s+"origin"|\.origin)$/i.test(header.trim());
    const [, quoted, bare] = /^\s*url\s*=\s*(?:"([^"]*)"|([^#;]*))/i.exec(setting) ?? [];
    const url = (quoted ?? bare)?.trim();
    if (inOrigin && url) return url;
  }
}

/** Returns the last two names of the path in `scheme://host/path`, `user@host:path` or a plain path. */
function parseRepositoryName(url: string): string {
  const path = url.replace(/^[\w+.:-]+:\/\/[^/]*|^[^/]*:/, "").replace(/[?#].*/, "");
  const names = path.replace(/\.git\/*$/i, "").split("/");
  // Azure DevOps puts `_git` in a repository's HTTPS address but not in its SSH address.
  return names
    .filter((name) => !["", ".", "..", "~", "_git"].includes(name))
    .slice(-2)
    .join("/");
}

/** Names the main checkout after its git folder, which is `shop/.git`, `shop/.bare` or `shop.git`. */
function nameMainCheckout(gitFolder: string): string {
  const name = basename(gitFolder);
  return name.startsWith(".") ? basename(dirname(gitFolder)) : name.replace(/\.git$/, "");
}

function nameProject(folder: string, gitFolder: string): string {
  // Only a linked worktree has `commondir`, which leads to the git folder that it shares.
  const common = readGitFile(join(gitFolder, "commondir")).trim();
  const shared = resolve(gitFolder, common);
  const origin = parseRepositoryName(findOriginUrl(readGitFile(join(shared, "config"))) ?? "");
  return (origin || (common ? nameMainCheckout(shared) : basename(folder))).toLowerCase().slice(0, MAX_NAME_LENGTH);
}

/** Finds the innermost git repository that contains `path`. Like git, it passes over a `.git` that has no HEAD. */
export function findRepository(path: string): Project | undefined {
  try {
    for (let folder = realpathSync.native(path); folder !== "/"; folder = dirname(folder)) {
      const gitFolder = findGitFolder(folder);
      const isLinked = gitFolder !== join(folder, ".git");
      if (isLinked || readGitFile(join(gitFolder, "HEAD"))) return { name: nameProject(folder, gitFolder), folder };
    }
  } catch {
    // A root may name a folder on another machine, or one that cannot be read. The connection then has no project.
  }
}

/** The project of the repository that contains `path`. With `orFolder`, a folder outside any repository is one too. */
export async function findProject(
  _store: Store,
  path: string,
  { orFolder = false } = {},
): Promise<Project | undefined> {
  return findRepository(path) ?? (orFolder ? { name: basename(path).toLowerCase(), folder: path } : undefined);
}
