import { CLIP_MARK } from "../../base/clip.ts";
import type { ToolContext } from "../tool.ts";
import { signalGroup, startGroup } from "./groups.ts";

const OUTPUT_BYTES = 8 * 1024 * 1024;
const LAST_OUTPUT_MS = 100;

/**
 * Holds a program back until we write a line, by when the reaper knows of its group: a server killed in between would
 * leave it running. The shell then becomes the program, and never parses its arguments. A mount needs no such hold,
 * as its stdin ends with us.
 */
const HOLD = ["/bin/sh", "-c", 'read -r _ && unset PWD _ && exec "$@" </dev/null', "sh"];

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
    Buffer.concat(chunks).toString("utf8", 0, OUTPUT_BYTES) + (size > OUTPUT_BYTES ? CLIP_MARK : "");
  return { ended: read().catch(() => {}), text };
}

/** `ctx.spawn` for one call. After `stop`, it refuses. */
export function createSpawner(): { spawn: ToolContext["spawn"]; stop(signal: "SIGTERM" | "SIGKILL"): void } {
  const leaders: number[] = [];
  let stopped = false;
  return {
    async spawn(argv, options = {}) {
      if (stopped) throw new Error("ctx.spawn: the call has ended");
      const [program = ""] = argv;
      const search = { cwd: options.cwd ?? "/", PATH: options.env?.PATH ?? process.env.PATH };
      if (!Bun.which(program, search)) throw new Error(`ctx.spawn: there is no program "${program}"`);
      const child = startGroup([...HOLD, ...argv], options);
      void Promise.allSettled([child.stdin.write("\n"), child.stdin.end()]);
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
