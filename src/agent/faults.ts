import type { Step } from "../../machines/turn.ts";
import { messageOf } from "../config/errors.ts";
import { log, redact } from "../config/log.ts";
import type { Agent } from "./providers.ts";

export type Fault = Extract<Step, { kind: "failure" | "retry" | "too-long" }>;

type ApiError = { statusCode?: number; responseHeaders?: Record<string, string>; responseBody?: string };

const TOO_LONG = /context.{0,20}(length|window|size)|too long|too many tokens|maximum number of tokens/i;

function retryAfterMs(headers: Record<string, string> = {}): number | undefined {
  const header = headers["retry-after"];
  const ms = Number.isNaN(Number(header)) ? Date.parse(header ?? "") - Date.now() : Number(header) * 1000;
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

/** What to do about a failed request. The cause is fit for the wire; the exception goes to the log. */
export function faultOf(error: unknown, { name, provider }: Agent, turnSeconds: number): Fault {
  const { statusCode: status = 0, responseHeaders, responseBody = "" } = (error ?? {}) as ApiError;
  const who = `The provider ${provider.name}`;
  log(`a request to ${provider.name} failed: ${messageOf(error).slice(0, 1000)}`);

  if (status < 400) {
    return {
      kind: "retry",
      reason: "CONNECTION_LOST",
      cause: `${who} could not be reached, or broke off its answer. Check that it is running, and providers.${provider.name}.base_url.`,
    };
  }
  const reason = `HTTP_${status}`;
  if (status === 408 || status === 429 || status >= 500) {
    const afterMs = retryAfterMs(responseHeaders);
    const problem = status === 429 ? "is limiting the rate of requests" : "is failing";
    const cause = `${who} ${problem} (HTTP ${status}). Try again ${afterMs ? `in ${Math.ceil(afterMs / 1000)} seconds` : "later"}.`;
    return (afterMs ?? 0) < turnSeconds * 1000
      ? { kind: "retry", reason, cause, afterMs }
      : { kind: "failure", reason, cause };
  }
  // Such an answer may quote the key in part, which no redaction would catch.
  if (status === 401 || status === 403) {
    return {
      kind: "failure",
      reason,
      cause: `${who} rejected the key (HTTP ${status}). Run \`openprogram config set providers.${provider.name}.api_key <key>\`, then restart the server.`,
    };
  }
  if (status === 413 || TOO_LONG.test(responseBody)) return { kind: "too-long" };
  const said = redact(messageOf(error)).split("\n")[0]?.slice(0, 300);
  return {
    kind: "failure",
    reason,
    cause: `${who} rejected the request (HTTP ${status}: ${said}). Check agents.${name} and providers.${provider.name} in config.json.`,
  };
}
