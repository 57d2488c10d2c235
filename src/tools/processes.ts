import { type Subprocess, spawn } from "bun";
import type { SpawnOptions, ToolContext } from "./tool.ts";

const INHERITED = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];
const OUTPUT_BYTES = 8 * 1024 * 1024;
const LAST_OUTPUT_MS = 100;

/** Process groups that may still have a member, by their leader's id. */
const groups = new Set<number>();
let reaper: Subprocess<"pipe"> | undefined;

/** A server that is killed outright cannot stop its children. This shell sees our end of its pipe close, and does. */
function tellReaper(): void {
  const script = 'while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done';
  reaper ??= spawn(["/bin/sh", "-c", script], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  reaper.unref();
  if (reaper.killed) return;
  reaper.stdin.write(`${[...groups].join(" ")}\n`);
  reaper.stdin.flush();
}

/** Starts a process as the leader of a new group, with none of our secrets and none of our stdio. */
export function startGroup<Input extends "pipe" | "ignore">(
  argv: string[],
  { cwd = "/", env }: SpawnOptions,
  stdin: Input,
): Subprocess<Input, "pipe", "pipe"> {
  if (!reaper) tellReaper();
  const inherited = Object.fromEntries(
    INHERITED.flatMap((name) => (name in process.env ? [[name, process.env[name]]] : [])),
  );
  const child = spawn(argv, {
    cwd,
    env: { ...inherited, ...env },
    detached: true,
    stdin,
    stdout: "pipe",
    stderr: "pipe",
  });
  groups.add(child.pid);
  tellReaper();
  return child;
}

export function signalGroup(leader: number, signal: "SIGTERM" | "SIGKILL"): void {
  if (!groups.has(leader)) return;
  try {
    process.kill(-leader, signal);
    if (signal === "SIGTERM") return;
  } catch {
    // The group is empty already.
  }
  groups.delete(leader);
  tellReaper();
}

export function killAllGroups(): void {
  for (const leader of groups) signalGroup(leader, "SIGKILL");
}

/** Reads a stream to its end, so that its writer never blocks, and keeps the start. */
function collect(stream: ReadableStream<Uint8Array>): { ended: Promise<void>; text(): string } {
  const chunks: Uint8Array[] = [];
  let size = 0;
  const read = async (): Promise<void> => {
    for await (const chunk of stream) {
      if (size < OUTPUT_BYTES) chunks.push(chunk);
      size += chunk.length;
    }
  };
  const text = (): string =>
    Buffer.concat(chunks).toString("utf8", 0, OUTPUT_BYTES) + (size > OUTPUT_BYTES ? "… [clipped]" : "");
  return { ended: read().catch(() => {}), text };
}

/** `ctx.spawn` for one call. After `stop`, it refuses. */
export function createSpawner(): { spawn: ToolContext["spawn"]; stop(signal: "SIGTERM" | "SIGKILL"): void } {
  const leaders: number[] = [];
  let stopped = false;
  return {
    async spawn(argv, options = {}) {
      if (stopped) throw new Error("ctx.spawn: the call has ended");
      const child = startGroup(argv, options, "ignore");
      leaders.push(child.pid);
      const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
      const exitCode = await child.exited;
      // A process left in the background may hold the pipes open for good.
      await Promise.race([Promise.all([stdout.ended, stderr.ended]), Bun.sleep(LAST_OUTPUT_MS)]);
      return { exitCode, stdout: stdout.text(), stderr: stderr.text() };
    },
    stop(signal) {
      stopped = true;
      for (const leader of leaders) signalGroup(leader, signal);
    },
  };
}
