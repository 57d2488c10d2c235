import type { FailureCode } from "../../../machines/types.ts";
import type { CompatFlags } from "../compat.ts";
import { getAnsweredCalls } from "../messages.ts";
import type { StepOutcome } from "../reply.ts";
import type { ModelRequest } from "../request.ts";
import { createFailure } from "../request.ts";
import { deriveCallId } from "../tool-calls.ts";
import type { ParsedProviderError } from "./parse.ts";
import { toPublicSentence } from "./redact.ts";
import { type ErrorKind, KNOWN_ERRORS } from "./table.ts";

/** What becomes of a failed request, and the flags that later requests should be built with. */
export type Recovery = { outcome: StepOutcome; flags?: CompatFlags };

/** An output limit below this leaves too little room for an answer to be worth asking for. */
const MIN_OUTPUT_TOKENS = 512;

const STATED_WINDOW =
  /(?:context (?:length|window|size|limit) (?:is |of |\()|n_ctx ?[(:] ?|tokens > |tokens allowed \()(\d{3,})/i;

const matchNumber = (text: string, pattern: RegExp): number => Number(pattern.exec(text)?.[1]);

/** Each provider words its output limit differently, but it is always the largest number below the one that was sent. */
function findStatedLimit(evidence: string, sent: number): number {
  const numbers = [...evidence.matchAll(/(?<![\w.\n-])(\d+(?:,\d{3})*)(?![\w-])( \(exclusive)?/g)].map(
    ([, digits = "", exclusive]) => Number(digits.replaceAll(",", "")) - (exclusive ? 1 : 0),
  );
  return Math.max(...numbers.filter((number) => number < sent));
}

/** The ways to respond to one refusal. Each message says `what` the provider did, quotes `sentence`, and names the fix. */
type Responses = {
  sentence: string;
  fail(what: string, fix?: string): Recovery;
  retry(what: string): Recovery;
  /** The delay is random, because turns that collided would collide again after equal delays. */
  wait(what: string, minMs: number, maxMs: number): Recovery;
  /** There is no recovery if the refused request was already built with these flags. */
  adapt(flags: CompatFlags): Recovery | undefined;
};

function createResponses(
  { status, message, retryAfterMs }: ParsedProviderError,
  { agent, compat }: ModelRequest,
): Responses {
  const code: FailureCode = status ? `HTTP_${status}` : "PROVIDER_ERROR";
  const sentence = toPublicSentence(message, agent.provider);
  const cause = [status ? `HTTP ${status}` : "an error inside its answer", sentence].filter(Boolean).join(": ");
  const explain = (what: string, fix: string): string =>
    `The provider ${agent.provider.name} ${what} (${cause}). ${fix}`;
  const tryAgain = `Try again ${retryAfterMs ? `in ${Math.ceil(retryAfterMs / 1000)} seconds` : "later"}.`;
  const checkConfig = `Check agents.${agent.name} and providers.${agent.provider.name} in config.json.`;
  return {
    sentence,
    fail: (what, fix = checkConfig) => ({ outcome: createFailure(code, explain(what, fix)) }),
    retry: (what) => ({
      outcome: { kind: "retry", code, message: explain(what, tryAgain), afterMs: retryAfterMs },
    }),
    wait(what, minMs, maxMs) {
      const afterMs = Math.max(retryAfterMs ?? 0, Math.round(minMs + Math.random() * (maxMs - minMs)));
      return { outcome: { kind: "not-ready", code, message: explain(what, tryAgain), afterMs } };
    },
    adapt(flags) {
      if (Bun.deepEquals({ ...compat, ...flags }, compat)) return undefined;
      return { outcome: { kind: "adapt", code, message: explain("rejected the request", checkConfig) }, flags };
    },
  };
}

/** Stands in for a call that the provider would not pass on. It cannot run, so the model gets an error and can try again. */
function toRefusedCall(sentence: string, { agent, tools }: ModelRequest): StepOutcome {
  const words = sentence.split(/[^\w-]+/);
  const name = tools.find((tool) => words.includes(tool.name))?.name ?? "";
  const text = `[the provider refused this call: ${sentence}]`;
  const call = { type: "call", id: deriveCallId(crypto.randomUUID()), name, input: "[refused]" } as const;
  return {
    kind: "message",
    message: { role: "assistant", text, model: agent.model, parts: [{ type: "text", text }, call] },
  };
}

/** What to do about one kind of error. There is nothing if the request does not hold what the error seems to be about. */
function findRecovery(kind: ErrorKind, refusal: ParsedProviderError, request: ModelRequest): Recovery | undefined {
  const { agent, history, tools, compat, lastMessageId, maxOutputTokens } = request;
  const { evidence, retryAfterMs } = refusal;
  const { sentence, fail, retry, wait, adapt } = createResponses(refusal, request);
  const { name, type } = agent.provider;
  const adaptIf = (applies: unknown, flags: CompatFlags): Recovery | undefined => (applies ? adapt(flags) : undefined);
  const lowerOutput = (flag: "maxOutputTokens" | "outputRoom", limit: number): Recovery | undefined =>
    adaptIf(limit >= MIN_OUTPUT_TOKENS && limit < maxOutputTokens, { [flag]: limit });
  const usesChat = type === "openai-compatible" || compat.noOllamaApi;

  switch (kind) {
    case "no-ollama-api":
      return adaptIf(type === "ollama", { noOllamaApi: true });
    case "max-completion-tokens":
      return adaptIf(usesChat, { maxCompletionTokens: true });
    case "no-stream-options":
      return adaptIf(usesChat, { noStreamOptions: true });
    case "no-reasoning-effort":
      return adaptIf(agent.reasoning_effort, { noReasoningEffort: true });
    case "needs-reasoning":
      return adaptIf(usesChat, { alwaysReasoning: true });
    case "no-reasoning":
      return adaptIf(usesChat, { noReasoning: true });
    case "stale-reasoning": {
      const isSigned = history.some(
        (entry) => entry.role === "assistant" && entry.blocks.some((block) => block.metadata),
      );
      return adaptIf(isSigned, { noReasoningUpTo: lastMessageId });
    }
    case "no-tools":
      return adaptIf(tools.length, { noTools: true });
    case "bad-schema":
      return adaptIf(tools.length, { plainSchemas: true });
    case "bad-image": {
      const hasImages = history.flatMap(getAnsweredCalls).some(({ result }) => result.images.length > 0);
      return adaptIf(hasImages, { noImagesUpTo: lastMessageId });
    }
    case "output-limit":
      return (
        lowerOutput("maxOutputTokens", findStatedLimit(evidence, maxOutputTokens)) ??
        fail("rejected the request", `Lower agents.${agent.name}.max_output_tokens.`)
      );
    case "output-unaffordable":
      return lowerOutput("outputRoom", matchNumber(evidence, /afford (\d+)/));
    case "over-minute-limit": {
      // The output limit counts toward the tokens that were requested, and waiting would never help.
      const excess = matchNumber(evidence, /Requested (\d+)/i) - matchNumber(evidence, /Limit (\d+)/i);
      if (excess <= 0) return undefined;
      return (
        lowerOutput("outputRoom", maxOutputTokens - excess) ??
        fail(
          "allows fewer tokens per minute than this request holds",
          `Send less, or lower agents.${agent.name}.context_window.`,
        )
      );
    }
    case "too-long": {
      const contextWindow = matchNumber(evidence, STATED_WINDOW);
      return adaptIf(contextWindow < request.contextWindow, { contextWindow }) ?? { outcome: { kind: "too-long" } };
    }
    case "bad-call":
      return tools.length > 0 ? { outcome: toRefusedCall(sentence, request) } : undefined;
    case "loading":
      return wait("is still loading the model", 500, 1000);
    case "context-shared":
      return wait("has no room in the context that its requests share", 250, 3000);
    case "minute-limit":
      return retryAfterMs === undefined ? wait("is limiting the rate of requests", 2000, 8000) : undefined;
    case "credit-reserved":
      return retryAfterMs === undefined ? undefined : retry("has reserved the account's credit for other requests");
    case "quota-spent":
      return fail("says that the account is out of credit or quota", "Top it up, or choose another model.");
    case "bad-key":
      return fail(
        "rejected the key",
        `Run \`openprogram config set providers.${name}.api_key <key>\`, then restart the server.`,
      );
    case "moderated":
      return fail("refused to answer", "Rephrase the prompt.");
    case "wrong-path":
      return fail("has no such path", `Check providers.${name}.base_url, which usually ends in /v1.`);
  }
}

/** The recovery of the first known error that applies, or else the one that goes with the status. */
export function classifyRefusal(refusal: ParsedProviderError, request: ModelRequest): Recovery {
  const { status, evidence } = refusal;
  for (const { kind, statuses, pattern } of KNOWN_ERRORS) {
    const recovery = statuses.includes(status) && pattern.test(evidence) && findRecovery(kind, refusal, request);
    if (recovery) return recovery;
  }
  const { fail, retry } = createResponses(refusal, request);
  const { name, provider } = request.agent;
  if (status === 429) return retry("is limiting the rate of requests");
  if (status === 0 || status === 408 || status >= 500) return retry("is failing");
  if (status === 403)
    return fail("denied the request", `Check that providers.${provider.name}.api_key may use this model.`);
  if (status === 407)
    return fail(
      "is behind a proxy that wants a password",
      "Put it in network.proxy, as http://user:password@host:port.",
    );
  if (status === 404 || status === 405)
    return fail("rejected the request", `Check agents.${name}.model and providers.${provider.name}.base_url.`);
  return fail("rejected the request");
}
