import { mkdirSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { getErrorMessage, OwnerError } from "../base/errors.ts";
import { expandTilde, findUserHome } from "../base/paths.ts";

/** The state directory and what it holds. */
export type Home = {
  directory: string;
  token: string;
  config: string;
  database: string;
  tools: string;
  locks: string;
};

export function describeHome(directory: string): Home {
  return {
    directory,
    token: join(directory, "mcp_server_token"),
    config: join(directory, "config.json"),
    database: join(directory, "openprogram.db"),
    tools: join(directory, "tools"),
    locks: join(directory, "locks"),
  };
}

export function getDefaultDirectory(): string {
  return join(findUserHome(), ".openprogram-mcp");
}

/** A relative path is refused: it would let whichever repository a client starts in supply the state. */
export function findHome(): Home {
  const directory = expandTilde(process.env.OPENPROGRAM_HOME || getDefaultDirectory());
  if (isAbsolute(directory)) return describeHome(resolve(directory));
  throw new OwnerError(`OPENPROGRAM_HOME is "${directory}", which is not an absolute path. Give the full path.`);
}

export function createHome(home: Home): void {
  try {
    mkdirSync(home.directory, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new OwnerError(
      `Cannot create the state directory (${getErrorMessage(error)}). Set OPENPROGRAM_HOME to a folder that you can write.`,
    );
  }
}
