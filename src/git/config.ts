import { dirname, join, resolve } from "node:path";
import { expandTilde, findUserHome, resolveLinks } from "../base/paths.ts";
import { GitFileError, type Repository, readBranchName, readGitFile } from "./repository.ts";

/** A key is spelt as `git config --list` prints it, such as `core.excludesfile` or `remote.origin.url`. */
type Setting = { key: string; value: string };

/** What we use of git's config. */
export type GitConfig = {
  /** The user's global ignore list, which need not exist. */
  excludesFile: string;
  ignoreCase: boolean;
  originUrl?: string;
  /** `core.worktree`, by which the git folder of a submodule names its checkout. */
  worktree?: string;
  /** Every file that was looked for, as a change to any of them may change the rest. */
  files: string[];
};

/** Includes can form a loop, or double at each level. */
const MAX_FILES = 100;

const COMMENT = /[#;].*/;
const SECTION = /\[(?<section>[\w.-]+)(?:[ \t]+"(?<subsection>(?:[^"\\\n]|\\.)*)")?\]/;
const VARIABLE = /(?<name>[a-z][\w-]*)[ \t]*(?:=(?<value>(?:"(?:[^"\\\n]|\\[\s\S])*"|\\[\s\S]|[^"\\\n#;])*))?/;
const TOKEN = new RegExp(`${COMMENT.source}|${SECTION.source}|${VARIABLE.source}`, "gi");

/** A backslash at the end of a line continues the value. */
const ESCAPES: Record<string, string> = { "\n": "", n: "\n", t: "\t", b: "\b" };

const unquote = (value: string): string =>
  value.trim().replace(/"|\\([\s\S])/g, (_, escaped = "") => ESCAPES[escaped] ?? escaped);

function* parseSettings(text: string): Generator<Setting> {
  let prefix = "";
  for (const { groups = {} } of text.replaceAll("\r\n", "\n").matchAll(TOKEN)) {
    const { section, subsection, name, value = "true" } = groups;
    if (section) prefix = section.toLowerCase() + (subsection ? `.${subsection.replace(/\\(.)/g, "$1")}` : "");
    if (name) yield { key: `${prefix}.${name.toLowerCase()}`, value: unquote(value) };
  }
}

/** Whether the condition of an `includeIf` in `file` holds. */
function isMet(condition: string, file: string, repository: Repository, remoteUrls: string[]): boolean {
  const [, kind, given = ""] = /^(gitdir|gitdir\/i|onbranch|hasconfig:remote\.\*\.url):(.*)/.exec(condition) ?? [];
  const matches = (pattern: string, text = ""): boolean => new Bun.Glob(pattern.replace(/\/$/, "/**")).match(text);
  if (kind === undefined) return false;
  if (kind === "onbranch") return matches(given, readBranchName(repository.top));
  if (kind.startsWith("hasconfig")) return remoteUrls.some((url) => matches(given, url));
  const path = given.startsWith("./") ? join(dirname(file), given) : expandTilde(given);
  // Git also matches a path that reaches the repository through a link, and `gitFolder` is a real path.
  const pattern = path.startsWith("/") ? resolveLinks(path) + (path.endsWith("/") ? "/" : "") : `**/${path}`;
  const fold = (text: string): string => (kind === "gitdir/i" ? text.toLowerCase() : text);
  return [pattern, pattern.replace(/\/$/, "")].some((each) => matches(fold(each), fold(repository.gitFolder)));
}

/** Reads the system's, the user's and the repository's config, with all that they include. It may throw a `GitFileError`. */
export function readGitConfig(repository?: Repository): GitConfig {
  const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM = "/etc/gitconfig" } = process.env;
  const userFolder = join(XDG_CONFIG_HOME || join(findUserHome(), ".config"), "git");
  const userFiles = GIT_CONFIG_GLOBAL ? [GIT_CONFIG_GLOBAL] : [join(userFolder, "config"), expandTilde("~/.gitconfig")];
  const files: string[] = [];
  let remoteUrls: string[] = [];

  function readSettings(file: string): Setting[] {
    if (files.push(file) > MAX_FILES) throw new GitFileError(`git's config includes over ${MAX_FILES} files`);
    return [...parseSettings(readGitFile(file))].flatMap((setting) => {
      const condition = /^includeif\.(.*)\.path$/.exec(setting.key)?.[1];
      const isIncluded = condition
        ? repository && isMet(condition, file, repository, remoteUrls)
        : setting.key === "include.path";
      return isIncluded ? readSettings(resolve(dirname(file), expandTilde(setting.value))) : setting;
    });
  }

  // The repository's own settings are read first, because a condition in the user's may depend on its remotes.
  const ownFiles = repository ? [`${repository.commonFolder}/config`, `${repository.gitFolder}/config.worktree`] : [];
  const own = ownFiles.flatMap(readSettings);
  remoteUrls = own.filter(({ key }) => /^remote\..*\.url$/.test(key)).map(({ value }) => value);
  const settings = [...[GIT_CONFIG_SYSTEM, ...userFiles].flatMap(readSettings), ...own];
  const get = (wanted: string): string | undefined => settings.findLast(({ key }) => key === wanted)?.value;
  return {
    excludesFile: resolve(repository?.top ?? "/", expandTilde(get("core.excludesfile") ?? join(userFolder, "ignore"))),
    // Where nothing is set, case is ignored if the file system usually ignores it, as `git init` would have it.
    ignoreCase: !/^(false|no|off|0|)$/i.test(get("core.ignorecase") ?? String(process.platform === "darwin")),
    originUrl: own.find(({ key, value }) => key === "remote.origin.url" && value)?.value,
    worktree: own.findLast(({ key }) => key === "core.worktree")?.value,
    files,
  };
}
