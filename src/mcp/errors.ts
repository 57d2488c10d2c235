import { INTERNAL_ERROR_MESSAGE } from "../base/errors.ts";
import { log, redact } from "../base/log.ts";
import { StoreError } from "../store/errors.ts";
import { RequestRefused } from "../turn/active-requests.ts";
import { RequestCancelled } from "../turn/run-turns.ts";
import { CANCELLED, INTERNAL_ERROR, INVALID_PARAMS } from "./stdio/frames.ts";

/** A JSON-RPC error whose message is meant for the wire. The SDK's own class would put a prefix on it. */
export class ProtocolError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(redact(message));
  }
}

type FailureCode = "SESSION_NOT_FOUND" | "SESSION_BUSY" | "TOO_MANY_REQUESTS" | "STORE_UNAVAILABLE";

/** One of the six tools failed in a way that the calling model should read: `isError`, with this as its payload. */
export class ToolFailure extends Error {
  constructor(readonly payload: { error: string; reason_code: FailureCode; session_id?: string; text?: string }) {
    super(payload.error);
    payload.session_id &&= redact(payload.session_id);
  }
}

/** Every error passes through here. The SDK sends whatever is thrown as it is, so an unexpected one loses its text. */
export function toWireError(error: unknown, sessionId?: string): ProtocolError | ToolFailure {
  if (error instanceof ProtocolError || error instanceof ToolFailure) return error;
  if (error instanceof RequestCancelled) return new ProtocolError(CANCELLED.code, CANCELLED.message);
  if (error instanceof RequestRefused) {
    if (error.code === "UNKNOWN_SESSION") return new ProtocolError(INVALID_PARAMS, error.message);
    return new ToolFailure({ error: error.message, reason_code: error.code, session_id: sessionId });
  }
  if (error instanceof StoreError)
    return new ToolFailure({ error: error.message, reason_code: "STORE_UNAVAILABLE", session_id: sessionId });
  log("a request failed", error);
  return new ProtocolError(INTERNAL_ERROR, INTERNAL_ERROR_MESSAGE);
}
