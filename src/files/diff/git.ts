import { log } from "../../base/log.ts";
import type { Repository } from "../../git/repository.ts";
import { signalGroup, startGroup } from "../../tools/processes/groups.ts";
import { ToolError } from "../../tools/result.ts";
import { type Content, HEAD_BYTES, MAX_FILE_BYTES } from "../open.ts";

// A repository is not trusted, and its config can make git run programs, write and fetch. So git runs only commands
// that list and read, and never `git diff` in the repository, which would rewrite the index and run a hook.

/** Where and how git runs. The signal kills it. */
export type Git = { cwd: string; env: Record<string, string>; signal: AbortSignal };

/** What git said when it failed may name a private file, so only the log gets that. */
function logGitFailure(detail: string): ToolError {
  log(detail);
  return new ToolError(
    "GIT_UNAVAILABLE",
    "Git could not read the repository, which may lack an object. In a partial clone, run the same `git diff` once to fetch it. The server's log has git's message.",
  );
}

/** Runs git and yields its output. Throws a `ToolError` at the end unless git exits with one of `statuses`. */
export async function* streamGit(git: Git, args: string[], input = "", statuses = [0]): AsyncGenerator<Buffer> {
  git.signal.throwIfAborted();
  // Searching from the root keeps a relative entry of PATH from finding a `git` in the repository.
  const program = Bun.which("git", { PATH: process.env.PATH, cwd: "/" });
  if (!program)
    throw new ToolError("GIT_UNAVAILABLE", "There is no git on the server's PATH. Install it, or add its folder.");
  const child = startGroup([program, ...args], git);
  const kill = (): void => signalGroup(child.pid, "SIGKILL");
  git.signal.addEventListener("abort", kill);
  try {
    void Promise.allSettled([child.stdin.write(input), child.stdin.end()]);
    const stderr = child.stderr.text();
    for await (const chunk of child.stdout) yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const status = await child.exited;
    git.signal.throwIfAborted();
    if (!statuses.includes(status)) throw logGitFailure(`git ${args[0]} failed: ${(await stderr).slice(-2000).trim()}`);
  } finally {
    git.signal.removeEventListener("abort", kill);
    kill();
  }
}

export async function runGit(git: Git, args: string[], input?: string, statuses?: number[]): Promise<string> {
  return Buffer.concat(await Array.fromAsync(streamGit(git, args, input, statuses))).toString();
}

/** Variables that set config keys to nothing. Git's `-c` would not do, as it cannot take a key that holds `=`. */
function blankKeys(keys: string[]): Git["env"] {
  const env: Git["env"] = { GIT_CONFIG_COUNT: String(keys.length) };
  for (const [index, key] of keys.entries())
    Object.assign(env, { [`GIT_CONFIG_KEY_${index}`]: key, [`GIT_CONFIG_VALUE_${index}`]: "" });
  return env;
}

/** Git for a repository, with no network, no file system monitor and no filter. */
export async function openGit({ top, gitFolder }: Repository, signal: AbortSignal): Promise<Git> {
  const userConfig = Object.entries(process.env).filter(([name]) =>
    /^(XDG_CONFIG_HOME|GIT_CONFIG_(GLOBAL|SYSTEM))$/.test(name),
  );
  const env = {
    ...(Object.fromEntries(userConfig) as Git["env"]),
    GIT_DIR: gitFolder,
    GIT_WORK_TREE: top,
    GIT_LITERAL_PATHSPECS: "1",
    // A partial clone fetches what it lacks. The repository's config could override `protocol.allow`, but not these.
    GIT_NO_LAZY_FETCH: "1",
    GIT_ALLOW_PROTOCOL: "none",
    ...blankKeys(["core.fsmonitor"]),
  };
  // An old git ignores the blanked keys, so no other command may run until this one has shown that they apply.
  const listed = await runGit({ cwd: top, env, signal }, ["config", "--list", "--name-only", "--show-scope", "-z"]);
  if (!listed.endsWith("command\0core.fsmonitor\0"))
    throw new ToolError("GIT_UNAVAILABLE", "This git is too old to be run safely. Install git 2.31 or later.");
  // A clean filter runs whenever git compares a file's content.
  const filters = listed.split("\0").filter((key) => key.startsWith("filter."));
  if (filters.some((key) => key.includes("\ufffd")))
    throw new ToolError("GIT_UNAVAILABLE", "Git's config has a filter whose name is not UTF-8. Rename or remove it.");
  return { cwd: top, env: { ...env, ...blankKeys(["core.fsmonitor", ...filters]) }, signal };
}

/** Yields the blobs with these ids in order. Of one that is too large to be shown it keeps only the start. */
export async function* readBlobs(git: Git, ids: string[]): AsyncGenerator<Content, undefined> {
  if (ids.length === 0) return;
  let pending: Buffer = Buffer.alloc(0);
  let blob: (Content & { received: number }) | undefined;
  for await (const chunk of streamGit(git, ["cat-file", "--batch", "--buffer"], `${ids.join("\n")}\n`)) {
    pending = pending.length > 0 ? Buffer.concat([pending, chunk]) : chunk;
    // Each blob comes as a line `<id> blob <size>`, its bytes and a line feed.
    while (blob ? pending.length > 0 : pending.includes(10)) {
      if (!blob) {
        const header = pending.toString("latin1", 0, pending.indexOf(10));
        const size = Number(/ blob (\d+)$/.exec(header)?.[1]);
        if (Number.isNaN(size)) throw logGitFailure(`git cat-file said: ${header}`);
        blob = { bytes: Buffer.allocUnsafe(size > MAX_FILE_BYTES ? HEAD_BYTES : size), size, received: 0 };
        pending = pending.subarray(header.length + 1);
      }
      const part = pending.subarray(0, blob.size + 1 - blob.received);
      if (blob.received < blob.bytes.length) part.copy(blob.bytes, blob.received);
      blob.received += part.length;
      pending = pending.subarray(part.length);
      if (blob.received <= blob.size) continue;
      yield blob;
      blob = undefined;
    }
  }
}
