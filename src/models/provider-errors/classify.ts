import type { FailureCode, ModelProblem } from "../../../machines/types.ts";
import { log } from "../../base/log.ts";
import type { Agent } from "../agents.ts";
import { isLoopback } from "../http.ts";
import type { ModelRequest, ProviderError } from "../request.ts";
import { createFailure } from "../request.ts";
import { parseProviderError } from "./parse.ts";
import { classifyRefusal, type Recovery } from "./recovery.ts";
import { redactSecrets } from "./redact.ts";

/** Explains an error that is not the provider's own refusal. */
function explainProblem(
  problem: Exclude<ProviderError["problem"], "refused">,
  { name, provider }: Agent,
): ModelProblem {
  const who = `The provider ${provider.name}`;
  const address = `providers.${provider.name}.base_url`;
  const retry = (code: FailureCode, message: string): ModelProblem => ({ kind: "retry", code, message });
  switch (problem) {
    case "unreachable": {
      const proxy = isLoopback(provider.baseUrl) ? "" : " and network.proxy";
      return retry(
        "CONNECTION_LOST",
        `${who} could not be reached. Check that it is running, and check ${address}${proxy}.`,
      );
    }
    case "broken":
      return retry("CONNECTION_LOST", `${who} broke off its answer. Try again.`);
    case "oversized":
      return createFailure(
        "REPLY_TOO_LARGE",
        `The model's reply grew beyond 8 MiB and was cut off. Ask for less, or lower agents.${name}.max_output_tokens.`,
      );
    case "untrusted":
      return createFailure(
        "BAD_ADDRESS",
        `${who} has a certificate that is not trusted. Check ${address}, or name its authority's file in network.ca_file.`,
      );
    case "bad-ca-file":
      return createFailure(
        "BAD_ADDRESS",
        "network.ca_file cannot be read or holds no certificate. Set it to a PEM file, then restart the server.",
      );
    case "redirected":
      return createFailure(
        "BAD_ADDRESS",
        `${who} redirected the request, and no redirect is followed. Set ${address} to the final address.`,
      );
    case "wrong-format":
      return createFailure(
        "BAD_ADDRESS",
        `${who} did not answer as an API of type ${provider.type} does. Check ${address}, which usually ends in a version such as /v1.`,
      );
  }
}

/** Decides what to do about a failed request. The outcome's message is fit for the caller; the full error goes to the log. */
export function classifyProviderError(error: ProviderError, request: ModelRequest): Recovery {
  const { provider } = request.agent;
  const detail = redactSecrets(error.message.slice(0, 2000), provider).slice(0, 1000);
  log(`a request to ${provider.name} failed (${error.status || error.problem}): ${detail}`);
  if (error.problem === "refused") return classifyRefusal(parseProviderError(error, request), request);
  return { outcome: explainProblem(error.problem, request.agent) };
}
