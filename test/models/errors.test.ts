import { expect, spyOn, test } from "bun:test";
import { classifyProviderError } from "../../src/models/errors.ts";
import { ProviderError } from "../../src/models/request.ts";
import { events, reject, say, startModel } from "../support/model.ts";
import { API_KEY, createSite } from "../support/site.ts";

const request = { agent: { name: "main", provider: { name: "local", key: API_KEY } }, maxOutputTokens: 8192 };
const refusal = (status, message, headers = {}) =>
  classifyProviderError(
    new ProviderError("refused", JSON.stringify({ error: { message } }), status, new Headers(headers)),
    request,
    900,
  );

test.each([
  [400, "prompt is too long: 213462 tokens > 200000 maximum"],
  [400, "input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000"],
  [400, "Your input exceeds the context window of this model."],
  [400, "This model's maximum context length is 32768 tokens. However, you requested 38192 tokens"],
  [400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)"],
  [400, "request (4390 tokens) exceeds the available context size (4096 tokens), try increasing it"],
  [500, "Context size has been exceeded."],
  [0, "The number of tokens to keep from the initial prompt is greater than the context length"],
  [413, ""],
])("HTTP %d with %p means too long", (status, message) => {
  expect(refusal(status, message)).toEqual({ kind: "too-long" });
});

test.each([
  [400, "Invalid 'tools[0].function.name': string too long.", "string too long"],
  [
    400,
    "max_tokens: 8192 > 4096, which is the maximum allowed number of output tokens",
    "Lower agents.main.max_output_tokens",
  ],
  [
    400,
    "'max_tokens' is too large: 8192. This model's maximum context length is 4096 tokens",
    "is 4096 tokens, which leaves no room",
  ],
  [404, 'model "qwen9" not found', 'model "qwen9" not found). Check agents.main.model'],
  [401, "no", "providers.local.api_key"],
  [400, "API key not valid. Please pass a valid API key.", "providers.local.api_key"],
  [429, "insufficient_quota", "out of credit"],
  [400, "Your credit balance is too low to access the Anthropic API.", "out of credit"],
  [402, "", "out of credit"],
  [409, "", "(HTTP 409)"],
])("HTTP %d with %p fails at once, and names the fix", (status, message, fix) => {
  expect(refusal(status, message)).toEqual({
    kind: "failure",
    code: `HTTP_${status}`,
    message: expect.stringContaining(fix),
  });
});

test.each([
  [408, {}, undefined],
  [529, { "retry-after": "soon" }, undefined],
  [429, { "retry-after": "2" }, 2000],
  [429, { "retry-after": "2", "retry-after-ms": "1500" }, 1500],
  [503, { "retry-after": "Thu, 01 Jan 2015 00:00:00 GMT" }, 0],
])("HTTP %d with %j is tried again after %p ms", (status, headers, afterMs) => {
  expect(refusal(status, "Too many tokens, please wait", headers)).toMatchObject({ kind: "retry", afterMs });
});

test("Google's delay is read from the body, and a delay beyond the turn's limit fails at once", () => {
  const body = '{"error":{"message":"You exceeded your current quota","details":[{"retryDelay": "34s"}]}}';
  expect(classifyProviderError(new ProviderError("refused", body, 429), request, 900)).toMatchObject({
    kind: "retry",
    afterMs: 34_000,
  });
  expect(refusal(429, "", { "retry-after": "3600" })).toMatchObject({
    kind: "failure",
    message: expect.stringContaining("3600"),
  });
});

test.each([
  `no model for Bearer ${API_KEY}`,
  `no model for ${API_KEY.slice(0, 12)}...`,
  `no model for sk-****${API_KEY.slice(-4)}`,
  'Traceback (most recent call last):\n  File "/srv/app.py", line 6789',
  "KeyError: 'sk-' at /srv/app.js:6789",
])("neither a key nor a trace in %p is passed on", (message) => {
  using log = spyOn(console, "warn").mockImplementation(() => {});
  expect(refusal(400, message).message).not.toMatch(/sk-|6789|Traceback/);
  if (message.startsWith("no model")) expect(log.mock.calls.join()).toMatch(/no model for (Bearer )?\[redacted\]/);
});

test.each(["openai-compatible", "anthropic", "openai", "google"])(
  "%s follows no redirect, takes no page for an answer, and keeps the provider's key errors to itself",
  async (type) => {
    await using site = createSite();
    const elsewhere = startModel();
    site.configure({ providers: { local: { type, base_url: site.model.url, api_key: API_KEY } } });
    site.model.script(
      () => Response.redirect(elsewhere.url, 307),
      () => new Response("<p>Welcome", { headers: { "content-type": "text/html" } }),
      () => Response.json({ status: "ok" }),
      reject(401, `Incorrect API key provided: ${API_KEY}`),
    );
    const peer = await site.embed();
    for (const fix of ["base_url", "base_url", "base_url", "api_key"])
      expect(await peer.prompt("go")).toMatchObject({
        failed: true,
        text: expect.stringContaining(`providers.local.${fix}`),
      });
    elsewhere.stop();
    expect([site.model.requests.length, elsewhere.requests.length]).toEqual([4, 0]);
    expect(JSON.stringify(peer.frames)).not.toContain(API_KEY);
  },
);

test.each([
  ["openai-compatible", { error: { type: "invalid_request_error", message: "no such thing" } }],
  ["anthropic", { type: "error", error: { type: "invalid_request_error", message: "no such thing" } }],
  ["openai", { type: "error", sequence_number: 0, code: "invalid_prompt", message: "no such thing" }],
  ["google", { error: { code: 400, status: "INVALID_ARGUMENT", message: "no such thing" } }],
])("%s does not retry a request that is rejected inside the stream", async (type, event) => {
  await using site = createSite();
  site.configure({ providers: { local: { type, base_url: site.model.url } } });
  site.model.script(events(event));
  expect(await (await site.embed()).prompt("go")).toMatchObject({
    failed: true,
    text: expect.stringContaining("no such thing"),
  });
  expect(site.model.requests).toHaveLength(1);
});

test("a failing provider is tried four times, and the session goes on without that prompt", async () => {
  await using site = createSite();
  site.model.script(...[408, 429, 500, 503].map((status) => reject(status, "no", { "retry-after": "0" })), say("back"));
  const peer = await site.embed();
  const { session_id, ...answer } = await peer.prompt("first");
  expect(answer).toMatchObject({ failed: true, text: expect.stringContaining("HTTP 503") });
  expect(await peer.prompt("second", session_id)).toMatchObject({ text: "back" });
  expect(site.model.requests[4].messages).toEqual([{ role: "user", content: "second" }]);
});

test("a cancel ends the wait before a retry", async () => {
  await using site = createSite();
  site.model.script(reject(429, "no", { "retry-after": "600" }));
  const peer = await site.embed();
  const turn = peer.begin("prompt_send", { prompt: "go" });
  await turn.reported("model request failed");
  expect(await peer.json("prompt_cancel", { session_id: await turn.reported("session ") })).toMatchObject({
    cancelled: true,
  });
  expect(site.model.requests).toHaveLength(1);
});

test("a provider that is not running is a lost connection", async () => {
  await using site = createSite();
  const turn = await site.embed().then((peer) => {
    site.model.stop();
    return peer.begin("prompt_send", { prompt: "go" });
  });
  expect(await turn.reported("model request failed: ")).toBe("CONNECTION_LOST");
});

test("a rate limit is one even if it speaks of the request's size", () => {
  const fault = refusal(429, "Request too large for gpt-5 on tokens per min (TPM)", { "retry-after": "2" });
  expect(fault).toMatchObject({ kind: "retry", afterMs: 2000 });
});
