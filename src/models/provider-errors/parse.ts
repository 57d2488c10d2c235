import { asObject, isObject, type JsonObject, parseJson } from "../../base/json.ts";
import { MASK, redact, toPrintable } from "../../base/log.ts";
import { listSecrets, type Provider } from "../../config/providers.ts";
import { asCount, asObjects, asString } from "../fields.ts";
import { getBlocks, joinBlockText } from "../messages.ts";
import type { ModelRequest, ProviderError } from "../request.ts";

/** The fields of a provider's error. Those that repeat the request, such as FastAPI's `input`, are never read. */
export type ParsedProviderError = {
  status: number;
  /** The provider's message, as a caller may see it. */
  sentence: string;
  /** What the error is classified by: its message without any echo of the request, then a line for each of its codes. */
  evidence: string;
  retryAfterMs?: number;
};

const MAX_MESSAGE_LENGTH = 10_000;

/** The fields in which providers put a code, on the error itself or on one of its details. */
const CODE_FIELDS = ["type", "code", "status", "param", "reason", "error_code", "quotaId"];

type Fields = { message: string; details: JsonObject[] };

function readFields(body: unknown, depth = 0): Fields {
  if (depth > 8) return { message: "", details: [] };
  if (Array.isArray(body)) {
    const items = body.slice(0, 20).map((item) => readFields(item, depth + 1));
    const message = items.map((item) => item.message).join("; ");
    return { message, details: items.flatMap(({ details }) => details) };
  }
  // A gateway may pass on another server's error as a string of JSON.
  if (typeof body === "string" && /^\s*[[{]/.test(body) && parseJson(body))
    return readFields(parseJson(body), depth + 1);
  if (!isObject(body)) return { message: asString(body), details: [] };
  // FastAPI lists each invalid field with its path.
  if (body.msg)
    return { message: [[body.loc].flat().join("."), asString(body.msg)].filter(Boolean).join(": "), details: [body] };
  // OpenRouter says only "Provider returned error", and has the cause in `metadata.raw`. Fastify has it in `message`.
  const causes = [asObject(body.metadata).raw, body.message, body.error, body.detail];
  const inner = causes.map((cause) => readFields(cause, depth + 1));
  const details = [body, ...asObjects(body.metadata), ...asObjects(body.details)];
  const violations = details.flatMap((detail) => asObjects(detail.violations));
  const message = inner.find((cause) => cause.message)?.message ?? "";
  return { message, details: [...details, ...violations, ...inner.flatMap((cause) => cause.details)] };
}

function listSentTexts({ agent, history }: ModelRequest): string[] {
  const prompts = history.flatMap((entry) => (entry.role === "user" ? joinBlockText(entry.content, "text") : []));
  const steps = getBlocks(history).flatMap((block) =>
    block.type === "call" ? [JSON.stringify(block.input), block.result.text] : block.text,
  );
  return [agent.instructions, ...prompts, ...steps].map((text) => text.trim());
}

/** A text this short could be in an error by chance. */
const MIN_ECHO_LENGTH = 12;

/**
 * Removes what an error message repeats of the request: a dump of its input, an excerpt in quotes or after a colon, or
 * a text from its start. A text that merely mentions the same error, as an attached log might, does not hide that error.
 */
function removeEchoes(message: string, sent: string[]): string {
  const removeIfSent = (match: string, excerpt: string): string =>
    excerpt.includes(" ") && sent.some((text) => text.includes(excerpt)) ? "" : match;
  let rest = message
    .replace(/(\binput_value=|['"](input|content|messages)['"]: ).*/g, "")
    .replace(/(?<!\w)["'`](.{1,500}?)["'`](?!\w)/g, removeIfSent)
    .replace(/: [.…]{0,3}([^:]{1,500}?)[.…]{0,3}$/, removeIfSent);
  for (const text of sent.filter(({ length }) => length >= MIN_ECHO_LENGTH)) {
    rest = rest.replaceAll(text, "");
    // An echo that is shortened or escaped has no end that could be found, so all that follows its start is removed.
    const start = rest.indexOf(text.slice(0, 2 * MIN_ECHO_LENGTH));
    const escapedStart = rest.indexOf(JSON.stringify(text.slice(0, 2 * MIN_ECHO_LENGTH)).slice(1, -1));
    if (Math.max(start, escapedStart) > 0) rest = rest.slice(0, Math.max(start, escapedStart));
  }
  return rest;
}

const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** Reads a duration such as "34s" or "1m2.5s". It is NaN if there is none. */
function parseDuration(text = ""): number {
  const terms = [...text.matchAll(/([\d.]+) ?(ms|h|m|s)/g)].map(
    ([, amount, unit = ""]) => Number(amount) * (UNIT_MS[unit] ?? 0),
  );
  return terms.length > 0 ? terms.reduce((sum, ms) => sum + ms) : NaN;
}

/** Google states the delay in a detail, and OpenAI and Groq also state it in their sentence. */
function findRetryDelay(headers: Headers, message: string, details: JsonObject[]): number | undefined {
  const header = headers.get("retry-after") || "none";
  const stated = [
    Number(headers.get("retry-after-ms") || "none"),
    Number(header) * 1000,
    // A date is compared with the provider's own clock, as ours may be wrong.
    Date.parse(header) - (Date.parse(headers.get("date") ?? "") || Date.now()),
    ...details.map(({ retryDelay }) => parseDuration(asString(retryDelay))),
    parseDuration(/(?:try again|retry) (?:in|after) ((?:[\d.]+ ?(?:ms|h|m|s))+)/i.exec(message)?.[1]),
  ].find(Number.isFinite);
  return stated === undefined ? undefined : Math.max(0, Math.ceil(stated));
}

const FRAGMENT_LENGTH = 6;
const MAX_SENTENCE_LENGTH = 400;

const STACK_TRACE = /traceback \(most|", line \d|^\s+at .+:\d+|\.(py|[cm]?[jt]s|go|java|rs|cpp|rb):\d+/im;

/** The runs of characters by which a part of a secret is recognised. A plain word, as in "no-key-required", is not one. */
function listFragments(secret: string): string[] {
  const text = secret.replace(/^(https?:\/\/|Bearer )/i, "");
  const starts = Array.from({ length: text.length - FRAGMENT_LENGTH + 1 }, (_, at) => at);
  return starts.map((at) => text.slice(at, at + FRAGMENT_LENGTH)).filter((run) => !/^[A-Z]?[a-z]+$/.test(run));
}

/** A provider may quote a secret whole, masked or cut short, so any word that shares a fragment with one is removed. */
export function redactProviderSecrets(text: string, provider: Provider): string {
  const secrets = listSecrets(provider);
  const fragments = secrets.flatMap(listFragments);
  const isSecret = (word: string): boolean =>
    word.includes("***") || fragments.some((fragment) => word.includes(fragment));
  const withoutWhole = secrets
    .filter(({ length }) => length >= 8)
    .reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
  return redact(withoutWhole).replace(/[^\s"'`]+/g, (word) => (isSecret(word) ? MASK : word));
}

/** A provider's message as a caller may see it. It is empty if the message is a stack trace, a page or a dump. */
function toPublicSentence(message: string, provider: Provider): string {
  if (STACK_TRACE.test(message) || /^\s*[<{]/.test(message)) return "";
  const sentence = toPrintable(redactProviderSecrets(message, provider).replace(/\s+/g, " ").trim());
  return sentence.length > MAX_SENTENCE_LENGTH ? `${sentence.slice(0, MAX_SENTENCE_LENGTH).toWellFormed()}…` : sentence;
}

export function parseProviderError(error: ProviderError, request: ModelRequest): ParsedProviderError {
  const { details, ...fields } = readFields(error.message);
  const message = fields.message.slice(0, MAX_MESSAGE_LENGTH);
  const ownWords = removeEchoes(message, listSentTexts(request));
  const codes = details
    .flatMap((detail) => CODE_FIELDS.map((field) => asString(detail[field])))
    .filter((code) => /^[\w.-]+$/.test(code));
  // llama.cpp has its window in a field.
  const windows = details.flatMap(({ n_ctx }) => (asCount(n_ctx) ? `n_ctx (${n_ctx})` : []));
  return {
    status: error.status,
    sentence: toPublicSentence(message, request.agent.provider),
    evidence: [ownWords.replace(/\s+/g, " "), ...codes, ...windows].join("\n"),
    retryAfterMs: findRetryDelay(error.headers, ownWords, details),
  };
}
