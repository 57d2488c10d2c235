import { join } from "node:path";

/** Without these, Bun would run the working directory's `bunfig.toml` preload and load its `.env` before we start. */
const GUARDS = ["--no-env-file", "--config=/dev/null", "--no-install"];

/** How a client starts the server: by absolute paths, so that neither PATH nor the working directory matters. */
export function serverCommand(flags: string[] = []): { command: string; args: string[] } {
  return {
    command: process.execPath,
    args: [...GUARDS, "run", join(import.meta.dir, "../main.ts"), "mcp", "serve", ...flags],
  };
}
