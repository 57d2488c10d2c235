import type { CancelReason, FailureCode } from "../../machines/types.ts";
import { INTERNAL_ERROR_MESSAGE } from "../base/errors.ts";
import type { ReasonCode } from "../tools/result.ts";

type Ending = "answered" | "failed" | "cancelled" | "unsaved";
type KnownReason = ReasonCode | Exclude<FailureCode, `HTTP_${number}`> | CancelReason | Ending;

const REASONS: Record<KnownReason, string> & Record<string, string> = {
  UNKNOWN_TOOL: "No such tool is exposed.",
  INVALID_ARGUMENTS: "The arguments did not fit the tool's schema.",
  HARD_CONSTRAINT_DENIED: "It has a reserved name, or writes outside working_dirs.",
  AUTHORITY_CAPABILITY_DENIED: "It needs a capability that only the owner holds.",
  PERMISSION_RULE_DENY: "A rule in permissions.deny matches it.",
  APPROVAL_UNAVAILABLE_NON_INTERACTIVE: "It needs an approval, and nobody is there to give one.",

  TOOL_ERROR: "The tool returned an error of its own.",
  TOOL_FAILED: "The tool threw an exception or its server died. The server's log has the details.",
  TOOL_TIMEOUT: "The tool ran past its time limit.",
  UNSUPPORTED_CONTENT: "The tool returned something other than text or an image.",
  RESULT_TOO_LARGE: "The tool's result was too large to send.",
  NOTE_NOT_FOUND: "There is no note with that id.",
  NOTE_IN_OTHER_SCOPE: "The note to replace belongs to another scope.",
  SESSION_NOT_FOUND: "There is no session with that id.",
  SESSION_BUSY: "The session had a live turn.",
  STALE_CURSOR: "The cursor no longer points into the session's active branch.",
  TOO_MANY_REQUESTS: "The server was at limits.concurrent_requests.",
  FILE_NOT_SHARED: "The path is outside shared_dirs, or is hidden, ignored or secret.",
  FILE_NOT_FOUND: "There is no such file.",
  FILE_NOT_TEXT: "The file is not text.",
  FILES_TOO_LARGE: "The files were too many or too large.",
  NOT_A_REPOSITORY: "The path is in no git repository.",
  UNKNOWN_REVISION: "The base is no revision that shares history with HEAD.",
  GIT_UNAVAILABLE: "git is not installed, or could not read the repository.",
  DIFF_NOT_EXPOSED: "A diff was asked for, and git_diff is not exposed.",
  NO_CHANGES: "Nothing that is shared has changed.",

  prompt_cancel: "The client called prompt_cancel.",
  request_cancelled: "The client cancelled its request, or gave up waiting.",
  connection_closed: "The connection closed, or the server was told to stop.",

  NO_MODEL: "The agent has no usable model.",
  BAD_ADDRESS: "The provider's address redirects, has an untrusted certificate, or is not its API.",
  PROVIDER_ERROR: "The provider reported an error.",
  CONNECTION_LOST: "The provider could not be reached, or broke off its answer.",
  MODEL_IDLE: "The model was silent for limits.model_idle_seconds.",
  CONTENT_FILTER: "The provider refused to answer.",
  EMPTY_REPLY: "The reply held neither an answer nor a real tool call.",
  OUTPUT_LIMIT: "The model used up its output limit or its window before it began to answer.",
  REPLY_TOO_LARGE: "The reply was cut off at 8 MiB.",
  IMAGE_REFUSED: "The model does not take an attached image.",
  TOO_LONG: "The request did not fit the model's context window.",
  STEP_LIMIT: "The turn reached limits.turn_steps.",
  TIME_LIMIT: "The turn reached limits.turn_seconds.",
  SUMMARY_TIMEOUT: "The summary used up a third of the time that the turn had left.",
  DAILY_LIMIT: "The client had used up limits.daily_tokens.",
  STORE_UNAVAILABLE: "The store could not be read or written.",
  INTERNAL_ERROR: INTERNAL_ERROR_MESSAGE,
  HTTP_401: "The provider rejected the key.",
  HTTP_429: "The provider is limiting the rate of requests.",

  answered: "The answer is stored, and goes to the client.",
  failed: "The cause is stored, and goes to the client.",
  cancelled: "The client gets no answer.",
  unsaved: "The turn's ending could not be stored in time.",
};

/** Returns a sentence that explains a recorded reason code. */
export function explainReason(code: string): string {
  const status = /^HTTP_(\d+)$/.exec(code)?.[1];
  return REASONS[code] ?? (status ? `The provider answered with HTTP ${status}.` : `Its reason is ${code}.`);
}
