import { log } from "../../base/log.ts";
import type { Agent } from "../agents.ts";
import { isDirect } from "../http.ts";
import { createFailure, type ModelRequest, type ProviderError } from "../request.ts";
import { parseProviderError } from "./parse.ts";
import { findRecovery, type Recovery } from "./recovery.ts";
import { redactSecrets } from "./redact.ts";

/** What each error means that is not the provider's own refusal. */
function listProblems({ name, provider }: Agent): Record<Exclude<ProviderError["problem"], "refused">, Recovery> {
  const who = `The provider ${provider.name}`;
  const address = `providers.${provider.name}.base_url`;
  const proxy = isDirect(new URL(provider.baseUrl), provider.network.no_proxy) ? "" : " and network.proxy";
  const lost = (message: string): Recovery => ({ kind: "retry", code: "CONNECTION_LOST", message });
  const misdirected = (message: string): Recovery => createFailure("BAD_ADDRESS", message);
  return {
    unreachable: lost(`${who} could not be reached. Check that it is running, and check ${address}${proxy}.`),
    broken: lost(`${who} broke off its answer. Try again.`),
    oversized: createFailure(
      "REPLY_TOO_LARGE",
      `The model's reply grew beyond 8 MiB and was cut off. Ask for less, or lower agents.${name}.max_output_tokens.`,
    ),
    untrusted: misdirected(
      `${who} has a certificate that is not trusted. Check ${address}, or name its authority's file in network.ca_file.`,
    ),
    "bad-ca-file": misdirected(
      "network.ca_file cannot be read or holds no certificate. Set it to a PEM file, then restart the server.",
    ),
    redirected: misdirected(
      `${who} redirected the request, and no redirect is followed. Set ${address} to the final address.`,
    ),
    "wrong-format": misdirected(
      `${who} did not answer as an API of type ${provider.type} does. Check ${address}, which usually ends in a version such as /v1.`,
    ),
  };
}

/** Decides what to do about a failed request. The outcome's message is fit for the caller; the full error goes to the log. */
export function classifyProviderError(error: ProviderError, request: ModelRequest): Recovery {
  const { provider } = request.agent;
  const detail = redactSecrets(error.message.slice(0, 2000), provider).slice(0, 1000);
  log(`a request to ${provider.name} failed (${error.status || error.problem}): ${detail}`);
  if (error.problem === "refused") return findRecovery(parseProviderError(error, request), request);
  return listProblems(request.agent)[error.problem];
}
