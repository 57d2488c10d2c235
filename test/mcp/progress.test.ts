import { afterEach, expect, jest, test } from "bun:test";
import { createProgress } from "../../src/mcp/progress.ts";
import { call, say } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";

const counter = tool('for (const n of ["one", "two", "three"]) ctx.progress(n); return "counted";');

afterEach(() => jest.useRealTimers());

test("an SDK client hears a turn's session, tools and text, in rising order and before the result", async () => {
  await using site = createSite({ tools: { counter } });
  const peer = await site.spawn();
  site.model.script(call("counter"), say("Three."));
  const updates = [];
  const result = await peer.call("prompt_send", { prompt: "count" }, { onprogress: (update) => updates.push(update) });
  const messages = [
    `session ${JSON.parse(result.content[0].text).session_id}`,
    "tool counter",
    "one",
    "two",
    "three",
    "Three.",
  ];
  expect(updates).toEqual(messages.map((message, at) => ({ message, progress: at + 1 })));
  expect(peer.frames.at(-1)).toHaveProperty("result");
});

test("there is progress for the token 0, and none without a token", async () => {
  await using site = createSite({ tools: { counter } });
  const peer = await site.embed();
  await peer.prompt("quiet");
  await peer.tool("counter");
  await peer.sdk.callTool({ name: "tool_call", arguments: { name: "counter" }, _meta: { progressToken: 0 } });
  expect(peer.frames.filter((frame) => frame.method).map((frame) => frame.params)).toEqual(
    ["one", "two", "three"].map((message, at) => ({ progressToken: 0, progress: at + 1, message })),
  );
});

function onFakeClock() {
  jest.useFakeTimers();
  const sent = [];
  return { sent, progress: createProgress({ progressToken: 1, progress: (_, message) => sent.push(message) }) };
}

test("a second of streamed text is about ten messages, and loses nothing", () => {
  const { sent, progress } = onFakeClock();
  progress.say("start");
  for (let piece = 0; piece < 1000; piece++) {
    progress.stream("x");
    jest.advanceTimersByTime(1);
  }
  progress.say("end");
  expect(sent.length).toBeWithin(10, 15);
  expect(sent.join("")).toBe(`start${"x".repeat(1000)}end`);
});

test("a silent turn has a heartbeat within every five seconds, and none once it is over", () => {
  const { sent, progress } = onFakeClock();
  progress.startHeartbeat();
  for (const beats of [1, 2, 3]) {
    jest.advanceTimersByTime(5000);
    expect(sent.length).toBeGreaterThanOrEqual(beats);
  }
  progress.stream("unsent");
  progress[Symbol.dispose]();
  const before = [...sent];
  progress.say("late");
  jest.advanceTimersByTime(10_000);
  expect(sent).toEqual(before);
});
