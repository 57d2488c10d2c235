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
    { role: "user", content: [{ type: "input_text", text: "go" }] },
    { type: "reasoning", id: "rs_1", encrypted_content: "sealed", summary: [] },
    { role: "assistant", content: "So", phase: "commentary" },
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
  [{ type: "response.failed", response: { error: { code: "server_error" } } }, { kind: "retry" }],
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
