import { type Subprocess, spawn } from "bun";
import type { SpawnOptions } from "../tool.ts";

type Leader = Subprocess<"pipe", "pipe", "pipe">;

/** With `ipc`, the process gets Bun's channel for messages. */
type GroupOptions = SpawnOptions & { ipc?(message: unknown): void };

const INHERITED = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];
const STOP_TIMEOUT_MS = 200;

/** Process groups that may still have a member, by their leader's id. */
const groups = new Map<number, Leader>();
let reaper: Subprocess<"pipe"> | undefined;

/** The real `process.exit`, saved before modules are given one that throws. */
export const exit: (code?: number) => never = process.exit.bind(process);

export function getMinimalEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(INHERITED.flatMap((name) => (name in process.env ? [[name, process.env[name]]] : [])));
}

/** A server that is killed outright cannot stop its children. This shell kills them when our end of its pipe closes. */
function updateReaper(): void {
  const script = 'while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done';
  reaper ??= spawn(["/bin/sh", "-c", script], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  reaper.unref();
  if (reaper.killed) return;
  reaper.stdin.write(`${[...groups.keys()].join(" ")}\n`);
  reaper.stdin.flush();
}

/** Starts a process as the leader of a new group, with none of our secrets and none of our stdio. */
export function startGroup(argv: string[], { cwd = "/", env, ipc }: GroupOptions): Leader {
  if (!reaper) updateReaper();
  const child = spawn(argv, {
    cwd,
    env: { ...getMinimalEnvironment(), ...env },
    detached: true,
    stdio: ["pipe", "pipe", "pipe"],
    ipc,
  });
  groups.set(child.pid, child);
  updateReaper();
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
  updateReaper();
}

export function killAllGroups(): void {
  for (const leader of groups.keys()) signalGroup(leader, "SIGKILL");
}

/** Stops groups as MCP advises for a mount: by closing the leader's stdin, then by SIGTERM, and then by SIGKILL. */
export async function stopGroups(leaders: Leader[]): Promise<void> {
  const waitForExit = () =>
    Promise.race([Promise.all(leaders.map(({ exited }) => exited)), Bun.sleep(STOP_TIMEOUT_MS)]);
  void Promise.allSettled(leaders.map(async ({ stdin }) => stdin.end()));
  await waitForExit();
  for (const { pid } of leaders) signalGroup(pid, "SIGTERM");
  await waitForExit();
  for (const { pid } of leaders) signalGroup(pid, "SIGKILL");
}

export const stopAllGroups = (): Promise<void> => stopGroups([...groups.values()]);
