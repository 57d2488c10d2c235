import { expect, test } from "bun:test";
import { events, reject } from "../../support/model.ts";
import { createAgent, LOOK, startProvider } from "../support.ts";

const provider = { type: "openai" };
const item = (output_index: number, item: object) => ({ type: "response.output_item.done", output_index, item });
const piece = (output_index: number, name: string, delta: string) => ({
  type: `response.${name}.delta`,
  output_index,
  delta,
});
const COMPLETED = { type: "response.completed", response: {} };
const HI = piece(0, "output_text", "hi");

async function replyWith(...chunks) {
  using api = startProvider(events(...chunks));
  return await createAgent(api.origin, { provider }).step({ tools: [LOOK] });
}

test("reasoning, the phase of a text and calls go back as the items that they came as", async () => {
  const usage = { input_tokens: 9, output_tokens: 4, input_tokens_details: { cached_tokens: 5 } };
  const call = { type: "function_call", call_id: "c1", name: "look", arguments: '{"at":"sky"}' };
  using api = startProvider(
    events(
      item(0, { type: "reasoning", id: "rs_1", encrypted_content: "sealed" }),
      piece(1, "output_text", "So"),
      item(1, { type: "message", id: "msg_1", phase: "commentary", content: [{ text: "So" }] }),
      item(2, { ...call, id: "fc_1" }),
      { type: "response.completed", response: { usage } },
    ),
  );
  const agent = createAgent(api.origin, { provider });
  const reply = await agent.step({ tools: [LOOK] });
  expect([reply.streamed, reply.usage]).toEqual(["So", { input_tokens: 9, output_tokens: 4, cached_tokens: 5 }]);
  const result = { id: 3, role: "tool", callId: "c1", text: "blue" };
  await agent.step({
    tools: [LOOK],
    messages: [{ id: 1, role: "user", text: "go" }, { id: 2, ...reply.message }, result],
  });
  expect(api.requests[1].body.input).toEqual([
    { type: "message", role: "user", content: [{ type: "input_text", text: "go" }] },
    { type: "reasoning", id: "rs_1", encrypted_content: "sealed", summary: [] },
    { type: "message", role: "assistant", content: "So", phase: "commentary" },
    call,
    { type: "function_call_output", call_id: "c1", output: "blue" },
  ]);
});

test("a reasoning item that is stored as several paragraphs goes back once, and one that is not encrypted never", async () => {
  const thought = (itemId, reasoningEncryptedContent) => ({
    type: "reasoning",
    text: "Hm.",
    metadata: { openai: { itemId, reasoningEncryptedContent } },
  });
  const parts = [
    thought("rs_1", "early"),
    thought("rs_1", "sealed"),
    thought("rs_2", null),
    { type: "text", text: "So" },
  ];
  const prompt = { id: 1, role: "user", text: "go" };
  using api = startProvider(events(HI, COMPLETED));
  await createAgent(api.origin, { provider }).step({
    messages: [prompt, { id: 2, role: "assistant", model: "p/test", parts }, prompt],
  });
  expect(api.requests[0].body.input.filter(({ id }) => id)).toMatchObject([
    { id: "rs_1", encrypted_content: "sealed" },
  ]);
});

const incomplete = (reason?: string) => ({ type: "response.incomplete", response: { incomplete_details: { reason } } });
const endsWith = (note: string) => ({ message: { text: expect.stringContaining(note) } });

test.each([
  [incomplete("max_output_tokens"), endsWith("output limit")],
  [incomplete("preempted"), endsWith("cut off")],
  [incomplete(), endsWith("cut off")],
  [incomplete("content_filter"), { code: "CONTENT_FILTER" }],
  [piece(1, "refusal", "No."), { code: "CONTENT_FILTER" }],
  [item(1, { type: "message", content: [{ type: "refusal", refusal: "No." }] }), { code: "CONTENT_FILTER" }],
  [{ type: "response.completed", response: { status: "incomplete" } }, endsWith("cut off")],
  [{ type: "response.failed", response: { error: { code: "server_error" } } }, { kind: "retry" }],
  [{ type: "response.completed", response: { error: { code: "server_error" } } }, { kind: "retry" }],
  [{ type: "error", code: "context_length_exceeded", message: "No." }, { code: "TOO_LONG" }],
  [{ type: "error", error: { code: "insufficient_quota" } }, { kind: "failure" }],
])("the event %j makes no complete answer", async (event, outcome) => {
  expect(await replyWith(HI, event, COMPLETED)).toMatchObject(outcome);
});

test("a model without reasoning is asked again without a request for it", async () => {
  const refusal = reject(400, "Encrypted content is not supported with this model.");
  using api = startProvider(({ body }) => (body?.include ? refusal() : events(HI, COMPLETED)()));
  const agent = createAgent(api.origin, { provider });
  expect([await agent.step(), await agent.step()]).toMatchObject([{ kind: "adapt" }, { message: { text: "hi" } }]);
});

const toCalls = ({ message }) => message.parts.map(({ name, input }) => [name, JSON.parse(input)]);

test("parallel calls keep their own arguments, and a finished item's win over its pieces", async () => {
  const look = (call_id, input) => ({ type: "function_call", call_id, name: "look", arguments: input });
  const added = (index, fields) => ({ ...item(index, fields), type: "response.output_item.added" });
  const reply = await replyWith(
    added(0, look("a", "")),
    added(1, look("b", "")),
    piece(0, "function_call_arguments", '{"at":'),
    piece(1, "function_call_arguments", '{"at":'),
    piece(0, "function_call_arguments", "1}"),
    item(1, look("b", '{"at":2}')),
    COMPLETED,
  );
  expect(toCalls(reply)).toEqual([1, 2].map((at) => ["look", { at }]));
});

test("the wrapper in which a model may put parallel calls gives way to those calls", async () => {
  const tool_uses = [1, 2].map((at) => ({ recipient_name: "functions.look", parameters: { at } }));
  const wrapper = { type: "function_call", call_id: "c", name: "parallel", arguments: JSON.stringify({ tool_uses }) };
  expect(toCalls(await replyWith(item(0, wrapper), COMPLETED))).toEqual([1, 2].map((at) => ["look", { at }]));
  using api = startProvider(events(item(0, wrapper), COMPLETED));
  const offered = await createAgent(api.origin, { provider }).step({ tools: [{ ...LOOK, name: "parallel" }] });
  expect(toCalls(offered)).toEqual([["parallel", { tool_uses }]]);
});

test("items that come whole count toward the size of a reply as they arrive", async () => {
  const whole = (index) => item(index, { type: "reasoning", encrypted_content: "x".repeat(5e6) });
  expect(await replyWith(whole(0), whole(1))).toMatchObject({ code: "REPLY_TOO_LARGE" });
});

test("a session goes on without a reasoning item that the provider cannot find", async () => {
  const refusal = reject(404, "Item with id 'rs_1' not found. Items are not persisted when `store` is set to false.");
  const thought = item(1, { type: "reasoning", id: "rs_1", encrypted_content: "sealed" });
  using api = startProvider(({ body }) =>
    (body?.input.some(({ id }) => id) ? refusal : events(HI, thought, COMPLETED))(),
  );
  const agent = createAgent(api.origin, { provider });
  const prompt = { id: 1, role: "user", text: "go" };
  const messages = [prompt, { id: 2, ...(await agent.step()).message }, { ...prompt, id: 3 }];
  expect((await agent.step({ messages })).kind).toBe("adapt");
  expect((await agent.step({ messages })).message.text).toBe("hi");
});

test("the whole address that Azure shows for a deployment works as base_url, and each message names its type", async () => {
  using api = startProvider(events(HI, COMPLETED));
  const address = "/openai/responses?api-version=preview";
  await createAgent(api.origin + address, { provider, agent: { instructions: "Be brief." } }).step();
  const [{ path, query, body }] = api.requests;
  expect([path + query, ...body.input.map(({ type }) => type)]).toEqual([address, "message", "message"]);
});
