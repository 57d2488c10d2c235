import type { FailureCode } from "../../../machines/types.ts";
import { log } from "../../base/log.ts";
import type { Agent } from "../agents.ts";
import { BACKENDS, getBackend } from "../backends.ts";
import type { CompatFlags } from "../compat.ts";
import { isDirect } from "../http.ts";
import { getBlocks, getImages } from "../messages.ts";
import type { StepOutcome } from "../reply.ts";
import { createFailure, type ModelRequest, type ProviderError } from "../request.ts";
import { deriveCallId } from "../tool-calls.ts";
import { type ParsedProviderError, parseProviderError, redactProviderSecrets } from "./parse.ts";
import { KNOWN_ERRORS } from "./table.ts";

/** What becomes of a failed request, and the flags that later requests should be built with. */
type Recovery = StepOutcome & { flags?: CompatFlags };

/** An output limit below this leaves too little room for an answer to be worth asking for. */
const MIN_OUTPUT_TOKENS = 512;

/** Nearly every model allows this much output. It is tried if the default limit is refused and no other is stated. */
const MODEST_OUTPUT_TOKENS = 8192;

/** The efforts that only some models know, each with the next lower one. */
const LOWER_EFFORTS: Record<string, CompatFlags["effort"]> = { max: "xhigh", xhigh: "high" };

const STATED_WINDOW =
  /(?:context (?:length|window|size|limit) (?:is |of |\()|n_ctx ?[(:] ?|tokens > |must be <= |tokens allowed \()(\d{3,})/i;

const matchNumber = (text: string, pattern: RegExp): number => Number(pattern.exec(text)?.[1]);

/** Each provider words its output limit differently, but it is always the largest number below the one that was sent. */
function findStatedLimit(evidence: string, sent: number): number {
  const numbers = [...evidence.matchAll(/(?<![\w.\n-])(\d+(?:,\d{3})*)(?![\w-])( \(exclusive)?/g)].map(
    ([, digits = "", exclusive]) => Number(digits.replaceAll(",", "")) - (exclusive ? 1 : 0),
  );
  return Math.max(...numbers.filter((number) => number < sent));
}

/** A refused request, and the ways to go on. Each message says `what` the provider did, quotes it, and names the fix. */
type Refused = ModelRequest &
  ParsedProviderError & {
    fail(what: string, fix?: string, code?: FailureCode): Recovery;
    retry(what: string): Recovery;
    /** The delay is random, because turns that collided would collide again after equal delays. */
    wait(what: string, minMs: number, maxMs: number): Recovery;
    /** There is no recovery if `applies` is false, nor if the request was already built with these flags. */
    adapt(flags: CompatFlags, applies?: boolean): Recovery | undefined;
  };

function describeRefusal(error: ParsedProviderError, request: ModelRequest): Refused {
  const { status, sentence, retryAfterMs } = error;
  const { agent, compat } = request;
  const code: FailureCode = status ? `HTTP_${status}` : "PROVIDER_ERROR";
  const cause = [status && `HTTP ${status}`, sentence].filter(Boolean).join(": ") || "an error inside its answer";
  const explain = (what: string, fix: string): string =>
    `The provider ${agent.provider.name} ${what} (${cause}). ${fix}`.trim();
  const tryAgain = `Try again ${retryAfterMs ? `in ${Math.ceil(retryAfterMs / 1000)} seconds` : "later"}.`;
  const checkConfig = `Check agents.${agent.name} and providers.${agent.provider.name} in config.json.`;
  return {
    ...request,
    ...error,
    fail: (what, fix = checkConfig, ownCode = code) => createFailure(ownCode, explain(what, fix)),
    retry: (what) => ({ kind: "retry", code, message: explain(what, tryAgain), afterMs: retryAfterMs }),
    wait(what, minMs, maxMs) {
      const afterMs = Math.max(retryAfterMs ?? 0, Math.round(minMs + Math.random() * (maxMs - minMs)));
      return { kind: "not-ready", code, message: explain(what, tryAgain), afterMs };
    },
    adapt(flags, applies = true) {
      if (!applies || Bun.deepEquals({ ...compat, ...flags }, compat)) return undefined;
      return { kind: "adapt", code, message: explain("rejected the request", checkConfig), flags };
    },
  };
}

type OutputFlag = "maxOutputTokens" | "outputRoom";

const lowerOutput = (refused: Refused, flag: OutputFlag, limit: number): Recovery | undefined =>
  refused.adapt({ [flag]: limit }, limit >= MIN_OUTPUT_TOKENS && limit < refused.maxOutputTokens);

const lowerDefaultOutput = (refused: Refused, flag: OutputFlag): Recovery | undefined =>
  refused.agent.max_output_tokens ? undefined : lowerOutput(refused, flag, MODEST_OUTPUT_TOKENS);

/** Stands in for a call that the provider would not pass on. It cannot run, so the model gets an error and can try again. */
function toRefusedCall({ agent, tools, sentence }: Refused): Recovery | undefined {
  if (tools.length === 0) return undefined;
  const words = sentence.split(/[^\w-]+/);
  const name = tools.find((tool) => words.includes(tool.name))?.name ?? "";
  const text = `[the provider refused this call: ${sentence}]`;
  const call = { type: "call", id: deriveCallId(crypto.randomUUID()), name, input: "[refused]" } as const;
  return {
    kind: "message",
    message: { role: "assistant", text, model: agent.model, parts: [{ type: "text", text }, call] },
  };
}

/** What to do about each kind of known error. There is nothing if the request does not hold what the error seems to be about. */
const RECOVERIES = {
  // The request can be changed so that it passes.
  "no-such-api"({ agent, compat, adapt }) {
    const { fallback } = getBackend(agent, compat);
    const { type } = agent.provider;
    return fallback && adapt({ api: BACKENDS[type].fallback ?? type });
  },
  "max-completion-tokens": ({ adapt }) => adapt({ maxCompletionTokens: true }),
  "no-stream-options": ({ adapt }) => adapt({ noStreamOptions: true }),
  "no-reasoning-effort": ({ agent: { reasoning_effort: effort }, adapt }) =>
    effort && adapt({ effort: LOWER_EFFORTS[effort] ?? null }),
  "needs-reasoning": ({ adapt }) => adapt({ alwaysReasoning: true }),
  "no-reasoning": ({ adapt }) => adapt({ noReasoning: true }),
  "stale-reasoning"({ history, lastMessageId, adapt }) {
    const isSigned = getBlocks(history).some((block) => block.metadata);
    return adapt({ noReasoningUpTo: lastMessageId }, isSigned);
  },
  "no-tools": ({ tools, adapt }) => adapt({ noTools: true }, tools.length > 0),
  "bad-schema": ({ tools, adapt }) => adapt({ plainSchemas: true }, tools.length > 0),
  // Any image can be left out but those that the caller has just attached.
  "bad-image"({ history, lastMessageId, adapt, fail }) {
    const prompt = history.findLast(({ role }) => role === "user");
    const withImages = history.filter((entry) => getImages(entry).length > 0);
    if (withImages.some((entry) => entry !== prompt)) return adapt({ noImagesUpTo: lastMessageId });
    const fix = "Ask an agent whose model takes images, or attach none.";
    return withImages.length > 0 ? fail("did not take an attached image", fix, "IMAGE_REFUSED") : undefined;
  },
  "output-limit": (refused) =>
    lowerOutput(refused, "maxOutputTokens", findStatedLimit(refused.evidence, refused.maxOutputTokens)) ??
    lowerDefaultOutput(refused, "maxOutputTokens") ??
    refused.fail("rejected the request", `Lower agents.${refused.agent.name}.max_output_tokens.`),
  "output-unaffordable": (refused) => lowerOutput(refused, "outputRoom", matchNumber(refused.evidence, /afford (\d+)/)),
  // TOO_LONG has no fix here, as whoever fitted the request tries less history, and knows what else is large.
  // The output limit counts toward the tokens that were requested, and waiting would never help.
  "over-minute-limit"(refused) {
    const { evidence, maxOutputTokens, fail } = refused;
    const excess = matchNumber(evidence, /Requested (\d+)/i) - matchNumber(evidence, /Limit (\d+)/i);
    if (excess <= 0) return undefined;
    return (
      lowerOutput(refused, "outputRoom", maxOutputTokens - excess) ??
      fail("allows fewer tokens per minute than this request holds", "", "TOO_LONG")
    );
  },
  "too-long"(refused) {
    const { evidence, contextWindow = Infinity, adapt, fail } = refused;
    const stated = matchNumber(evidence, STATED_WINDOW);
    return (
      adapt({ contextWindow: stated }, stated < contextWindow) ??
      (/max_?\w*tokens/i.test(evidence) ? lowerDefaultOutput(refused, "outputRoom") : undefined) ??
      fail("found the request too long", "", "TOO_LONG")
    );
  },
  "bad-call": toRefusedCall,

  // It passes with time.
  loading: ({ wait }) => wait("is still loading the model", 500, 1000),
  "context-shared": ({ wait }) => wait("has no room in the context that its requests share", 250, 3000),
  "minute-limit": ({ retryAfterMs, wait }) =>
    retryAfterMs === undefined ? wait("is limiting the rate of requests", 2000, 8000) : undefined,
  "credit-reserved": ({ retryAfterMs, retry }) =>
    retryAfterMs === undefined ? undefined : retry("has reserved the account's credit for other requests"),

  // Only the owner or the caller can help.
  "quota-spent": ({ fail }) =>
    fail("says that the account is out of credit or quota", "Top it up, or choose another model."),
  "bad-key": ({ agent, fail }) =>
    fail(
      "rejected the key",
      `Run \`openprogram config set providers.${agent.provider.name}.api_key <key>\`, then restart the server.`,
    ),
  moderated: ({ fail }) => fail("refused to answer", "Rephrase the prompt.", "CONTENT_FILTER"),
  "wrong-path": ({ agent, fail }) =>
    fail("has no such path", `Check providers.${agent.provider.name}.base_url, which usually ends in /v1.`),
} satisfies Record<string, (refused: Refused) => Recovery | undefined>;

export type ErrorKind = keyof typeof RECOVERIES;

/** The recovery of the first known error that applies, or else the one that goes with the status. */
function findRecovery(refused: Refused): Recovery {
  const { status, evidence, fail, retry } = refused;
  for (const { kind, statuses, pattern } of KNOWN_ERRORS) {
    const recovery = statuses.includes(status) && pattern.test(evidence) && RECOVERIES[kind](refused);
    if (recovery) return recovery;
  }
  const { name, provider } = refused.agent;
  if (status === 429) return retry("is limiting the rate of requests");
  if (status === 0 || status === 408 || status >= 500) return retry("is failing");
  if (status === 403)
    return fail("denied the request", `Check that providers.${provider.name}.api_key may use this model.`);
  if (status === 407)
    return fail("is behind a proxy that wants a password", "Set network.proxy to http://user:password@host:port.");
  if (status === 404 || status === 405)
    return fail("rejected the request", `Check agents.${name}.model and providers.${provider.name}.base_url.`);
  return fail("rejected the request");
}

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
  const detail = redactProviderSecrets(error.message.slice(0, 2000), provider).slice(0, 1000);
  log(`a request to ${provider.name} failed (${error.status || error.problem}): ${detail}`);
  if (error.problem === "refused") return findRecovery(describeRefusal(parseProviderError(error, request), request));
  return listProblems(request.agent)[error.problem];
}
