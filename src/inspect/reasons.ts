import type { CancelReason, TurnOutput } from "../../machines/turn.ts";
import { INTERNAL_ERROR_MESSAGE } from "../base/errors.ts";
import type { DeniedCall } from "../tools/authorize.ts";

const REASONS: Record<DeniedCall["code"] | CancelReason | TurnOutput["outcome"], string> & Record<string, string> = {
  UNKNOWN_TOOL: "No such tool is exposed.",
  INVALID_ARGUMENTS: "The arguments did not fit the tool's schema.",
  HARD_CONSTRAINT_DENIED: "It has a reserved name, or writes outside working_dirs.",
  AUTHORITY_CAPABILITY_DENIED: "It needs a capability that only the owner holds.",
  PERMISSION_RULE_DENY: "A rule in permissions.deny matches it.",
  APPROVAL_UNAVAILABLE_NON_INTERACTIVE: "It needs an approval, and nobody is there to give one.",

  prompt_cancel: "The client called prompt_cancel.",
  request_cancelled: "The client cancelled its request, or gave up waiting.",
  connection_closed: "The connection closed, or the server was told to stop.",

  NO_MODEL: "The agent has no usable model.",
  BAD_ADDRESS: "The provider's address redirects, has an untrusted certificate, or is not its API.",
  PROVIDER_ERROR: "The provider reported an error.",
  CONNECTION_LOST: "The provider could not be reached, or broke off its answer.",
  MODEL_IDLE: "The model was silent for limits.model_idle_seconds.",
  CONTENT_FILTER: "The provider refused to answer.",
  TOO_LONG: "The request did not fit the model's context window.",
  STEP_LIMIT: "The turn reached limits.turn_steps.",
  TIME_LIMIT: "The turn reached limits.turn_seconds.",
  STORE_UNAVAILABLE: "The store could not be read or written.",
  INTERNAL_ERROR: INTERNAL_ERROR_MESSAGE,
  HTTP_401: "The provider rejected the key.",
  HTTP_429: "The provider is limiting the rate of requests.",

  answered: "The answer is stored, and goes to the client.",
  failed: "The cause is stored, and goes to the client.",
  cancelled: "The client gets no answer.",
  unsaved: "The turn's ending could not be stored in time.",
};

/** A recorded reason code as a sentence. */
export function explainReason(code: string): string {
  const status = /^HTTP_(\d+)$/.exec(code)?.[1];
  return REASONS[code] ?? (status ? `The provider answered with HTTP ${status}.` : `Its reason is ${code}.`);
}
