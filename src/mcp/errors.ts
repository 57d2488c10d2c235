import { INTERNAL_ERROR_MESSAGE } from "../base/errors.ts";
import { log, redact } from "../base/log.ts";
import { StoreError } from "../store/errors.ts";
import { INTERNAL_ERROR } from "./stdio/frames.ts";

/** A JSON-RPC error whose message is meant for the wire. The SDK's own class would put a prefix on it. */
export class ProtocolError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(redact(message));
  }
}

/** One of the six tools failed in a way that the calling model should read: `isError`, with this as its payload. */
export class ToolFailure extends Error {
  constructor(readonly payload: { error: string; reason_code: string; session_id?: string; text?: string }) {
    super(payload.error);
    payload.session_id &&= redact(payload.session_id);
  }
}

export const createCancelledError = (): ProtocolError => new ProtocolError(0, "Request cancelled");

/** The one boundary. The SDK sends whatever is thrown verbatim, so anything unforeseen loses its text here. */
export function toWireError(error: unknown, sessionId?: string): ProtocolError | ToolFailure {
  if (error instanceof ProtocolError || error instanceof ToolFailure) return error;
  if (error instanceof StoreError)
    return new ToolFailure({ error: error.message, reason_code: "STORE_UNAVAILABLE", session_id: sessionId });
  log("a request failed", error);
  return new ProtocolError(INTERNAL_ERROR, INTERNAL_ERROR_MESSAGE);
}
