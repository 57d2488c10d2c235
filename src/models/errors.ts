import type { Failure } from "../../machines/turn.ts";

/** Why a model gave no usable reply, in the form that the audit log records. */
export type ModelErrorCode =
  | `HTTP_${number}`
  | "BAD_ADDRESS"
  | "CONNECTION_LOST"
  | "CONTENT_FILTER"
  | "EMPTY_REPLY"
  | "MODEL_IDLE"
  | "NO_MODEL"
  | "OUTPUT_LIMIT"
  | "PROVIDER_ERROR"
  | "REPLY_TOO_LARGE"
  | "TOO_LONG";

export const failure = <Code extends ModelErrorCode>(code: Code, message: string): Failure & { code: Code } => ({
  kind: "failure",
  code,
  message,
});
