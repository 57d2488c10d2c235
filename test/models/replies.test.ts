import { expect, test } from "bun:test";
import { call, delta, events, say, stall } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";

const tools = { note: tool("return JSON.stringify(args);") };
const note = (index: number, input: string) => ({
  index,
  id: `c${index}`,
  function: { name: "note", arguments: input },
});

test("an answer that the output limit cut says so, and one that a filter stopped fails", async () => {
  await using site = createSite();
  site.model.script(events(delta({ content: "It is" }, "length")), events(delta({ content: "It" }, "content_filter")));
  const peer = await site.embed();
  expect(await peer.prompt("go")).toMatchObject({ failed: false, text: expect.stringMatching(/^It is\n\n\[cut off/) });
  expect(await peer.prompt("go")).toMatchObject({ failed: true, text: expect.stringContaining("refused to answer") });
});

test.each([
  ["", delta({}, "length")],
  ['{"text":"half"}', delta({}, "length")],
  ["{}", { ...delta({}, "tool_calls"), usage: { completion_tokens: 32_000 } }],
])("a last call with %p that the output limit cut does not run, and the one before it does", async (input, end) => {
  await using site = createSite({ tools });
  site.model.script(events(delta({ tool_calls: [note(0, '{"n":1}'), note(1, input)] }), end), say("done"));
  await (await site.embed()).prompt("go");
  expect(site.model.requests[1].messages.slice(1).map(({ content }) => content)).toEqual([
    expect.stringContaining("cut off at the output limit"),
    '{"n":1}',
    expect.stringContaining("INVALID_ARGUMENTS"),
  ]);
  expect(await site.audit("tool.called")).toHaveLength(1);
});

test("invalid calls go back to the model as errors, in a form that a provider takes", async () => {
  await using site = createSite({ tools });
  site.model.script(call("", ["functions.note<|end|>"], ["note", '{"n":'], ["note", "[1]"], ["note", ""]), say("done"));
  await (await site.embed()).prompt("go");
  const [, step, ...results] = site.model.requests[1].messages;
  expect(step.tool_calls.map((call) => call.function)).toEqual(
    ["invalid_name", "invalid_name", "note", "note", "note"].map((name) => ({ name, arguments: "{}" })),
  );
  expect(results.map(({ content }) => content.split(":")[0].replace("[denied] ", ""))).toEqual([
    "UNKNOWN_TOOL",
    "UNKNOWN_TOOL",
    "INVALID_ARGUMENTS",
    "INVALID_ARGUMENTS",
    "{}",
  ]);
});

test("the step limit ends a turn that keeps calling tools", async () => {
  await using site = createSite({ tools, config: { limits: { turn_steps: 3 } } });
  site.model.otherwise = call("note");
  expect(await (await site.embed()).prompt("go")).toMatchObject({
    failed: true,
    text: expect.stringContaining("turn_steps"),
  });
  expect(site.model.requests).toHaveLength(3);
});

test.each(["turn_seconds", "model_idle_seconds"])("limits.%s ends a silent turn, and its connection", async (limit) => {
  await using site = createSite({ config: { limits: { [limit]: 0.15 } } });
  site.model.script(stall("half"));
  expect(await (await site.embed()).prompt("go")).toMatchObject({ failed: true, text: expect.stringContaining(limit) });
  await site.model.requests[0]?.closed;
});

test("a prompt beyond the window fails without a request, and a huge result is clipped for the model alone", async () => {
  const agents = { main: { model: "local/test", instructions: "Be brief.", context_window: 4000 } };
  await using site = createSite({ tools: { dump: tool('return "x".repeat(50_000);') }, config: { agents } });
  const peer = await site.embed();
  const { session_id, text } = await peer.prompt("words ".repeat(3000));
  expect([text, site.model.requests]).toEqual([expect.stringContaining("agents.main.context_window"), []]);
  site.model.script(call("dump"), say("done"));
  await peer.prompt("go", session_id);
  const { messages, max_tokens } = site.model.requests[1];
  expect(messages.map(({ content }) => content)).toEqual([
    "Be brief.",
    "go",
    null,
    expect.stringMatching(/x … \[clipped\] … x/),
  ]);
  expect(JSON.stringify(messages).length / 3 + max_tokens).toBeLessThan(4000);
  expect(
    await site.withStore((store) => store.get("SELECT length(text) AS n FROM messages WHERE role = 'tool'")),
  ).toEqual({ n: 50_000 });
});

test.each([
  [undefined, 2000],
  [6000, 6000],
  [8192, 4000],
])("in a window of 8000, max_output_tokens %p is sent as %d", async (max_output_tokens, sent) => {
  await using site = createSite({
    config: { agents: { main: { model: "local/test", context_window: 8000, max_output_tokens } } },
  });
  await (await site.embed()).prompt("go");
  expect(site.model.requests[0].max_tokens).toBe(sent);
});
