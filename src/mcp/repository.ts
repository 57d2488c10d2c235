import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Project } from "../policy/caller.ts";

// Git is never run here, because a repository's own config can make git execute a program.

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_NAME_LENGTH = 200;

/** Returns "" for anything but a small regular file, since reading a FIFO or a device could block the server. */
function readGitFile(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path, "utf8").trim() : "";
  } catch {
    return "";
  }
}

/** In a worktree or a submodule, `.git` is a file that points to the git directory. */
function findGitDirectory(folder: string): string | undefined {
  const link = /^gitdir: *(.+)/.exec(readGitFile(join(folder, ".git")))?.[1];
  const directory = resolve(folder, link ?? ".git");
  return link || readGitFile(join(directory, "HEAD")) ? directory : undefined;
}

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

/** Names the main checkout after its git directory, which is `shop/.git`, `shop/.bare` or `shop.git`. */
function nameMainCheckout(gitDirectory: string): string {
  const name = basename(gitDirectory);
  return name.startsWith(".") ? basename(dirname(gitDirectory)) : name.replace(/\.git$/, "");
}

function nameProject(folder: string, gitDirectory: string): string {
  // Only a linked worktree has `commondir`, which leads to the git directory that it shares.
  const common = readGitFile(join(gitDirectory, "commondir"));
  const shared = resolve(gitDirectory, common);
  const origin = parseRepositoryName(findOriginUrl(readGitFile(join(shared, "config"))) ?? "");
  return (origin || (common ? nameMainCheckout(shared) : basename(folder))).toLowerCase().slice(0, MAX_NAME_LENGTH);
}

function resolveExisting(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** Finds the innermost git repository that contains `path`. */
export function findRepository(path: string): Project | undefined {
  for (let folder = resolveExisting(path); folder && folder !== "/"; folder = dirname(folder)) {
    const gitDirectory = findGitDirectory(folder);
    if (gitDirectory) return { name: nameProject(folder, gitDirectory), folder };
  }
}
