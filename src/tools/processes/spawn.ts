import { CLIP_MARK } from "../../base/clip.ts";
import type { ToolContext } from "../tool.ts";
import { signalGroup, startGroup } from "./groups.ts";

const MAX_OUTPUT_BYTES = 8 * 1024 * 1024;
const LAST_OUTPUT_MS = 100;

/**
 * Holds a program back until we write a line, by when the reaper knows of its group: a server killed in between would
 * leave it running. The shell then becomes the program, and never parses its arguments. A mount needs no such hold,
 * as its stdin ends with us.
 */
const HOLD = ["/bin/sh", "-c", 'read -r _ && unset PWD _ && exec "$@" </dev/null', "sh"];

/** Joins output. Of one that is too long it keeps the start and the end, so a second call drops the first one's mark. */
function joinOutput(chunks: Uint8Array[]): Buffer {
  const whole = Buffer.concat(chunks);
  if (whole.length <= MAX_OUTPUT_BYTES) return whole;
  const half = MAX_OUTPUT_BYTES / 2;
  return Buffer.concat([whole.subarray(0, half), Buffer.from(CLIP_MARK), whole.subarray(-half)]);
}

/** Reads a stream to its end, so that its writer never blocks, in a bounded amount of memory. */
function collectOutput(stream: ReadableStream<Uint8Array>): { ended: Promise<void>; text(): string } {
  let chunks: Uint8Array[] = [];
  let added = 0;
  function write(chunk: Uint8Array): void {
    chunks.push(chunk);
    added += chunk.length;
    if (added > MAX_OUTPUT_BYTES) [chunks, added] = [[joinOutput(chunks)], 0];
  }
  const ended = stream.pipeTo(new WritableStream({ write })).catch(() => {});
  return { ended, text: () => joinOutput(chunks).toString() };
}

/** `ctx.spawn` for one call. After `stop`, it refuses. */
export function createSpawner(): { spawn: ToolContext["spawn"]; stop(signal: "SIGTERM" | "SIGKILL"): void } {
  const leaders: number[] = [];
  let stopped = false;
  return {
    async spawn(argv, { cwd = "/", env } = {}) {
      if (stopped) throw new Error("ctx.spawn: the call has ended");
      const [program = ""] = argv;
      const search = { cwd, PATH: env?.PATH ?? process.env.PATH };
      if (!Bun.which(program, search)) throw new Error(`ctx.spawn: there is no program "${program}"`);
      const child = startGroup([...HOLD, ...argv], { cwd, env });
      void Promise.allSettled([child.stdin.write("\n"), child.stdin.end()]);
      leaders.push(child.pid);
      const [stdout, stderr] = [collectOutput(child.stdout), collectOutput(child.stderr)];
      const exitCode = await child.exited;
      // A process left in the background may hold the pipes open forever.
      await Promise.race([Promise.all([stdout.ended, stderr.ended]), Bun.sleep(LAST_OUTPUT_MS)]);
      return { exitCode, stdout: stdout.text(), stderr: stderr.text() };
    },
    stop(signal) {
      stopped = true;
      for (const leader of leaders) signalGroup(leader, signal);
    },
  };
}
