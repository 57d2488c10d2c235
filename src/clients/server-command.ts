import { join } from "node:path";
import { ISOLATION_FLAGS } from "../base/system.ts";

/**
 * How a client starts the server: by absolute paths, so that neither PATH nor the working directory matters.
 * It names `main.ts` and never the bundle, because `main.ts` can tell at each start whether the bundle still matches.
 */
export function buildServerCommand(flags: string[] = []): { command: string; args: string[] } {
  const program = Bun.isStandaloneExecutable ? [] : [...ISOLATION_FLAGS, "run", join(import.meta.dir, "../main.ts")];
  return { command: process.execPath, args: [...program, "mcp", "serve", ...flags] };
}
