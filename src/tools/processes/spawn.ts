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

/** Reads a stream to its end, so that its writer never blocks. Of a long one it keeps the start and the end. */
function collectOutput(stream: ReadableStream<Uint8Array>): { ended: Promise<void>; text(): string } {
  const half = MAX_OUTPUT_BYTES / 2;
  const start: Uint8Array[] = [];
  const end: Uint8Array[] = [];
  let total = 0;
  let endBytes = 0;

  async function read(): Promise<void> {
    for await (const chunk of stream) {
      const room = Math.max(half - total, 0);
      total += chunk.length;
      if (room > 0) start.push(chunk.subarray(0, room));
      if (room >= chunk.length) continue;
      end.push(chunk.subarray(room));
      endBytes += chunk.length - room;
      while (end[0] && endBytes - end[0].length >= half) endBytes -= end.shift()?.length ?? 0;
    }
  }

  function text(): string {
    if (total <= MAX_OUTPUT_BYTES) return Buffer.concat([...start, ...end]).toString();
    return Buffer.concat(start).toString() + CLIP_MARK + Buffer.concat(end).subarray(-half).toString();
  }

  return { ended: read().catch(() => {}), text };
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
