import { expect, test } from "bun:test";
import { events, reject, say, startModel } from "../support/model.ts";
import { API_KEY, createSite } from "../support/site.ts";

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

test("a failing provider is tried four times, and the session goes on", async () => {
  await using site = createSite();
  site.model.script(...[408, 429, 500, 503].map((status) => reject(status, "no", { "retry-after": "0" })), say("back"));
  const peer = await site.embed();
  const { session_id, ...answer } = await peer.prompt("first");
  expect(answer).toMatchObject({ failed: true, text: expect.stringContaining("HTTP 503") });
  expect(await peer.prompt("second", session_id)).toMatchObject({ text: "back" });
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

test("an error whose body never ends fails the turn, and its connection is closed", async () => {
  await using site = createSite();
  const body = new ReadableStream({ start: (stream) => stream.enqueue(Buffer.alloc(2 * 1024 * 1024, "No. ")) });
  site.model.script(() => new Response(body, { status: 400 }));
  expect(await (await site.embed()).prompt("go")).toMatchObject({ failed: true });
  await site.model.requests[0].closed;
});
