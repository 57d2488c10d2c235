import type { Failure, ModelOutcome } from "../../machines/turn.ts";
import { isObject, parseJson } from "../base/json.ts";
import { log, redact, toPrintable } from "../base/log.ts";
import { type CompatFlags, QUIRKS, type Quirk } from "./compat.ts";
import { getAnsweredCalls } from "./messages.ts";
import type { ModelRequest, ProviderError } from "./request.ts";

type Retry = Extract<ModelOutcome, { kind: "retry" }>;

export type ModelFailure = Failure | Retry | Extract<ModelOutcome, { kind: "too-long" }>;

/** Each speaks of the request as a whole: a tool's name or `max_tokens` can be too long as well. */
const TOO_LONG = [
  /context.?(length|window|size|limit).{0,20}exceed/i,
  /(exceed|greater than|longer than|overflow).{0,40}context.?(length|window|size|limit)/i,
  /max(imum)?.(context|prompt|input).length|maximum model length/i,
  /\b(prompt|input|request|conversation)( is)?[ _]too[ _](long|large)/i,
  /input token count.{0,40}exceeds|exceeded model token limit|reduce the length of the messages/i,
];
const STATED_WINDOW = /context (?:length|window|size|limit) (?:is |of |\()(\d+)/i;
const OUTPUT_LIMIT = /max_?(completion_|output_?|new_)?tokens|output tokens|in the (completion|output)/i;
const BAD_KEY = /API_KEY_INVALID|invalid.api.key|incorrect api key|api key (not valid|expired)/i;
const NO_CREDIT = /insufficient.(quota|balance|credit)|credit balance/i;
/** A server without vision may instead object to the list of blocks, or to the message, that carries an image. */
const BAD_IMAGE = /image|vision|multi-?modal|content.{0,30}(type|string)|role .?user.? after/i;
const BAD_SIGNATURE = /signature|encrypted.content|thinking.{0,40}block|of type .?reasoning/i;

export const failure = (code: string, message: string): Failure => ({ kind: "failure", code, message });

const retry = (code: string, message: string, afterMs?: number): Retry => ({ kind: "retry", code, message, afterMs });

/** A provider may quote a key whole, masked or cut short. Any word that shares a run of characters with it goes. */
function withoutKey(text: string, key = ""): string {
  const run = Math.min(key.length, 6);
  if (run < 4) return redact(text);
  const runs = Array.from({ length: key.length - run + 1 }, (_, at) => key.slice(at, at + run));
  const isKey = (word: string): boolean => word.includes("***") || runs.some((part) => word.includes(part));
  return redact(text).replace(/[^\s"'`]+/g, (word) => (isKey(word) ? "[redacted]" : word));
}

/** The sentence that an API meant for its caller, if it gave one. A page or a trace is none. */
function extractSentence(body: unknown): string | undefined {
  if (Array.isArray(body)) return extractSentence(body[0]);
  if (isObject(body)) return extractSentence(body.error ?? body.message ?? body.detail);
  if (typeof body !== "string" || /traceback|exception|\w*Error:|\.\w+:\d+|", line \d/i.test(body)) return undefined;
  return toPrintable(body.trim().split("\n")[0] ?? "");
}

/** Google states the delay in the body. */
function parseRetryDelay({ headers, message }: ProviderError): number | undefined {
  const after = headers.get("retry-after") || /"retryDelay":\s*"([\d.]+)s"/.exec(message)?.[1] || "none";
  const ms = [Number(headers.get("retry-after-ms") || "none"), Number(after) * 1000, Date.parse(after) - Date.now()];
  const stated = ms.find(Number.isFinite);
  return stated === undefined ? undefined : Math.max(0, stated);
}

/** What to leave out or change, if the refusal names something that the request can do without. */
export function findAdaptation(
  error: ProviderError,
  { agent, history, tools, compat }: ModelRequest,
  lastId: number,
): CompatFlags | undefined {
  const { problem, status, message } = error;
  // llama.cpp refuses with a 500, and OpenRouter with a 404.
  if (problem !== "refused" || ![0, 400, 404, 413, 415, 422, 500].includes(status)) return undefined;
  const said = message.slice(0, 10_000);
  const quirks: Quirk[] =
    agent.provider.type === "openai-compatible" ? (Object.keys(QUIRKS) as Quirk[]) : ["plainSchemas"];
  const quirk = quirks.find(
    (name) => !compat[name] && (name !== "plainSchemas" || tools.length > 0) && QUIRKS[name].test(said),
  );
  if (quirk) return { [quirk]: true };
  const isSigned = history.some((entry) => entry.role === "assistant" && entry.blocks.some((block) => block.metadata));
  if (isSigned && BAD_SIGNATURE.test(said)) return { noReasoningUpTo: lastId };
  // A refused image would fail every later turn.
  const hasImages = history.flatMap(getAnsweredCalls).some(({ result }) => result.images.length > 0);
  return hasImages && BAD_IMAGE.test(said) ? { noImagesUpTo: lastId } : undefined;
}

function classifyRefusal(
  error: ProviderError,
  { agent, maxOutputTokens }: ModelRequest,
  turnSeconds: number,
): ModelFailure {
  const { status } = error;
  const { name, key } = agent.provider;
  const said = error.message.slice(0, 10_000);
  const who = `The provider ${name}`;
  const reason = status ? `HTTP_${status}` : "PROVIDER_ERROR";
  const code = status ? `HTTP ${status}` : "an error inside its answer";

  if (status === 402 || NO_CREDIT.test(said))
    return failure(
      reason,
      `${who} says that the account is out of credit or quota (${code}). Top it up, or choose another model.`,
    );
  if (status === 401 || status === 403 || BAD_KEY.test(said)) {
    return failure(
      reason,
      `${who} rejected the key, or its use of this model (${code}). Run \`openprogram config set providers.${name}.api_key <key>\`, then restart the server.`,
    );
  }
  const isTooLong = status === 413 || (status !== 429 && TOO_LONG.some((words) => words.test(said)));
  const window = Number(STATED_WINDOW.exec(said)?.[1]);
  // Where the answer's room counts against the window, no history may be short enough.
  if (isTooLong && OUTPUT_LIMIT.test(said) && maxOutputTokens >= window) {
    return failure(
      reason,
      `The model's context window is ${window} tokens, which leaves no room beside an answer of ${maxOutputTokens}. Set agents.${agent.name}.context_window to it, and max_output_tokens well below it.`,
    );
  }
  if (isTooLong) return { kind: "too-long" };
  if (status === 0 || status === 408 || status === 429 || status >= 500) {
    const afterMs = parseRetryDelay(error);
    const problem = status === 429 ? "is limiting the rate of requests" : "is failing";
    const cause = `${who} ${problem} (${code}). Try again ${afterMs ? `in ${Math.ceil(afterMs / 1000)} seconds` : "later"}.`;
    return (afterMs ?? 0) < turnSeconds * 1000 ? retry(reason, cause, afterMs) : failure(reason, cause);
  }

  const sentence = withoutKey(extractSentence(parseJson(error.message))?.slice(0, 2000) ?? "", key).slice(0, 300);
  let fix = `Check agents.${agent.name} and providers.${name} in config.json.`;
  if (OUTPUT_LIMIT.test(said)) fix = `Lower agents.${agent.name}.max_output_tokens.`;
  if (status === 404 || status === 405) fix = `Check agents.${agent.name}.model and providers.${name}.base_url.`;
  return failure(reason, `${who} rejected the request (${code}${sentence && `: ${sentence}`}). ${fix}`);
}

/** What to do about a failed request. The cause is fit for the wire; the rest goes to the log. */
export function classifyProviderError(error: ProviderError, request: ModelRequest, turnSeconds: number): ModelFailure {
  const { name, key, type } = request.agent.provider;
  const detail = withoutKey(error.message.slice(0, 2000), key).slice(0, 1000);
  log(`a request to ${name} failed (${error.status || error.problem}): ${detail}`);
  const who = `The provider ${name}`;
  const address = `providers.${name}.base_url`;
  switch (error.problem) {
    case "refused":
      return classifyRefusal(error, request, turnSeconds);
    case "unreachable":
      return retry("CONNECTION_LOST", `${who} could not be reached. Check that it is running, and ${address}.`);
    case "broken":
      return retry("CONNECTION_LOST", `${who} broke off its answer. Try again.`);
    case "untrusted":
      return failure(
        "BAD_ADDRESS",
        `${who} has a certificate that is not trusted. Check ${address}, or name its authority in NODE_EXTRA_CA_CERTS.`,
      );
    case "redirected":
      return failure(
        "BAD_ADDRESS",
        `${who} redirected the request, and no redirect is followed. Set ${address} to the final address.`,
      );
    case "foreign":
      return failure(
        "BAD_ADDRESS",
        `${who} did not answer as an API of type ${type} does. Check ${address}, which usually ends in a version such as /v1.`,
      );
  }
}
