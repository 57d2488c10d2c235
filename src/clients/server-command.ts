import { join } from "node:path";

/** Without these, Bun would run the working directory's `bunfig.toml` preload and load its `.env` before we start. */
const ISOLATION_FLAGS = ["--no-env-file", "--config=/dev/null", "--no-install"];

/**
 * How a client starts the server: by absolute paths, so that neither PATH nor the working directory matters.
 * It names `main.ts` and never the bundle, because `main.ts` can tell at each start whether the bundle still matches.
 */
export function buildServerCommand(flags: string[] = []): { command: string; args: string[] } {
  const program = Bun.isStandaloneExecutable ? [] : [...ISOLATION_FLAGS, "run", join(import.meta.dir, "../main.ts")];
  return { command: process.execPath, args: [...program, "mcp", "serve", ...flags] };
}
