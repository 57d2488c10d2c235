import { MAX_RESULT_BYTES } from "../../base/clip.ts";
import { UsageError } from "../../base/errors.ts";
import { CLIENTS } from "../../clients/catalogue.ts";
import { findHome } from "../../config/home.ts";
import type { ProjectSource } from "../../mcp/project.ts";
import type { ConnectionOptions } from "../../mcp/server.ts";
import { authenticate, TOKEN_VARIABLE } from "../../policy/tokens.ts";
import { type Command, defineCommand, reportFailure } from "../command.ts";

const DEFAULT_RESULT_BYTES = 1024 * 1024;
/** This leaves room for `session_get`'s notice and the start of one message. */
const MIN_RESULT_BYTES = 400;
/** A day is longer than any client waits, and well within the range of a timer. */
const MAX_WAIT_SECONDS = 86_400;
const MAX_SCOPE_LENGTH = 200;
const PROFILE_NAMES = CLIENTS.map(({ name }) => name).join(", ");

const FLAGS = {
  client: { value: "NAME", help: `Set the flags below to suit one of ${PROFILE_NAMES}.` },
  lenient: { help: "Accept wait_for_previous, an empty session_id, and values that arrive as strings." },
  "result-bytes": { value: "N", help: "The size that a result's text must fit. The default is 1 MiB." },
  "wait-seconds": { value: "N", help: "Report a turn as pending after N seconds, and let it go on. 0 is off." },
  scope: { value: "NAME|auto|none", help: "The project. The default, auto, finds the client's git repository." },
};

type ServeFlags = { [Name in keyof typeof FLAGS]?: Name extends "lenient" ? true : string };

/** `parseArgs` would do, but loading `node:util` adds about 3 ms to every start. */
function parseFlags(words: string[]): ServeFlags {
  const flags: Record<string, unknown> = {};
  while (words.length > 0) {
    const [, name = "", inline] = /^--([^=]+)(?:=(.*))?$/s.exec(words.shift() as string) ?? [];
    const takesValue = name !== "lenient";
    const value = inline ?? (takesValue && !words[0]?.startsWith("--") ? words.shift() : undefined);
    if (!Object.hasOwn(FLAGS, name) || name in flags || takesValue !== (value !== undefined)) {
      const problem = name ? `--${name} is unknown, repeated or has a wrong value` : "mcp serve takes no argument";
      throw new UsageError(`${problem}. See \`openprogram mcp serve --help\`.`);
    }
    flags[name] = value ?? true;
  }
  return flags;
}

function parseResultBytes(flag: string): number {
  if (/^\d+$/.test(flag) && Number(flag) >= MIN_RESULT_BYTES) return Math.min(Number(flag), MAX_RESULT_BYTES);
  throw new UsageError(`--result-bytes takes a whole number of bytes, at least ${MIN_RESULT_BYTES}.`);
}

function parseWaitSeconds(flag: string): number {
  if (/^(\d+\.?\d*|\.\d+)$/.test(flag)) return Math.min(Number(flag), MAX_WAIT_SECONDS);
  throw new UsageError("--wait-seconds takes a number of seconds, such as 45 or 0.5. 0 turns it off.");
}

/** This is read now because the server soon changes to `/`. A deleted directory must not keep it from starting. */
function readStartDirectory(): string {
  try {
    return process.cwd();
  } catch {
    return "/";
  }
}

function parseScope(name: string): ProjectSource {
  if (name === "none") return { kind: "none" };
  if (name === "auto") return { kind: "auto", startDirectory: readStartDirectory() };
  if (name !== "" && name !== "*" && name.length <= MAX_SCOPE_LENGTH) return { kind: "named", name };
  throw new UsageError(`--scope takes auto, none, or a name of at most ${MAX_SCOPE_LENGTH} characters other than *.`);
}

/** A flag wins over the client's profile, and the profile over the default. */
export function resolveConnectionOptions(flags: ServeFlags): ConnectionOptions {
  const profile = CLIENTS.find(({ name }) => name === flags.client)?.profile;
  if (flags.client !== undefined && !profile)
    throw new UsageError(`--client takes one of ${PROFILE_NAMES}. For any other client, leave it out.`);
  const { "result-bytes": bytes, "wait-seconds": seconds } = flags;
  return {
    ...profile,
    // In every named client a model writes the arguments, and models send "" for no session, or JSON as a string.
    lenient: flags.lenient ?? profile !== undefined,
    resultBytes: bytes === undefined ? (profile?.resultBytes ?? DEFAULT_RESULT_BYTES) : parseResultBytes(bytes),
    waitSeconds: seconds === undefined ? (profile?.waitSeconds ?? 0) : parseWaitSeconds(seconds),
    projectSource: parseScope(flags.scope?.trim() ?? "auto"),
  };
}

async function serve(flags: ServeFlags): Promise<number> {
  const options = resolveConnectionOptions(flags);
  const home = findHome();
  // Authentication comes before stdin, the config, the database or any tool is touched.
  const identity = authenticate(home, process.env[TOKEN_VARIABLE]);
  await (await import("../../mcp/serve.ts")).serve(home, identity, options);
  return 0;
}

/** Runs a whole `mcp serve` command line, and returns its exit code. This is the bundle's entry. */
export const startServer = (argv: string[]): Promise<number> =>
  Promise.try(() => serve(parseFlags(argv.slice(2)))).catch(reportFailure);

export const commands: Command[] = [
  defineCommand({
    name: "mcp serve",
    summary: `Serve MCP on stdio to a client that has the token in ${TOKEN_VARIABLE}.`,
    flags: FLAGS,
    run: (_, flags) => serve(flags),
  }),
];
