import { redact } from "./log.ts";

/** A problem that the owner can fix. The message names the cause and the fix, and is shown without a stack. */
export class OwnerError extends Error {
  readonly exitCode: number = 1;
}

/** A command line that makes no sense. */
export class UsageError extends OwnerError {
  override readonly exitCode: number = 2;
}

/** The codes of JSON-RPC's errors, and ours for a request that `prompt_cancel` has stopped. */
export const RPC = {
  CANCELLED: 0,
  PARSE_ERROR: -32700,
  INVALID_REQUEST: -32600,
  METHOD_NOT_FOUND: -32601,
  INVALID_PARAMS: -32602,
  INTERNAL_ERROR: -32603,
};

/** A JSON-RPC error whose message is meant for the wire. The SDK's own class would put a prefix on it. */
export class ProtocolError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(redact(message));
  }
}

export function getErrorMessage(error: unknown): string {
  const message = (error as { message?: unknown } | null)?.message;
  return typeof message === "string" ? message : Bun.inspect(error);
}

/** The `code` of a system or SQLite error, such as `ENOENT`; empty for anything else. */
export function getErrorCode(error: unknown): string {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" ? code : "";
}

/**
 * What a caller is told of an unexpected exception, whose own text stays in the log. A server loads much of its code on
 * first use, so after an upgrade it mixes two versions.
 */
export const INTERNAL_ERROR_MESSAGE =
  "The server met an error of its own. Its log has the details. If openprogram was just upgraded, restart the client.";
