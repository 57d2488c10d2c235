import { afterEach, expect, setSystemTime, spyOn, test } from "bun:test";
import { createCompatCache } from "../../src/models/compat.ts";
import { call, delta, events, reject, say } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";

afterEach(() => setSystemTime());

const inputSchema = { type: "object", properties: { q: { type: "string", pattern: "a+" } } };
const tools = {
  picture: tool('return { content: [{ type: "image", mimeType: "image/png", data: "AAAA" }] };', { inputSchema }),
};
const thinks = events(delta({ reasoning_content: "Hm.", content: "so" }, "stop"));

/** The notice of left-out turns does not count. */
const countMessages = ({ messages }) => messages.filter(({ role }) => role !== "system").length;

/** Refuses every request whose JSON matches. */
const refusing = (refused: RegExp, status: number, message: string) => (request) =>
  (refused.test(JSON.stringify(request)) ? reject(status, message) : say("fine"))(request);

test.each([
  [/"max_tokens"/, 400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."],
  [/stream_options/, 422, "Extra inputs are not permitted: stream_options"],
  [/pattern/, 500, "JSON schema conversion failed:\nPattern must start with '^' and end with '$'"],
  [/"content":"plain"}/, 400, "The `reasoning_content` in the thinking mode must be passed back to the API."],
  [/"tools"/, 400, "library/tiny:1b does not support tools"],
  [/"max_tokens":32000/, 400, "max_tokens is too large: 32000. This model supports at most 4096 completion tokens."],
  [/"max_tokens":32000/, 400, "'max_tokens' is too large: 32000. This model's maximum context length is 4096 tokens"],
  [/"max_tokens":32000/, 400, "max_tokens is too large"],
  [/Hm\./, 400, "'messages.1': property 'reasoning_content' is unsupported"],
  [/Hm\./, 400, "messages.1.content.0: Invalid `signature` in `thinking` block"],
  [/image_url/, 404, "No endpoints found that support image input"],
  [/image_url/, 400, "Unexpected role 'user' after role 'tool'"],
])("a server that refuses %p with %d %p does so once", async (refused, status, message) => {
  await using site = createSite({ tools });
  const peer = await site.embed();
  site.model.script(thinks, call("picture"), say("plain"));
  const { session_id } = await peer.prompt("one");
  await peer.prompt("two", session_id);
  site.model.otherwise = refusing(refused, status, message);
  for (const prompt of ["three", "four"]) expect(await peer.prompt(prompt, session_id)).toMatchObject({ text: "fine" });
  expect(site.model.requests).toHaveLength(3 + 3);
});

test("a refusal that outlasts its adaptation fails the turn", async () => {
  await using site = createSite();
  site.model.otherwise = reject(400, "stream_options is not allowed");
  expect(await (await site.embed()).prompt("go")).toMatchObject({ failed: true });
  expect(site.model.requests).toHaveLength(2);
});

test("too long shrinks the history of that session alone", async () => {
  await using site = createSite({ config: { agents: { main: { model: "local/test", summarise: false } } } });
  const peer = await site.embed();
  const lastLength = () => countMessages(site.model.requests.at(-1));
  const sessions = [(await peer.prompt("mine")).session_id, (await peer.prompt("other")).session_id];
  for (const id of sessions) for (let n = 0; n < 5; n++) await peer.prompt("words ".repeat(50), id);
  site.model.script(reject(400, "prompt is too long"));
  expect(await peer.prompt("go", sessions[0])).toMatchObject({ text: "echo: go" });
  expect(lastLength()).toBe(5);
  await peer.prompt("go", sessions[1]);
  expect(lastLength()).toBe(13);
  await peer.prompt("go", sessions[0]);
  expect(lastLength()).toBe(7);
});

test("what was found out expires after 15 minutes, whatever the wall clock does", () => {
  const cache = createCompatCache();
  cache.remember("main", "s", { noTools: true });
  setSystemTime(Date.now() + 16 * 60_000);
  expect(cache.read("main", "s")).toEqual({ noTools: true });
  const later = performance.now() + 16 * 60_000;
  using _clock = spyOn(performance, "now").mockReturnValue(later);
  expect(cache.read("main", "s")).toEqual({});
});

test("an effort that the model does not know gives way to the next lower one", async () => {
  await using site = createSite({ config: { agents: { main: { model: "local/test", reasoning_effort: "max" } } } });
  site.model.otherwise = refusing(/"max"|xhigh/, 400, "Unsupported value for reasoning_effort");
  await (await site.embed()).prompt("go");
  expect(site.model.requests.map(({ reasoning_effort }) => reasoning_effort)).toEqual(["max", "xhigh", "high"]);
});

test("a prompt that the provider can never take fails clearly, and costs the session no history", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const { session_id } = await peer.prompt("words ".repeat(50));
  site.model.otherwise = refusing(/dense/, 400, "prompt is too long");
  expect(await peer.prompt("dense", session_id)).toMatchObject({
    failed: true,
    text: expect.stringContaining("too long"),
  });
  await peer.prompt("go", session_id);
  expect(site.model.requests.map(countMessages)).toEqual([1, 3, 1, 3]);
});

test("a refusal that names nothing which the request could do without is not tried again", async () => {
  await using site = createSite({ tools });
  site.model.script(call("picture"), reject(400, "bad temperature"));
  expect(await (await site.embed()).prompt("go")).toMatchObject({ failed: true });
  site.configure({ mcp_server: {} });
  site.model.script(reject(400, "Invalid schema"));
  expect(await (await site.embed()).prompt("go")).toMatchObject({ failed: true });
  expect(site.model.requests).toHaveLength(3);
});
