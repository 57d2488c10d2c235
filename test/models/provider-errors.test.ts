import { afterAll, beforeAll, expect, spyOn, test } from "bun:test";
import { classifyProviderError } from "../../src/models/provider-errors/recovery.ts";
import { KNOWN_ERRORS } from "../../src/models/provider-errors/table.ts";
import { ProviderError } from "../../src/models/request.ts";
import { API_KEY } from "../support/site.ts";
import { SAMPLES } from "./error-samples.ts";

let log: ReturnType<typeof spyOn>;
beforeAll(() => {
  log = spyOn(console, "warn").mockImplementation(() => {});
});
afterAll(() => log.mockRestore());

const result = { text: "a picture", images: [{}] };
const step = { role: "assistant", blocks: [{ type: "call", input: {}, metadata: {}, result }] };

/** Classifies an error to a request that holds all that a provider might refuse. */
function classify(status, error, { headers = {}, prompt = "go", provider = {}, compat = {} } = {}) {
  const request = {
    agent: {
      name: "main",
      instructions: "",
      reasoning_effort: "low",
      provider: { name: "local", type: "openai-compatible", key: API_KEY, network: {}, ...provider },
    },
    history: [{ role: "user", content: [{ type: "text", text: prompt }] }, step],
    lastMessageId: 7,
    tools: [{ name: "look" }],
    contextWindow: 128_000,
    maxOutputTokens: 8192,
    compat,
  };
  const refusal = new ProviderError("refused", JSON.stringify({ error }), status, new Headers(headers));
  return { flags: undefined, ...classifyProviderError(refusal, request) };
}

const adapts = (flags) => ({ kind: "adapt", flags });
const says = (kind, words) => ({ kind, message: expect.stringContaining(words), flags: undefined });

const RECOVERIES = {
  "no-such-api": adapts({ api: "openai-compatible" }),
  "max-completion-tokens": adapts({ maxCompletionTokens: true }),
  "no-stream-options": adapts({ noStreamOptions: true }),
  "no-reasoning-effort": adapts({ effort: null }),
  "needs-reasoning": adapts({ alwaysReasoning: true }),
  "no-reasoning": adapts({ noReasoning: true }),
  "stale-reasoning": adapts({ noReasoningUpTo: 7 }),
  "no-tools": adapts({ noTools: true }),
  "bad-schema": adapts({ plainSchemas: true }),
  "bad-image": adapts({ noImagesUpTo: 7 }),
  "output-limit": adapts({ maxOutputTokens: 4096 }),
  "output-unaffordable": adapts({ outputRoom: 3919 }),
  "over-minute-limit": adapts({ outputRoom: 8192 - 264 }),
  "too-long": { code: "TOO_LONG" },
  "bad-call": { kind: "message" },
  loading: says("not-ready", "still loading"),
  "context-shared": says("not-ready", "share"),
  "minute-limit": says("not-ready", "limiting the rate"),
  "credit-reserved": says("retry", "in 2 seconds"),
  "quota-spent": says("failure", "out of credit"),
  "bad-key": says("failure", "providers.local.api_key <key>"),
  moderated: says("failure", "Rephrase"),
  "wrong-path": says("failure", "/v1"),
};

test.each(KNOWN_ERRORS)("$provider's sample of $kind matches its own row and gets that recovery", (row) => {
  const [kind, provider, sample] = SAMPLES[KNOWN_ERRORS.indexOf(row)];
  expect(row).toMatchObject({ kind, provider });
  const options = {
    provider: row.kind === "no-such-api" ? { type: "ollama" } : {},
    headers: row.kind === "credit-reserved" ? { "retry-after": "2" } : {},
  };
  using pattern = spyOn(row.pattern, "test");
  expect(classify(row.statuses[0], sample, options)).toMatchObject(RECOVERIES[row.kind]);
  expect(pattern).toHaveLastReturnedWith(true);
});

test.each([
  [
    "max_tokens is too large: 8192. gpt-4o-2024-05-13 supports at most 4,096 completion tokens.",
    { maxOutputTokens: 4096 },
  ],
  [
    "a maxOutputTokens value of 8192 but the supported range is from 1 (inclusive) to 2049 (exclusive).",
    { maxOutputTokens: 2048 },
  ],
  ["Invalid max_tokens value, the valid range of max_tokens is [1, 4000]", { maxOutputTokens: 4000 }],
  ["'max_tokens' is too large: 8192. This model's maximum context length is 4096 tokens", { contextWindow: 4096 }],
  [
    "request (4390 tokens) exceeds the available context size (4096 tokens), try increasing it",
    { contextWindow: 4096 },
  ],
  [
    "`inputs` tokens + `max_new_tokens` must be <= 8193. Given: 1200 `inputs` tokens and 8192 `max_new_tokens`",
    { contextWindow: 8193 },
  ],
  [{ message: "the request exceeds the available context size", n_ctx: 2048 }, { contextWindow: 2048 }],
])("the limit that %j states is adapted to", (error, flags) => {
  expect(classify(400, error)).toMatchObject(adapts(flags));
});

test.each([
  [400, "Invalid 'tools[0].function.name': string too long.", "string too long"],
  [400, { code: "400", message: "max_tokens is too large" }, "Lower agents.main.max_output_tokens"],
  [404, 'model "qwen9" not found', 'model "qwen9" not found). Check agents.main.model'],
  [400, "Your credit balance is too low to access the Anthropic API.", "out of credit"],
  [402, "You requested up to 8192 tokens, but can only afford 12.", "out of credit"],
  [429, "Rate limit exceeded: free-models-per-day", "out of credit or quota"],
  [403, "This region is not served.", "This region is not served"],
  [400, { message: "Provider returned error", metadata: { raw: '{"error":{"message":"no region"}}' } }, "no region"],
  [400, "litellm.BadRequestError: no route to api.example.com:443", "no route to api.example.com:443"],
  [400, { message: "the field model is required" }, "the field model is required"],
  [407, "", "network.proxy"],
  [409, "", "(HTTP 409)"],
])("HTTP %d with %j fails at once, and names the cause or the fix", (status, error, words) => {
  const options = { provider: { key: "sk-no-key-required" } };
  expect(classify(status, error, options)).toMatchObject({ ...says("failure", words), code: `HTTP_${status}` });
});

test.each([
  [408, "", {}, undefined],
  [500, "No provisioned capacity for this image", {}, undefined],
  [529, "", { "retry-after": "soon" }, undefined],
  [429, "Request too large on tokens per min (TPM)", { "retry-after": "2" }, 2000],
  [429, "", { "retry-after": "2", "retry-after-ms": "1500" }, 1500],
  [503, "", { "retry-after": "Thu, 01 Jan 2015 00:00:00 GMT" }, 0],
  [503, "", { "retry-after": "Thu, 01 Jan 2015 00:00:09 GMT", date: "Thu, 01 Jan 2015 00:00:00 GMT" }, 9000],
  [429, { message: "You exceeded your current quota", details: [{ retryDelay: "34s" }] }, {}, 34_000],
  [429, "Rate limit reached on tokens per minute. Please try again in 1m2.5s.", {}, 62_500],
  [429, "The limits are 10 requests per minute and 500 per day.", { "retry-after": "5" }, 5000],
  [429, "Please try again in 250ms.", {}, 250],
])("HTTP %d with %j and %j is tried again after %p ms", (status, error, headers, afterMs) => {
  expect(classify(status, error, { headers })).toMatchObject({ kind: "retry", afterMs, flags: undefined });
});

test.each([
  [429, "Request too large on tokens per min (TPM): Limit 30000, Requested 90000.", "TOO_LONG"],
  [0, "Your input was flagged by moderation.", "CONTENT_FILTER"],
])("HTTP %d with %j has the code %s, as to send the same prompt again would not help", (status, error, code) => {
  expect(classify(status, error)).toMatchObject({ kind: "failure", code });
});

test("the size of the prompt is not taken for the model's output limit", () => {
  const error = "The sum of prompt tokens (2100) and max_tokens (8192) exceeds the limit of 10000";
  expect(classify(400, error)).toMatchObject({ code: "TOO_LONG", flags: undefined });
});

test("a model that cannot turn its thinking off is asked again without an effort", () => {
  const error = "Budget 0 is invalid. This model only works in thinking mode.";
  expect(classify(400, error)).toMatchObject(adapts({ effort: null }));
});

test("turns that filled a shared context together wait for different times", () => {
  const delays = Array.from({ length: 10 }, () => classify(500, "Context size has been exceeded.").afterMs);
  expect(new Set(delays).size).toBeGreaterThan(1);
});

test("a refusal that the request was already adapted to is a failure", () => {
  expect(classify(400, "stream_options is unknown", { compat: { noStreamOptions: true } }).kind).toBe("failure");
});

const ECHOES = {
  "a field": (prompt) => ({ detail: [{ msg: "bad value", input: prompt }] }),
  "its message": (prompt) => `bad value: ${prompt}`,
  "its message, escaped": (prompt) => `bad value: ${JSON.stringify([prompt])}`,
  "its message, shortened": (prompt) => `bad value: ${prompt.slice(0, -4)}...`,
  "a quotation": (prompt) => `bad value near "${prompt.slice(9)}"`,
  "an excerpt": (prompt) => `bad value near: ...${prompt.slice(12)}`,
  "a dump": (prompt) => `bad value [input_value='...${prompt.slice(9)}', input_type=str]`,
};

test.each(Object.keys(ECHOES))("a prompt that an error echoes in %s decides nothing", (where) => {
  for (const words of [
    "invalid api key",
    "use max_completion_tokens",
    "context length exceeded",
    "insufficient_quota",
  ]) {
    const prompt = `Help me!\nMy app says ${words} all day.`;
    expect(classify(400, ECHOES[where](prompt), { prompt })).toMatchObject(
      says("failure", "rejected the request (HTTP 400: bad value"),
    );
  }
});

test("an error is still recognised when the prompt mentions the same one", () => {
  const error = "prompt is too long: 213462 tokens > 200000 maximum";
  expect(classify(400, error, { prompt: `My log says: ${error}` }).code).toBe("TOO_LONG");
});

test.each([
  `no model for Bearer ${API_KEY}`,
  `no model for ${API_KEY.slice(0, 12)}...`,
  `no model for sk-****${API_KEY.slice(-4)}`,
  "no model for p@ss-6789",
  "no model for q/6789+abc",
  "no model for q%2F6789%2Babc",
  "no model for gate-6789",
  'Traceback (most recent call last):\n  File "/srv/app.py", line 6789',
  "KeyError: 'sk-' at /srv/app.js:6789",
])("neither a secret nor a trace in %p is passed on", (message) => {
  const provider = {
    baseUrl: "http://me:p%40ss-6789@127.0.0.1/v1?key=q%2F6789%2Babc",
    headers: { "X-Gate": "Bearer gate-6789" },
  };
  expect(classify(400, message, { provider }).message).not.toMatch(/sk-|6789|Traceback/);
  if (message.startsWith("no model")) expect(log.mock.lastCall.join()).toMatch(/no model for (Bearer )?\[redacted\]/);
});
