import { MAX_RESULT_BYTES } from "../../base/clip.ts";
import { UsageError } from "../../base/errors.ts";
import { CLIENT_PROFILES, type ClientProfile, isClientName } from "../../clients/profiles.ts";
import { findHome } from "../../config/home.ts";
import type { ProjectSource } from "../../mcp/project.ts";
import type { ConnectionOptions } from "../../mcp/server.ts";
import { authenticate, TOKEN_VARIABLE } from "../../policy/tokens.ts";
import { type Command, defineCommand } from "../command.ts";

const DEFAULT_RESULT_BYTES = 1024 * 1024;
/** This leaves room for `session_get`'s notice and the start of one message. */
const MIN_RESULT_BYTES = 400;
/** A day is longer than any client waits, and well within the range of a timer. */
const MAX_WAIT_SECONDS = 86_400;
const MAX_SCOPE_LENGTH = 200;
const PROFILE_NAMES = Object.keys(CLIENT_PROFILES).join(", ");

type ServeFlags = { client?: string; lenient?: true; "result-bytes"?: string; "wait-seconds"?: string; scope?: string };

function findProfile(name: string): ClientProfile {
  if (isClientName(name)) return CLIENT_PROFILES[name];
  throw new UsageError(`--client takes one of ${PROFILE_NAMES}. For any other client, leave it out.`);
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

function parseScope(flag: string): ProjectSource {
  if (flag === "none") return { kind: "none" };
  if (flag === "auto") return { kind: "auto", startDirectory: readStartDirectory() };
  if (flag.trim() !== "" && flag !== "*" && flag.length <= MAX_SCOPE_LENGTH) return { kind: "named", name: flag };
  throw new UsageError(`--scope takes auto, none, or a name of at most ${MAX_SCOPE_LENGTH} characters other than *.`);
}

/** A flag wins over the client's profile, and the profile over the default. */
export function resolveConnectionOptions(flags: ServeFlags): ConnectionOptions {
  const profile = flags.client === undefined ? undefined : findProfile(flags.client);
  const { "result-bytes": bytes, "wait-seconds": seconds } = flags;
  return {
    // In every named client a model writes the arguments, and models send "" for no session, or JSON as a string.
    lenient: flags.lenient ?? profile !== undefined,
    resultBytes: bytes === undefined ? (profile?.resultBytes ?? DEFAULT_RESULT_BYTES) : parseResultBytes(bytes),
    waitSeconds: seconds === undefined ? (profile?.waitSeconds ?? 0) : parseWaitSeconds(seconds),
    projectSource: parseScope(flags.scope ?? (profile ? "auto" : "none")),
    emptyStructuredContent: profile?.emptyStructuredContent,
  };
}

export const commands: Command[] = [
  defineCommand({
    name: "mcp serve",
    summary: `Serve MCP on stdio to a client that has the token in ${TOKEN_VARIABLE}.`,
    flags: {
      client: { value: "NAME", help: `Set the flags below to suit one of ${PROFILE_NAMES}.` },
      lenient: { help: "Accept wait_for_previous, an empty session_id, and values that arrive as strings." },
      "result-bytes": { value: "N", help: "The size that a result's text must fit. The default is 1 MiB." },
      "wait-seconds": { value: "N", help: "Report a turn as pending after N seconds, and let it go on. 0 is off." },
      scope: { value: "NAME|auto|none", help: "The project that notes belong to. auto finds the git repository." },
    },
    async run(_, flags) {
      const options = resolveConnectionOptions(flags);
      const home = findHome();
      // Authentication comes before stdin, the config, the database or any tool is touched.
      const identity = authenticate(home, process.env[TOKEN_VARIABLE]);
      await (await import("../../mcp/serve.ts")).serve(home, identity, options);
    },
  }),
];
